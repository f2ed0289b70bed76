package record

import (
	"context"
	"slices"

	"github.com/tokentape/tokentape/record/internal/capture"
)

// CaptureOptions say what a [Capture] reads.
type CaptureOptions struct {
	// Interface is a network device's name, or "any".
	Interface string
	// Ports are those of the servers, up to 64.
	Ports []uint16
	// KeyLog is a file that clients write their TLS secrets to, as with SSLKEYLOGFILE. It may be "".
	KeyLog string
}

// A Capture records the HTTP that passes an interface, from copies of its packets.
// It needs Linux and CAP_NET_RAW. What it misses is noted on the tape.
type Capture struct{ capture *capture.Capture }

// NewCapture makes the kernel hold packets from now on. Call [Capture.Run] at once.
func NewCapture(recorder *Recorder, options CaptureOptions) (*Capture, error) {
	c, err := capture.Open(capture.Config{
		Interface: options.Interface,
		Ports:     slices.Clone(options.Ports),
		KeyLog:    options.KeyLog,
		Tap:       recorder.tap,
		Logger:    recorder.logger,
	})
	if err != nil {
		return nil, err
	}
	return &Capture{c}, nil
}

// Run records until ctx ends, and then returns nil. Close the recorder afterwards.
func (c *Capture) Run(ctx context.Context) error { return c.capture.Run(ctx) }

// Drain stops recording new requests, and waits until the open ones have ended or ctx has.
func (c *Capture) Drain(ctx context.Context) { c.capture.Drain(ctx) }

// DroppedPackets counts those that the kernel had no room for.
func (c *Capture) DroppedPackets() int64 { return c.capture.Dropped() }
