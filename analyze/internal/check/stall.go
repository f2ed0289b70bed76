package check

import (
	"slices"
	"time"

	"github.com/tokentape/tokentape/analyze/stream"
)

var stall = &Check{
	ID:      "stall",
	Level:   Warning,
	Summary: "the stream goes silent for a long time",
	Explanation: "After the first output, nothing arrives for 10 s or more, and for 20 times the usual gap. The wait for " +
		"the first token, evenly slow generation, gaps with pings in them, and replies with hidden reasoning or " +
		"server-side tools do not count.",
	Blame: server,
	Remedy: "Look at the server at that moment: preemption, a long prefill of another request, or a parser that holds " +
		"a tool call back until it is whole.",
	FollowsFrom: []*Check{bufferedStream},
	Run:         findStall,
}

func findStall(s *stream.Stream) *Evidence {
	const least = 10 * time.Second
	if !s.Timed || !s.Streamed || len(s.Outputs) == 0 || max(s.End.Duration, s.Events[len(s.Events)-1].At) < least {
		return nil
	}
	longest, after := longestSilence(s)
	if longest < least || s.Has(stream.Opaque) || s.HidesReasoning() || isHeldByClient(s) {
		return nil
	}
	var gaps []float64
	s.Pace(true, &gaps)
	slices.Sort(gaps)
	if len(gaps) > 0 && milliseconds(longest) < 20*gaps[(len(gaps)-1)/2] {
		return nil
	}
	return at(after, "nothing arrives for %.1f s after this event", longest.Seconds())
}

// longestSilence finds the longest gap from the first output on that has no ping at either end, and the event before it.
func longestSilence(s *stream.Stream) (longest time.Duration, after int) {
	for i := int(s.Outputs[0].Event); i < len(s.Events); i++ {
		next := stream.Event{At: s.End.Duration}
		if i+1 < len(s.Events) {
			next = s.Events[i+1]
		}
		if gap := next.At - s.Events[i].At; gap > longest && next.Role != stream.Ping && s.Events[i].Role != stream.Ping {
			longest = gap
			after = i
		}
	}
	return longest, after
}
