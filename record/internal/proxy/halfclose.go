package proxy

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Some HTTP/1 clients, such as nc, close their sending side after the request and
// wait for the response. Until we write to it, such a client looks like one that
// has left. So a close that comes right after the request is passed on as it is,
// for the upstream to judge, and our next write shows whether the client is there.
const (
	// promptClose is how soon after its request a close must come. A later one means that the client left.
	promptClose = 250 * time.Millisecond
	// A client in doubt is taken to have left when the upstream has been silent for this long.
	doubtBeforeHead = 30 * time.Second
	doubtAfterHead  = time.Second
	// settleTime is how long a reset may take to come back, and net/http to flush a request that it calls written.
	settleTime = 20 * time.Millisecond
)

// What is known of a client's presence.
const (
	_ int32 = iota // connected
	// inDoubt has closed its side, and passedOn means that the upstream has been told.
	inDoubt
	passedOn
	// listening has closed its side, and has taken a write since.
	listening
)

// A halfClose follows a client that may have closed only its sending side.
type halfClose struct {
	presence atomic.Int32
	// at is the exchange's time of the close. It is set before presence leaves connected.
	at time.Duration
	// unwatch reports false if the client has already closed. It is nil if the client is not watched.
	unwatch func() bool
}

func (h *halfClose) isInDoubt() bool {
	p := h.presence.Load()
	return p == inDoubt || p == passedOn
}

// upstreamContext returns a context that ends when the client has left.
func (r *relay) upstreamContext() (context.Context, context.CancelFunc) {
	if r.request.ProtoMajor != 1 || r.request.TLS != nil {
		return context.WithCancel(r.request.Context())
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.request.Context()))
	r.halfClose.unwatch = sync.OnceValue(context.AfterFunc(r.request.Context(), func() {
		defer cancel()
		r.waitWhileClientMayListen(ctx, cancel)
	}))
	return ctx, func() {
		r.halfClose.unwatch()
		cancel()
	}
}

// stopWatchingClient makes sure that a close is not passed on to a connection that carries another request by then.
func (r *relay) stopWatchingClient() {
	if r.halfClose.unwatch != nil && !r.halfClose.unwatch() {
		r.upstreamConn.retired.Store(true)
	}
}

// waitWhileClientMayListen is called when the client has closed its side.
func (r *relay) waitWhileClientMayListen(ctx context.Context, cancel context.CancelFunc) {
	if r.sinceRequestEnded() > promptClose || r.conn.wasReset() {
		return
	}
	r.halfClose.at = r.exchange.Now()
	r.halfClose.presence.Store(inDoubt)
	stop := context.AfterFunc(r.proxy.serving, cancel)
	defer stop()
	go r.passCloseOn(ctx)
	for since := time.Now(); r.halfClose.isInDoubt() && sleep(ctx, settleTime); {
		if r.hasDoubtedTooLong(since) {
			return
		}
	}
	<-ctx.Done()
}

// passCloseOn closes our side to the upstream, once it has the whole request.
func (r *relay) passCloseOn(ctx context.Context) {
	select {
	case <-r.written:
	case <-ctx.Done():
	}
	if sleep(ctx, settleTime) {
		r.halfClose.presence.CompareAndSwap(inDoubt, passedOn)
		_ = r.upstreamConn.CloseWrite() // reading will tell if the connection is gone
	}
}

// sleep reports false if ctx has ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

func (r *relay) sinceRequestEnded() time.Duration {
	if r.body == nil {
		return time.Since(r.start)
	}
	if at := r.body.finishedAt.Load(); at != nil {
		return time.Since(*at)
	}
	return 0 // the last read is returning just now, or has failed and will end the exchange
}

func (r *relay) hasDoubtedTooLong(since time.Time) bool {
	patience := doubtBeforeHead
	if r.headSent.Load() {
		patience = doubtAfterHead
	}
	return time.Since(since) > patience || r.proxy.draining.Load()
}

// confirmClient follows a write to a client in doubt, and fails if the client has left.
func (r *relay) confirmClient() error {
	if err := r.client.Flush(); err != nil {
		return err
	}
	time.Sleep(settleTime)
	if r.conn.wasReset() {
		return errClientLeft
	}
	r.halfClose.presence.Store(listening)
	return nil
}
