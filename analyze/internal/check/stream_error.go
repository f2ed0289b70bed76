package check

import (
	"bytes"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/printable"
)

var streamError = &Check{
	ID:      "stream-error",
	Level:   Error,
	Summary: "an error arrived under status 200",
	Explanation: "The response began as a success and then carried an error, or finished with a reason such as error or abort. " +
		"Monitoring by status code misses it, and many clients and benchmarks take the partial answer for a whole one. " +
		"An HTTP or gRPC error status does not count: that request is simply failed.",
	Blame:  server,
	Remedy: "Read the error's message, and make sure that the client tests every event for an error.",
	Run: func(s *stream.Stream) *Evidence {
		// One failure is often told in several places.
		first := s.Marks[stream.Failure]
		if first.Count == 0 {
			return nil
		}
		evidence := &Evidence{Event: first.Event, Message: first.Detail}
		// In a long event, the error may be far from both ends.
		const excerpt = 160
		if raw := bytes.TrimSpace(s.Raw(first.Event)); len(raw) > excerpt && s.Framing == framing.SSE {
			if i := bytes.Index(raw, []byte(`"error":`)); i >= 0 {
				evidence.Excerpt = "…" + printable.Line(printable.Head(string(raw[i:]), excerpt))
			}
		}
		return evidence
	},
}
