package report

import (
	"fmt"

	"github.com/tokentape/tokentape/formats/printable"
)

// nextStep returns what is most worth looking at after the summary, and the command for it.
func (s *Summary) nextStep() (reason, command string) {
	suggest := s.suggester
	faults, _ := s.causes.causes()
	hasError := len(faults) > 0 && faults[0].Level == "error"
	switch symptom := s.badTail(); {
	case s.Requests.Total == 0 && s.Unknown == 0:
		return "", ""
	case s.Requests.Total == 0:
		return "To see what the input holds", suggest.OnChosen("requests")
	case symptom != "" && s.Requests.OK > 0:
		return symptom + ". To see why", suggest.OnChosen("explain")
	case hasError || s.Requests.Failed > 0:
		return "For each fault with its evidence", suggest.OnChosen("check")
	case s.Requests.Cancelled > 0:
		return "To see who gave up, and when", suggest.OnChosen("requests", "--where", "result=cancelled", "--sort", "-e2e_ms")
	case len(faults) > 0:
		return "For each fault with its evidence", suggest.OnChosen("check")
	case s.Requests.Total == 1:
		return "To see it event by event", suggest.OnChosen("show")
	case s.TTFT.N > 0:
		return "For the slowest requests", suggest.OnChosen("requests", "--sort", "-ttft_ms", "--limit", "10")
	default:
		return "To list the requests", suggest.OnChosen("requests")
	}
}

func (s *Summary) writeNextStep(out *sheet) {
	reason, command := s.nextStep()
	if s.suggester.CanReread() && reason != "" {
		out.next(reason, command)
	}
}

// badTail words the first sign of a bad tail, or returns "".
func (s *Summary) badTail() string {
	const (
		fewestRequests = 20
		// noticeable is the delay in ms below which no ratio matters.
		noticeable = 500
	)
	// Without a duration the requests have no place in time, and explain has nothing to go on.
	if s.Requests.Total < fewestRequests || s.Duration == nil {
		return ""
	}
	exceeds := func(bad, usual *float64, times, byMS float64) bool {
		return bad != nil && usual != nil && *bad >= times**usual && *bad-*usual >= byMS
	}
	tokens := 1.0
	if s.OutputLength.P50 != nil {
		tokens = max(tokens, *s.OutputLength.P50)
	}
	switch {
	case exceeds(s.TTFT.P99, s.TTFT.P50, 5, noticeable):
		return fmt.Sprintf("TTFT is %s ms at p99, against a median of %s", figure(s.TTFT.P99), figure(s.TTFT.P50))
	case exceeds(s.TTFT.P50, s.TTFT.Min, 10, 2*noticeable):
		return fmt.Sprintf("The median TTFT is %s ms, against %s at best", figure(s.TTFT.P50), figure(s.TTFT.Min))
	case exceeds(s.TPOT.P99, s.TPOT.P50, 2, noticeable/tokens):
		return fmt.Sprintf("TPOT is %s ms at p99, against a median of %s", figure(s.TPOT.P99), figure(s.TPOT.P50))
	case exceeds(s.ITL.Max, s.ITL.P99, 10, 2*noticeable):
		return fmt.Sprintf("A stream was silent for %s ms", figure(s.ITL.Max))
	case 20*s.Requests.Cancelled >= s.Requests.Total && exceeds(s.CancelledAfter.P50, s.E2E.P50, 2, noticeable):
		return fmt.Sprintf("Clients gave up on %s, after a median of %s ms", printable.Count(s.Requests.Cancelled, "request"), figure(s.CancelledAfter.P50))
	default:
		return ""
	}
}
