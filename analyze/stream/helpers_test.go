package stream_test

import (
	"github.com/tokentape/tokentape/analyze/internal/streamtest"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/tape"
)

var (
	recorded   = streamtest.Recorded
	sse        = streamtest.SSE
	quoted     = streamtest.Quoted
	endedBy    = streamtest.EndedBy
	chatDelta  = streamtest.ChatDelta
	chatPieces = streamtest.ChatPieces
	chatStream = streamtest.ChatStream
)

func readAll(x *tape.Exchange) []*stream.Stream { return new(stream.Reader).Read(x) }

func read(x *tape.Exchange) *stream.Stream { return readAll(x)[0] }
