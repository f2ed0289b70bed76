package check

import "github.com/tokentape/tokentape/analyze/internal/stream"

var streamError = &Check{
	ID:      "stream-error",
	Level:   Error,
	Summary: "an error arrived under status 200",
	Explanation: "The response began as a success and then carried an error. Monitoring by status code misses it, and many " +
		"clients and benchmarks take the partial answer for a whole one. An HTTP or gRPC error status does not " +
		"count: that request is simply failed.",
	Blame:  server,
	Remedy: "Read the error's message, and make sure that the client tests every event for an error.",
	Run: func(s *stream.Stream) *Evidence {
		// One failure is often told in several places.
		if first := s.Marks[stream.Failure]; first.Count > 0 {
			return &Evidence{Event: first.Event, Message: first.Detail}
		}
		return nil
	},
}
