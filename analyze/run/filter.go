package run

import (
	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/input"
)

// applyFilter drops the items that the filter does not choose. The workers have
// judged them already, and only a finding that was added since can change that.
func applyFilter[T any](items sequence[T], s Source) sequence[T] {
	return func(yield func(Mapped[T], error) bool) {
		anyChosen := false
		for item, err := range items {
			if err != nil {
				yield(item, err)
				return
			}
			if s.filtersAfterVote(&item.Item) {
				item.Chosen = s.Filter.Chooses(item.Request, item.matchesExchange)
				s.dropUnwantedContent(&item.Item)
			}
			anyChosen = anyChosen || item.Chosen && item.Losses == nil
			if (item.Chosen || s.NeedsAll) && !yield(item, nil) {
				return
			}
		}
		s.noteMatches(anyChosen)
	}
}

// filtersAfterVote reports whether --where must judge the request again, as the vote on tokenizers may give it a finding.
func (s *Source) filtersAfterVote(item *Item) bool {
	return item.matchesExchange && len(s.Filter.Where) > 0 && countDiffers(item.Request)
}

// dropUnwantedContent removes the reply's words, if only the filter needed them.
func (s *Source) dropUnwantedContent(item *Item) {
	if !s.Analyze.Text {
		item.eachVersion(func(r *analyze.Request) { r.Content = nil })
	}
}

// eachVersion visits the request as tokentape and as each tool measures it.
func (item *Item) eachVersion(visit func(*analyze.Request)) {
	visit(item.Own)
	for _, r := range item.ByTool {
		visit(r)
	}
}

// noteMatches says so if the filters left nothing, which empty output would not explain.
func (s *Source) noteMatches(anyChosen bool) {
	if !anyChosen && !s.Filter.IsZero() && s.Input.Notify != nil {
		s.Input.Notify(input.Notice{Text: "nothing matches the filters"})
	}
}
