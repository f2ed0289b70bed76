package check

import (
	"time"

	"github.com/tokentape/tokentape/analyze/stream"
)

var slowClient = &Check{
	ID:      "slow-client",
	Level:   Warning,
	Summary: "the client was slow to read, so the times are the client's",
	Explanation: "The recorder spent at least 100 ms, and a tenth of the exchange, waiting for the client to take bytes. It " +
		"reads from the server no faster than that, so the gaps on the tape are not the server's.",
	Blame: client,
	Remedy: "Have the client read the stream without blocking on its own work, and leave these requests out of server " +
		"benchmarks.",
	Run: func(s *stream.Stream) *Evidence {
		if !isHeldByClient(s) {
			return nil
		}
		end := s.Exchange.End
		return at(stream.NoEvent, "%.0f of %.0f ms were spent waiting for the client", milliseconds(*end.Blocked), milliseconds(end.Offset.Duration))
	},
}

func isHeldByClient(s *stream.Stream) bool {
	end := &s.Exchange.End
	return end.Blocked != nil && end.Offset.Known && *end.Blocked >= 100*time.Millisecond && *end.Blocked >= end.Offset.Duration/10
}
