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
	r.E2E = ifKnown(milliseconds(s.End.Duration), s.End.Known && s.StartKnown())
	r.Audio = audioOf(s)
	if !s.Timed || !s.Streamed || len(s.Outputs) == 0 {
		return
	}
	r.ITL = make([]float64, 0, len(s.Outputs)-1)
	all := s.Pace(true, &r.ITL)
	answer := all
	if s.Produced(dialect.ChannelType.IsReasoning) {
		answer = s.Pace(false, nil)
	}
	r.TTFT = ifKnown(milliseconds(all.First), s.StartKnown())
	r.TTFO = ifKnown(milliseconds(answer.First), s.StartKnown() && answer.Events > 0)
	// With several choices the server's prefill time may be another choice's,
	// and time that went into hidden reasoning was not spent waiting.
	if t := s.Timings; t != nil && t.Prefill != nil && r.TTFT != nil && len(s.Choices) <= 1 && !s.HidesReasoning() {
		r.Wait = new(*r.TTFT - *t.Prefill)
	}

	tokens, known := r.tokensSent(s)
	if !known {
		return
	}
	if s.HidesReasoning() {
		r.setTPOT(answer, tokens, "visible")
	} else {
		r.setTPOT(all, tokens, "output")
	}
}

// tokensSent returns how many of the output tokens were streamed as they were generated.
func (r *Request) tokensSent(s *stream.Stream) (tokens int64, known bool) {
	if r.OutputTokens == nil || s.Lossy || s.Request.Resumes {
		return 0, false
	}
	tokens = *r.OutputTokens
	// Only the server's count has tokens in it that were not sent.
	if *r.TokenSource != fromUsage {
		return tokens, true
	}
	tokens -= s.UnsentTokens()
	if !s.HidesReasoning() {
		return tokens, true
	}
	hidden, known := s.ReasoningTokens()
	return tokens - hidden, known
}

func (r *Request) setTPOT(pace stream.Pace, tokens int64, basis string) {
	steps := tokens - int64(pace.Choices)
	if steps > 0 && pace.Events > pace.Choices && !pace.OneChunk {
		r.TPOT = new(milliseconds(pace.Spans) / float64(steps))
		r.TPOTBasis = &basis
	}
}
