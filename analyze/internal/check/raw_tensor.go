package check

import "github.com/tokentape/tokentape/analyze/stream"

var rawTensor = &Check{
	ID:      "raw-tensor",
	Level:   Note,
	Summary: "the values are in raw_output_contents",
	Explanation: "Triton answers gRPC requests with each tensor's bytes in raw_output_contents, and leaves " +
		"outputs[].contents empty. The reply looks as if it had no values, while REST shows them.",
	Blame: nobody,
	Remedy: "Decode raw_output_contents[i] by the shape and datatype of outputs[i], little-endian; tritonclient's " +
		"as_numpy does, and so does tokentape show.",
	Run: func(s *stream.Stream) *Evidence {
		for _, t := range s.Tensors {
			if t.InRawContents {
				return at(t.Event, "the values of %q are in raw_output_contents, and its contents are empty", t.Name)
			}
		}
		return nil
	},
}
