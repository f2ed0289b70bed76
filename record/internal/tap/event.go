package tap

import (
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

// An event is one thing that happened in an exchange. It goes through these stages:
//
//	Exchange ─▶ masker ─▶ backlog ─▶ filtering ─▶ writer ─▶ spool
//
// The backlog and the filtering are there only if there is a filter. All that
// follows the backlog runs beside the traffic, and not in its path.
type event struct {
	kind  eventKind
	at    time.Duration
	waits waits

	request  *tape.Request
	response *tape.Response
	end      *tape.End

	// direction is that of a chunk or a loss.
	direction Direction
	// data is borrowed: a stage that keeps it must copy it.
	data []byte
	// lost is how many bytes of a body are not recorded, and cause says why.
	lost  int
	cause string
}

type eventKind uint8

const (
	requestEvent eventKind = iota
	responseEvent
	chunkEvent
	lossEvent
	nextPartEvent
	endEvent
)

// waits are what the tape's sent_ns and blocked_ns are so far.
type waits struct {
	sent    tape.Offset
	blocked time.Duration
}

// A stage takes the events of one exchange in order, one at a time.
type stage interface {
	take(e event)
}
