package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
)

// untilInterrupted gives write the chance to remove its draft on Ctrl-C. A
// second Ctrl-C ends the program at once.
func untilInterrupted(ctx context.Context, out output, write func(context.Context) error) error {
	if out.isStdout() {
		return write(ctx)
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	err := write(ctx)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("interrupted, so %s was not written", out.path)
	}
	return err
}

// An interruptible reader stops waiting for input when its context ends.
type interruptible struct {
	ctx context.Context
	in  io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	var n int
	buffer, done := make([]byte, min(len(p), 1<<16)), make(chan error, 1)
	go func() {
		var err error
		n, err = r.in.Read(buffer)
		done <- err
	}()
	select {
	case err := <-done:
		return copy(p, buffer[:n]), err
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	}
}
