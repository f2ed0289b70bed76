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
	// bounds memory; a run that is no longer is judged as a whole.
	lookahead = 1000
	// A reply votes with its tokens, up to maxVote, so that no single one decides a run.
	maxVote  = 100
	minVotes = 50
	// maxTallies bounds memory, since a tape can name any number of models.
	maxTallies = 10_000
)

// A mismatchJudge passes requests on in order, with tokenizer-mismatch added to
// those whose recount differs, if most of their model's do.
type mismatchJudge struct {
	visit        func(*analyze.Request) error
	withEvidence bool

	held    []turn
	tallies map[tallyKey]*tally
}

// A turn is a request to visit, and what its observer wants called then, if anything.
type turn struct {
	request *analyze.Request
	visited func()
}

type tallyKey struct{ model, tokenizer string }

type tally struct {
	replies, server, counted int64
	votes, against           int64
}

func keyOf(r *analyze.Request) tallyKey {
	if r.Model == nil {
		return tallyKey{"", r.Recount.Tokenizer}
	}
	return tallyKey{*r.Model, r.Recount.Tokenizer}
}

func (j *mismatchJudge) add(next turn) error {
	if next.request.Recount != nil {
		j.tally(next.request)
	}
	if len(j.held) == 0 && !differs(next.request) {
		return j.pass(next)
	}
	j.held = append(j.held, next)
	return j.release(lookahead)
}

func (j *mismatchJudge) pass(next turn) error {
	if differs(next.request) {
		j.judge(next.request)
	}
	if next.visited != nil {
		next.visited()
	}
	return j.visit(next.request)
}

func differs(r *analyze.Request) bool { return r.Recount != nil && r.Recount.Differs }

func (j *mismatchJudge) tally(r *analyze.Request) {
	t := j.tallies[keyOf(r)]
	if t == nil {
		if len(j.tallies) == maxTallies {
			return
		}
		t = &tally{}
		j.tallies[keyOf(r)] = t
	}
	vote := min(r.Recount.Server, maxVote)
	t.replies, t.server, t.counted, t.votes = t.replies+1, t.server+r.Recount.Server, t.counted+r.Recount.Counted, t.votes+vote
	if r.Recount.Differs {
		t.against += vote
	}
}

// release passes on all but the last keep requests.
func (j *mismatchJudge) release(keep int) error {
	for len(j.held) > keep {
		next := j.held[0]
		j.held = j.held[1:]
		if err := j.pass(next); err != nil {
			j.held = nil
			return err
		}
	}
	return nil
}

func (j *mismatchJudge) judge(r *analyze.Request) {
	t := j.tallies[keyOf(r)]
	if t == nil || t.votes < minVotes || 2*t.against <= t.votes {
		return
	}
	id := check.TokenizerMismatch.ID
	at, _ := slices.BinarySearchFunc(r.Findings, id, func(a, b string) int { return check.Position(a) - check.Position(b) })
	if r.Findings = slices.Insert(r.Findings, at, id); !j.withEvidence {
		return
	}
	message := fmt.Sprintf("%s counts %s where the server counted %s", r.Recount.Tokenizer,
		printable.Count(r.Recount.Counted, "token"), printable.Number(r.Recount.Server))
	if t.replies > 1 {
		message += fmt.Sprintf(", and %s for %s over %s of this model", printable.Number(t.counted), printable.Number(t.server),
			printable.Count(t.replies, "request"))
	}
	r.Evidence = slices.Insert(r.Evidence, at, analyze.Evidence{Check: id, Message: message})
}
