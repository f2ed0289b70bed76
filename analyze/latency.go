package analyze

import (
	"time"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
)

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// measure fills in the times. It needs the token counts.
func (r *Request) measure(s *stream.Stream) {
	r.TTFB = ifKnown(milliseconds(s.Head.Duration), s.Head.Known)
	r.E2E = ifKnown(milliseconds(s.End.Duration), s.End.Known)
	if !s.Timed || !s.Streamed || len(s.Outputs) == 0 {
		return
	}
	r.ITL = make([]float64, 0, len(s.Outputs)-1)
	all := s.Pace(true, &r.ITL)
	answer := all
	if s.Produced(dialect.ChannelType.IsReasoning) {
		answer = s.Pace(false, nil)
	}
	r.TTFT, r.TTFO = new(milliseconds(all.First)), ifKnown(milliseconds(answer.First), answer.Events > 0)
	// With several choices the claim may be another's, and hidden reasoning is no wait.
	if t := s.Timings; t != nil && t.Prefill != nil && len(s.Choices) <= 1 && !s.HidesReasoning() {
		r.Wait = new(*r.TTFT - *t.Prefill)
	}

	if r.OutputTokens == nil || s.Lossy || s.Request.Resumes {
		return
	}
	pace, tokens, basis := all, *r.OutputTokens, "output"
	if s.HidesReasoning() {
		pace, basis = answer, "visible"
		// Only the server's count has the hidden tokens in it.
		if *r.TokenSource == fromUsage {
			hidden, known := s.ReasoningTokens()
			if !known {
				return
			}
			tokens -= hidden
		}
	}
	if steps := tokens - int64(pace.Choices); steps > 0 && pace.Events > pace.Choices && !pace.OneChunk {
		r.TPOT, r.TPOTBasis = new(milliseconds(pace.Spans)/float64(steps)), &basis
	}
}
