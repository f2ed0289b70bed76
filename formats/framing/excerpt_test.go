package framing

import (
	"slices"
	"testing"

	"github.com/tokentape/tokentape/formats/tape"
)

func TestExcerptsGapsComeBackInOrder(t *testing.T) {
	x := &tape.Exchange{End: tape.End{Outcome: tape.Complete}}
	if gaps := ExcerptGaps(x); gaps != nil {
		t.Errorf("a whole exchange has the gaps %v", gaps)
	}
	MarkExcerpt(x, []int{12, 0, 3, 3})
	if gaps := ExcerptGaps(x); !slices.Equal(gaps, []int{0, 3, 12}) || x.End.Outcome != tape.Interrupted {
		t.Errorf("got the gaps %v and the outcome %q", gaps, x.End.Outcome)
	}
}

func TestAFailureThatAnExcerptShowsStays(t *testing.T) {
	x := &tape.Exchange{End: tape.End{Outcome: tape.UpstreamError, Error: "reset"}}
	MarkExcerpt(x, []int{0})
	if x.End.Outcome != tape.UpstreamError || x.End.Error != "reset" {
		t.Errorf("got %+v", x.End)
	}
}
