package check

import "github.com/tokentape/tokentape/analyze/stream"

var cumulativeField = &Check{
	ID:      "cumulative-field",
	Level:   Note,
	Summary: "a field beside the text is a running total",
	Explanation: "Over three or more events, an array repeats its earlier entries and adds to them, or the output count " +
		"rises. That can be so while the text is in deltas, as with TensorRT-LLM's output_log_probs.",
	Blame:       nobody,
	Remedy:      "Take such a field's last value, never the sum or the join.",
	FollowsFrom: []*Check{cumulativeText},
	Run: func(s *stream.Stream) *Evidence {
		if evidence := marked(stream.GrowingField)(s); evidence != nil || s.Usage.Rises < 2 {
			return evidence
		}
		return at(s.Usage.Event, "the count of output tokens is a running total: it rises %d times", s.Usage.Rises)
	},
}
