package run

import (
	"cmp"
	"context"
	"iter"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/query"
	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/store"
	"github.com/tokentape/tokentape/formats/tape"
)

// readInOrder runs a worker on every core, and yields their items in input order.
func readInOrder[T any](ctx context.Context, s Source, keep func(analyze.Generation) T) sequence[T] {
	options := s.Input
	if !s.NeedsAll {
		options = s.Filter.Hint(options)
	}
	mapper := input.Mapper[[]Mapped[T]]{
		NewWorker: func() func(input.Entry) []Mapped[T] { return newWorker(ctx, s, keep).itemsOf },
		OpenTable: func(file store.File) (iter.Seq2[[]Mapped[T], error], error) {
			return newWorker(ctx, s, keep).openTable(file)
		},
	}
	return func(yield func(Mapped[T], error) bool) {
		if _, err := analyze.New(s.Analyze); err != nil {
			yield(Mapped[T]{}, err)
			return
		}
		for items, err := range input.Map(ctx, s.Paths, options, mapper) {
			if err := cmp.Or(err, s.Analyze.Tokenizers.Err()); err != nil {
				yield(Mapped[T]{}, err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}

// A worker decodes and measures one exchange at a time.
type worker[T any] struct {
	source     Source
	analyzer   *analyze.Analyzer
	addContext func(g analyze.Generation, matchesExchange bool)
	keep       func(analyze.Generation) T
}

func newWorker[T any](ctx context.Context, s Source, keep func(analyze.Generation) T) *worker[T] {
	addContext := func(g analyze.Generation, matchesExchange bool) { s.addContext(ctx, g, matchesExchange) }
	return &worker[T]{source: s, analyzer: s.newAnalyzer(), addContext: addContext, keep: keep}
}

// addContext adds what the exchange alone does not tell: labels by rule, the request's place in its conversation, and its cost.
func (s *Source) addContext(ctx context.Context, g analyze.Generation, matchesExchange bool) {
	takesOthers := s.Filter.Invert || s.NeedsAll
	if !matchesExchange && !takesOthers {
		return
	}
	applyLabels(s.Labels, g)
	if s.NeedsConversations {
		s.linker.link(ctx, g, len(s.Filter.IDs) > 0 && !takesOthers)
	}
	if s.Prices != nil {
		s.Prices.Apply(g.Request)
	}
}

// newAnalyzer returns an analyzer for one goroutine. The options must have been checked.
func (s *Source) newAnalyzer() *analyze.Analyzer {
	options := s.Analyze
	options.Text = options.Text || s.Filter.NeedsContent()
	analyzer, _ := analyze.New(options)
	return analyzer
}

// decode returns the generations of an entry, with their place in the input.
func decode(analyzer *analyze.Analyzer, e input.Entry) []analyze.Generation {
	generations := analyzer.Generations(e.Exchange)
	for _, g := range generations {
		g.Request.File = e.File
		g.Request.Index = e.Index
	}
	return generations
}

func (w *worker[T]) itemsOf(e input.Entry) []Mapped[T] {
	x := e.Exchange
	filter := &w.source.Filter
	if x.OnlyLoss() {
		items := w.appendLosses(nil, x.Losses, filter.KeepsLoss(x))
		for i := range items {
			items[i].LossesStandAlone = true
		}
		return items
	}
	if run := analyze.SummaryOnlyRun(x); run != nil && filter.Keeps(x, nil) {
		run.File = e.File
		return []Mapped[T]{{Item: Item{SummaryOnly: run, Chosen: true}}}
	}
	if filter.RulesOut(x) && !w.source.NeedsAll {
		return nil
	}
	var items []Mapped[T]
	anyChosen := false
	candidate := query.NewCandidate(x)
	for _, g := range decode(w.analyzer, e) {
		if item, isNeeded := w.itemOf(g, candidate); isNeeded {
			items = append(items, item)
			anyChosen = anyChosen || item.Chosen
		}
	}
	return w.appendLosses(items, x.Losses, anyChosen)
}

// itemOf takes a measured generation through other tools' definitions, the filter and keep. To save
// time and memory, it already drops a request that no later stage needs.
func (w *worker[T]) itemOf(g analyze.Generation, candidate *query.Candidate) (item Mapped[T], isNeeded bool) {
	s := &w.source
	item.matchesExchange = s.Filter.MatchesExchange(candidate, g.Request)
	w.addContext(g, item.matchesExchange)
	item.Own = g.Request
	item.ByTool = s.Definitions.Measure(g, s.Analyze.Tokenizers)
	if s.Definitions.Replacing() != nil {
		g.Request = item.ByTool[0]
	}
	item.Request = g.Request
	item.Chosen = s.Filter.Chooses(item.Request, item.matchesExchange)

	mayBeYielded := item.Chosen || s.NeedsAll || s.filtersAfterVote(&item.Item)
	if mayBeYielded {
		item.Kept = w.keep(g)
	}
	if !s.filtersAfterVote(&item.Item) {
		s.dropUnwantedContent(&item.Item)
	}
	return item, mayBeYielded || hasVote(item.Request)
}

func (w *worker[T]) appendLosses(items []Mapped[T], losses []tape.Loss, chosen bool) []Mapped[T] {
	if len(losses) == 0 || !chosen && !w.source.NeedsAll {
		return items
	}
	own := append([]tape.Loss(nil), losses...)
	return append(items, Mapped[T]{Item: Item{Losses: own, Chosen: chosen}})
}
