package play

import (
	"bytes"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

// A read that ends inside an event is what breaks clients, so such boundaries
// get a longer pause, which holds on a busy machine. A response has insideBudget
// to share among them, and none gets more than maxInsidePause.
const (
	insideBudget   = 200 * time.Millisecond
	maxInsidePause = 50 * time.Millisecond
)

// A boundary is how a chunk is kept apart from the one before.
type boundary struct {
	// pause is the least time between them.
	pause time.Duration
	// firm means that keeping it matters more than keeping time.
	firm bool
}

// A spacer decides the boundaries of one response.
type spacer struct {
	player      *Player
	insidePause time.Duration
	started     bool
	previous    tape.Chunk
}

func newSpacer(p *Player, reply Reply) *spacer {
	inside := 0
	for _, c := range reply.Exchange.Chunks {
		if reply.Reshaped != nil || !endsEvent(c.Data) { // a re-shaping may split any chunk
			inside++
		}
	}
	return &spacer{player: p, insidePause: min(maxInsidePause, insideBudget/time.Duration(max(inside, 1)))}
}

// before returns the boundary in front of the next chunk.
func (s *spacer) before(c tape.Chunk) boundary {
	previous := s.previous
	s.previous = c
	if !s.started {
		s.started = true
		return boundary{}
	}
	// No pause takes over half the recorded one, so that a stream that fell behind can catch up.
	half := (c.Offset.Duration - previous.Offset.Duration) / 2
	gap := s.player.Gap
	switch {
	case !endsEvent(previous.Data):
		return boundary{pause: max(gap, min(half, s.insidePause)), firm: true}
	case s.player.Speed > 0 && half > 0:
		return boundary{pause: min(gap, half)}
	default:
		return boundary{pause: gap, firm: true}
	}
}

func endsEvent(data []byte) bool {
	jsonLine := bytes.HasPrefix(data, []byte("{")) && bytes.HasSuffix(data, []byte("}\n"))
	return jsonLine || bytes.HasSuffix(data, []byte("\n\n")) || bytes.HasSuffix(data, []byte("\r\n\r\n"))
}
