package compare

import (
	"fmt"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/stats"
	"github.com/tokentape/tokentape/formats/printable"
)

// A share is a percentage of a side's requests.
type share struct {
	stats.Estimate
	count, total int64
}

// shareOf takes the count over the whole side, and a function that gives 1 for each request that counts.
func (s *side) shareOf(count, total int64, counts func(*sample) float64) share {
	out := share{count: count, total: total}
	out.Value = 100 * float64(count) / float64(total)
	for _, part := range s.parts {
		out.Parts = append(out.Parts, 100*sum(part, counts)/float64(len(part)))
	}
	return out
}

// shareWith is the share of requests that failed, or that were cancelled.
func (s *side) shareWith(result analyze.Result) share {
	if s.isStated() {
		return s.statedShare(result)
	}
	counts := s.summary.Requests
	count := counts.Failed
	if result == analyze.Cancelled {
		count = counts.Cancelled
	}
	return s.shareOf(count, counts.Total, func(one *sample) float64 { return one.is(result) })
}

// independentInterval is for b less a, if every request were a trial of its own.
func (b share) independentInterval(a share) (low, high float64) {
	low, high = stats.ShareInterval(a.Value/100, a.total, b.Value/100, b.total, confidence)
	return 100 * low, 100 * high
}

// differenceFrom is b less a, in percentage points.
func (b share) differenceFrom(a share) *Amount {
	amount := difference(a.Estimate, b.Estimate)
	if amount.Low != nil {
		// Parts that agree, as when none has a failure, do not make a share certain.
		low, high := b.independentInterval(a)
		amount.Low = new(max(min(*amount.Low, low), -100))
		amount.High = new(min(max(*amount.High, high), 100))
	}
	return amount
}

// roseFrom reports whether b is higher than a by more than noise, even in runs too short for an interval.
func (b share) roseFrom(a share) bool {
	if amount := b.differenceFrom(a); amount.Low != nil {
		return *amount.Low > 0
	}
	low, _ := b.independentInterval(a)
	return low > 0
}

// alerts name each rise in the requests that went badly. They ask less proof than a verdict, as they only state counts.
func alerts(a, b *side) []string {
	all := []string{}
	for _, kind := range []struct {
		name   string
		result analyze.Result
	}{{"Failed", analyze.Failed}, {"Cancelled", analyze.Cancelled}} {
		inA, inB := a.shareWith(kind.result), b.shareWith(kind.result)
		if inA.total == 0 || inB.total == 0 {
			continue
		}
		low, _ := inB.independentInterval(inA)
		nothingSucceeded := !b.hasSuccess() && inB.Value > inA.Value
		if low > 0 || nothingSucceeded {
			all = append(all, fmt.Sprintf("%s requests rose from %s in A to %s in B.", kind.name, inA, inB))
		}
	}
	return all
}

func (b share) String() string {
	return fmt.Sprintf("%s of %s (%.1f%%)", printable.Number(b.count), printable.Number(b.total), b.Value)
}
