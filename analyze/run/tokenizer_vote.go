package run

import (
	"fmt"
	"slices"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/check"
	"github.com/tokentape/tokentape/formats/printable"
)

const (
	// lookahead is how many later requests are seen before one is judged. It
	// bounds memory; a shorter run is judged as a whole.
	lookahead = 1000
	// A reply votes with its tokens, up to maxVote, so that no single one decides a run.
	maxVote  = 100
	minVotes = 50
	// maxPolls bounds memory, since a tape can name any number of models.
	maxPolls = 10_000
)

// voteOnTokenizers is a pass over the run. In one request, a tokenizer's count
// can differ from the server's by chance. So such a request gets the finding
// tokenizer-mismatch only if the counts differ in most of its model's requests.
func voteOnTokenizers[T any](items sequence[T], withEvidence bool) sequence[T] {
	return func(yield func(Mapped[T], error) bool) {
		polls := polls{}
		var held []Mapped[T]
		// release passes on all but the last few of the held items.
		release := func(remaining int) bool {
			for len(held) > remaining {
				item := held[0]
				held = held[1:]
				polls.judge(&item.Item, withEvidence)
				if !yield(item, nil) {
					return false
				}
			}
			return true
		}
		for item, err := range items {
			if err != nil {
				if release(0) {
					yield(item, err)
				}
				return
			}
			polls.count(item.Request)
			if len(held) == 0 && !countDiffers(item.Request) {
				if !yield(item, nil) {
					return
				}
				continue
			}
			held = append(held, item)
			if !release(lookahead) {
				return
			}
		}
		release(0)
	}
}

func hasVote(r *analyze.Request) bool      { return r != nil && r.Recount != nil }
func countDiffers(r *analyze.Request) bool { return hasVote(r) && r.Recount.Differs }

// polls has a poll for each pair of a model and a tokenizer.
type polls map[pollKey]*poll

type pollKey struct{ model, tokenizer string }

type poll struct {
	replies, serverTokens, countedTokens int64
	votes, votesAgainst                  int64
}

func pollKeyOf(r *analyze.Request) pollKey {
	key := pollKey{tokenizer: r.Recount.Tokenizer}
	if r.Model != nil {
		key.model = *r.Model
	}
	return key
}

func (all polls) count(r *analyze.Request) {
	if !hasVote(r) {
		return
	}
	p := all[pollKeyOf(r)]
	if p == nil {
		if len(all) == maxPolls {
			return
		}
		p = &poll{}
		all[pollKeyOf(r)] = p
	}
	p.replies++
	p.serverTokens += r.Recount.Server
	p.countedTokens += r.Recount.Counted
	vote := min(r.Recount.Server, maxVote)
	p.votes += vote
	if r.Recount.Differs {
		p.votesAgainst += vote
	}
}

func (all polls) judge(item *Item, withEvidence bool) {
	if !countDiffers(item.Request) {
		return
	}
	p := all[pollKeyOf(item.Request)]
	if p == nil || p.votes < minVotes || 2*p.votesAgainst <= p.votes {
		return
	}
	id := check.TokenizerMismatch.ID
	bySeriousness := func(a, b string) int { return check.Position(a) - check.Position(b) }
	item.eachVersion(func(r *analyze.Request) {
		at, _ := slices.BinarySearchFunc(r.Findings, id, bySeriousness)
		// The versions share their lists until now.
		r.Findings = slices.Insert(slices.Clone(r.Findings), at, id)
		if withEvidence {
			r.Evidence = slices.Insert(slices.Clone(r.Evidence), at, analyze.Evidence{Check: id, Message: p.describe(r.Recount)})
		}
	})
}

func (p *poll) describe(own *analyze.Recount) string {
	message := fmt.Sprintf("%s counts %s where the server counted %s",
		own.Tokenizer, printable.Count(own.Counted, "token"), printable.Number(own.Server))
	if p.replies > 1 {
		message += fmt.Sprintf(", and %s for %s over %s of this model",
			printable.Number(p.countedTokens), printable.Number(p.serverTokens), printable.Count(p.replies, "request"))
	}
	return message
}
