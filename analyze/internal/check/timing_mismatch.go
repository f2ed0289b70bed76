package check

import (
	"math"
	"time"

	"github.com/tokentape/tokentape/analyze/stream"
)

var timingMismatch = &Check{
	ID:      "timing-mismatch",
	Level:   Warning,
	Summary: "the server's timings disagree with the clock",
	Explanation: "The time that the server claims is over 1.2 times the observed time plus 50 ms; or output took 200 ms or " +
		"more to arrive and the claimed decode time is under a tenth of that; or a stated rate is over 10% from " +
		"its own count and time. Claims somewhat below the clock are normal.",
	Blame:  server,
	Remedy: "Check the units of the server's fields, and what it divides by. Use the observed figures meanwhile.",
	Run:    findTimingMismatch,
}

func findTimingMismatch(s *stream.Stream) *Evidence {
	t := s.Timings
	if t == nil || t.SumsChoices || s.Result != stream.OK {
		return nil
	}
	claimed := max(orZero(t.Total), orZero(t.Prefill)+orZero(t.Decode))
	if wall := milliseconds(s.End.Duration); s.End.Known && s.Timed && claimed > 1.2*wall+50 {
		return atEnd(s, "the server claims %.1f ms for a request that took %.1f ms", claimed, wall)
	}
	if s.Timed && t.Decode != nil && len(s.Choices) == 1 && !isHeldByClient(s) {
		pace := s.Pace(true, nil)
		if span := milliseconds(pace.Last - pace.First); span >= 200 && *t.Decode < span/10 {
			return atEnd(s, "the server claims %.3g ms of decoding for output that took %.1f ms to arrive", *t.Decode, span)
		}
	}
	// Servers differ on whether the first token, or cached ones, count.
	if disagrees(t.DecodeRate, t.Decode, t.DecodeTokens, -1) {
		return atEnd(s, "the server states %.1f tokens/s for %.0f tokens decoded in %.1f ms", *t.DecodeRate, *t.DecodeTokens, *t.Decode)
	}
	if disagrees(t.PrefillRate, t.Prefill, t.PrefillTokens, orZero(t.CachedTokens)) {
		return atEnd(s, "the server states %.1f tokens/s for %.0f tokens prefilled in %.1f ms", *t.PrefillRate, *t.PrefillTokens, *t.Prefill)
	}
	return nil
}

// disagrees reports a rate that fits neither the tokens nor the tokens plus leeway.
func disagrees(perSecond, ms, tokens *float64, leeway float64) bool {
	if perSecond == nil || ms == nil || tokens == nil || *ms < 1 || *tokens < 2 {
		return false
	}
	implied := *perSecond * *ms / 1000
	return math.Abs(implied-*tokens) > 0.1**tokens && math.Abs(implied-(*tokens+leeway)) > 0.1*(*tokens+leeway)
}

func orZero(figure *float64) float64 {
	if figure == nil {
		return 0
	}
	return *figure
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
