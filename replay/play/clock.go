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
	player *Player
	// due is the latest deadline, and wrote the time of the latest write.
	due, wrote time.Time
}

func (c *clock) scaled(offset tape.Offset) time.Duration {
	if c.player.Speed == 0 {
		return 0
	}
	return time.Duration(float64(offset.Duration) / c.player.Speed)
}

func (c *clock) wait(ctx context.Context, offset tape.Offset, pause time.Duration) error {
	c.due = c.origin.Add(c.scaled(offset))
	return c.sleep(ctx, max(time.Until(c.due), time.Until(c.wrote.Add(pause))))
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

// sleep is precise only for a few streams, since that ties up a thread. Many keep the timers busy enough.
func (c *clock) sleep(ctx context.Context, d time.Duration) error {
	if d > 0 && c.player.playing.Load() <= 2 && sleepBriefly(d) {
		return ctx.Err()
	}
	return Sleep(ctx, d)
}

// Sleep waits for d, unless ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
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

// A boundary is how a chunk is kept apart from the one before.
type boundary struct {
	// pause is the least time between them.
	pause time.Duration
	// firm means that keeping it matters more than keeping time.
	firm bool
}

func (p *Player) plan(boundaries []boundary, chunks []tape.Chunk) {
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
			boundaries[i] = boundary{max(p.Gap, min(recorded/2, insidePause, insideBudget/inside)), true}
		case p.Speed > 0 && recorded > 0:
			// Half, so that a stream that fell behind can catch up.
			boundaries[i] = boundary{min(p.Gap, recorded/2), false}
		default:
			boundaries[i] = boundary{p.Gap, true}
		}
	}
}

func endsEvent(data []byte) bool {
	jsonLine := bytes.HasPrefix(data, []byte("{")) && bytes.HasSuffix(data, []byte("}\n"))
	return jsonLine || bytes.HasSuffix(data, []byte("\n\n")) || bytes.HasSuffix(data, []byte("\r\n\r\n"))
}
