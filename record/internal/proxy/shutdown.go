package proxy

import (
	"context"
	"net"
	"net/http"
	"time"
)

// Shutdown stops accepting and waits for open exchanges. If ctx ends first it
// cuts them, and returns ctx's error.
func (p *Proxy) Shutdown(ctx context.Context) error {
	p.draining.Store(true)
	p.mu.Lock()
	for _, listener := range p.listeners {
		_ = listener.Close()
	}
	p.mu.Unlock()
	// The server's own Shutdown drops requests that are on their way. These are
	// answered first, with a header that sends their clients elsewhere.
	lingering, stopLingering := context.WithTimeout(ctx, 2*time.Second)
	defer stopLingering()
	waitUntil(lingering, p.expectsNoRequest)
	_ = p.server.Shutdown(ctx) // it would only say that the listeners are closed
	idle := func() bool { return p.handlers.Load() == 0 }
	drained := waitUntil(ctx, idle) // the server does not wait for tunnels

	p.cut()
	_ = p.server.Close()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	waitUntil(grace, idle)
	p.upstream.close()
	if !drained {
		return ctx.Err()
	}
	return nil
}

// waitUntil reports whether the condition came to hold before ctx ended.
func waitUntil(ctx context.Context, holds func() bool) bool {
	for !holds() {
		select {
		case <-ctx.Done():
			return holds()
		case <-time.After(5 * time.Millisecond):
		}
	}
	return true
}

func (p *Proxy) trackConnection(conn net.Conn, state http.ConnState) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case state == http.StateNew:
		p.expected[conn] = time.Now().Add(time.Second)
	case state == http.StateActive || state == http.StateIdle && !p.draining.Load():
		p.expected[conn] = time.Now().Add(250 * time.Millisecond)
	default:
		delete(p.expected, conn)
	}
}

func (p *Proxy) expectsNoRequest() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, until := range p.expected {
		if time.Now().Before(until) {
			return false
		}
	}
	return p.accepting.Load() == 0
}
