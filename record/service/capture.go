package service

import (
	"context"
	"fmt"
	"strings"

	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/record"
)

// capturing records from copies of packets.
type capturing struct {
	*service
	capture *record.Capture
	cancel  context.CancelFunc
	done    chan struct{}
}

func (c *capturing) open() error { return nil }

func (c *capturing) start() (err error) {
	options := c.config.Capture
	c.capture, err = record.NewCapture(c.recorder, options)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	c.cancel = cancel
	c.done = make(chan struct{})
	go func() {
		defer close(c.done)
		if err := c.capture.Run(ctx); err != nil {
			c.fail(err)
		}
	}()
	text := fmt.Sprintf("Recording port %s on %s, from packets", c.ports(), printable.Line(options.Interface))
	c.console.tell(text, "recording", "interface", options.Interface, "ports", options.Ports, "out", c.config.Out)
	return nil
}

func (c *capturing) ports() string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(c.config.Capture.Ports), "[]"), " ", ", ")
}

func (c *capturing) invitation() string { return "Clients go on as they are." }

func (c *capturing) aim(command []string) (aimed, environment []string) { return command, nil }

func (c *capturing) stop(ctx context.Context) {
	c.capture.Drain(ctx)
	c.cancel()
	<-c.done
}

func (c *capturing) whyNothing() string {
	return fmt.Sprintf("Did plain HTTP to port %s cross %s? Clients on this host use lo, and TLS needs --keylog.",
		c.ports(), printable.Line(c.config.Capture.Interface))
}
