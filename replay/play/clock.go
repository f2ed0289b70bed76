package play

import (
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

// sleep uses the system's precise sleep only while few streams play, since it ties
// up a thread. With many streams, Go's own timers fire often enough to be precise.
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
