// Package capture records the exchanges that pass a network interface, with nothing in their path.
// The kernel copies matching packets to a ring, and from there they take the same way as a file's.
package capture

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/tokentape/tokentape/formats/packets"
	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/record/internal/tap"
)

// Config says what to capture, and where it goes.
type Config struct {
	// Interface is a device's name, or "any".
	Interface string
	// Ports are the servers'.
	Ports []uint16
	// KeyLog is a file that clients add their TLS secrets to, or "".
	KeyLog string

	Tap    *tap.Tap
	Logger *slog.Logger
}

const (
	// blockTimeout is how long the kernel may keep packets from us. Their times are its own, and do not suffer.
	blockTimeout = 25 * time.Millisecond
	// lag is how far behind the clock the ring has surely been read, once it is empty.
	lag = 3 * blockTimeout
	// choreEvery is how often drops are counted and new keys read.
	choreEvery = 250 * time.Millisecond
	logEvery   = 10 * time.Second
)

// A frameSource is a ring, or what a test puts in its place.
type frameSource interface {
	// next returns errEmpty if nothing came for a short while.
	next() (packets.Frame, error)
	// dropped counts all the packets that found no room.
	dropped() int64
	close()
}

var errEmpty = errors.New("no packet came")

// A Capture reads one interface.
type Capture struct {
	config    Config
	source    frameSource
	assembler *packets.Assembler
	keys      *keyFile

	// drainFrom is when requests stopped being wanted, in Unix nanoseconds, or 0.
	drainFrom atomic.Int64
	// readUpTo is the time that the packets so far reach, in Unix nanoseconds.
	readUpTo atomic.Int64
	open     atomic.Int64
	drops    atomic.Int64

	// gaps are those that the tape has not been told of, and unlogged those that the log has not.
	gaps, unlogged    packets.Gaps
	unloggedDrops     int64
	choreAt, loggedAt time.Time
}

// Open starts the kernel's part, so that no packet from now on is missed.
func Open(config Config) (*Capture, error) {
	if len(config.Ports) == 0 || len(config.Ports) > maxPorts {
		return nil, fmt.Errorf("a capture needs from 1 to %d ports", maxPorts)
	}
	source, err := openRing(config.Interface, config.Ports)
	if err != nil {
		return nil, err
	}
	return newCapture(config, source), nil
}

func newCapture(config Config, source frameSource) *Capture {
	c := &Capture{config: config, source: source}
	options := packets.Options{ServerPorts: config.Ports}
	if config.KeyLog != "" {
		c.keys = newKeyFile(config.KeyLog)
		options.Keys = &c.keys.keys
		options.KeyPatience = keyPatience
	}
	c.assembler = packets.NewAssembler(recorder{c}, options)
	return c
}

// Run reads packets until ctx ends or the interface fails, and then ends the open exchanges as interrupted.
func (c *Capture) Run(ctx context.Context) error {
	defer c.source.close() // closing during a read would crash, so only this goroutine may
	defer func() {
		c.assembler.Close(tap.ErrStopped)
		c.loggedAt = time.Time{}
		c.doChores()
	}()
	for {
		frame, err := c.source.next()
		switch {
		case err == nil:
			c.assembler.Add(frame)
		case errors.Is(err, errEmpty):
			frame.Time = time.Now().Add(-lag)
			c.assembler.Advance(frame.Time)
		default:
			return fmt.Errorf("capturing on %s: %w; is the interface still up?", printable.Line(c.config.Interface), err)
		}
		c.readUpTo.Store(frame.Time.UnixNano())
		if err != nil || frame.Time.Sub(c.choreAt).Abs() >= choreEvery {
			c.choreAt = frame.Time
			c.doChores()
			if ctx.Err() != nil {
				return nil
			}
		}
	}
}

// Drain takes no request that begins from now on, and waits until the others have ended or ctx has.
func (c *Capture) Drain(ctx context.Context) {
	now := time.Now().UnixNano()
	c.drainFrom.Store(now)
	// Packets that are still in the ring are worth a short wait in any case.
	grace := time.Now().Add(time.Second)
	for {
		isBehind := c.readUpTo.Load() < now && time.Now().Before(grace)
		if !isBehind && (c.open.Load() == 0 || ctx.Err() != nil) {
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// Dropped counts the packets for which the ring had no room.
func (c *Capture) Dropped() int64 { return c.drops.Load() }

func (c *Capture) doChores() {
	c.keys.readNew()
	total := c.source.dropped()
	if fresh := total - c.drops.Swap(total); fresh > 0 {
		c.config.Tap.NoteLoss("the kernel dropped " + printable.Count(fresh, "packet") + " before the capture could read them")
		c.unloggedDrops += fresh
	}
	for _, message := range c.gaps.Messages() {
		c.config.Tap.NoteLoss(message)
	}
	c.gaps = packets.Gaps{}
	c.logTrouble()
}

func (c *Capture) logTrouble() {
	hasTrouble := c.unloggedDrops > 0 || c.unlogged != packets.Gaps{}
	if !hasTrouble || time.Since(c.loggedAt) < logEvery {
		return
	}
	if c.unloggedDrops > 0 {
		c.config.Logger.Warn("the kernel dropped packets; give the recorder more CPU, or capture fewer ports", "packets", c.unloggedDrops)
	}
	for _, message := range c.unlogged.Messages() {
		c.config.Logger.Warn(message)
	}
	c.unlogged = packets.Gaps{}
	c.unloggedDrops = 0
	c.loggedAt = time.Now()
}

func (c *Capture) miss(gap packets.Gap, server netip.AddrPort) {
	c.gaps.Add(gap, server)
	c.unlogged.Add(gap, server)
}
