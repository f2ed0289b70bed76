package play

import (
	"bytes"
	"context"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

// A clock turns recorded offsets into deadlines. They count from one origin, so
// that being late once does not delay the rest.
type clock struct {
	origin time.Time
	speed  float64
	// due is the latest deadline, and wrote the time of the latest write.
	due, wrote time.Time
}

func (c *clock) scaled(offset tape.Offset) time.Duration {
	if c.speed == 0 {
		return 0
	}
	return time.Duration(float64(offset.Duration) / c.speed)
}

func (c *clock) wait(ctx context.Context, offset tape.Offset, pause time.Duration) error {
	c.due = c.origin.Add(c.scaled(offset))
	return Sleep(ctx, max(time.Until(c.due), time.Until(c.wrote.Add(pause))))
}

// follow makes later deadlines count from something that the client did at
// arrived, and the recorded client at offset.
func (c *clock) follow(offset tape.Offset, arrived time.Time) {
	if !offset.Known {
		return
	}
	if arrived.Before(c.due) {
		arrived = c.due
	}
	c.origin = arrived.Add(-c.scaled(offset))
}

// Sleep waits for d, unless ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	if d > 0 && !sleepBriefly(d) {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// A read that ends inside an event is what breaks clients, so such boundaries
// share extra time, enough to hold on a busy machine.
const (
	insideBudget = 200 * time.Millisecond
	insidePause  = 50 * time.Millisecond
)

// pauses returns the least time between each chunk and the one before.
func (p Player) pauses(chunks []tape.Chunk) []time.Duration {
	pauses := make([]time.Duration, len(chunks))
	if p.Gap == 0 {
		return pauses
	}
	var inside time.Duration
	for _, c := range chunks {
		if !endsEvent(c.Data) {
			inside++
		}
	}
	for i := 1; i < len(chunks); i++ {
		recorded := chunks[i].Offset.Duration - chunks[i-1].Offset.Duration
		switch {
		case !endsEvent(chunks[i-1].Data):
			pauses[i] = max(p.Gap, min(recorded/2, insidePause, insideBudget/inside))
		case p.Speed > 0 && recorded > 0:
			// Half, so that a stream that fell behind can catch up.
			pauses[i] = min(p.Gap, recorded/2)
		default:
			pauses[i] = p.Gap
		}
	}
	return pauses
}

func endsEvent(data []byte) bool {
	jsonLine := bytes.HasPrefix(data, []byte("{")) && bytes.HasSuffix(data, []byte("}\n"))
	return jsonLine || bytes.HasSuffix(data, []byte("\n\n")) || bytes.HasSuffix(data, []byte("\r\n\r\n"))
}
