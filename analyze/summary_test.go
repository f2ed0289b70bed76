package analyze

import (
	"math"
	"testing"
)

func TestASumOfTokensThatOverflowsIsUnknown(t *testing.T) {
	var summarizer Summarizer
	for _, tokens := range []int64{math.MaxInt64, math.MaxInt64, 1e12} {
		summarizer.Add(&Request{Result: OK, InputTokens: new(int64(5)), OutputTokens: &tokens})
	}
	if s := summarizer.Summary(); s.OutputTokens != nil || *s.InputTokens != 15 {
		t.Errorf("%v tokens out and %v in", s.OutputTokens, *s.InputTokens)
	}
}
