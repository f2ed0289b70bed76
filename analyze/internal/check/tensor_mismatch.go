package check

import "github.com/tokentape/tokentape/analyze/stream"

var tensorMismatch = &Check{
	ID:      "tensor-mismatch",
	Level:   Error,
	Summary: "a tensor's values do not fit its shape and datatype",
	Explanation: "An output tensor has more or fewer values than its shape needs, a value that its datatype cannot hold, or " +
		"both raw and typed contents. Empty typed contents beside raw bytes do not count.",
	Blame:  server,
	Remedy: "Check the shape and datatype that the model's code declares against the array that it returns.",
	Run: func(s *stream.Stream) *Evidence {
		for _, t := range s.Tensors {
			if t.Mismatch != "" {
				return at(t.Event, "tensor %q: %s", t.Name, t.Mismatch)
			}
		}
		return nil
	},
}
