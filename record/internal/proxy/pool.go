package proxy

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"
)

// learnedLimitLasts is how long an early close by the server shortens the idle limit.
const learnedLimitLasts = 5 * time.Minute

// A pool keeps the connections to one server in one version of HTTP.
type pool struct {
	transport       *http.Transport
	scheme, address string
	idle            time.Duration

	mu sync.Mutex
	// conns may take a request: idle ones, and those of HTTP/2.
	conns  []*pooledConn
	closed bool
	// learned is half the time after which the server last closed an idle connection.
	learned   time.Duration
	learnedAt time.Time
}

type pooledConn struct {
	*http.ClientConn
	socket      *upstreamConn
	multiplexed bool

	// These are guarded by the pool's mutex.
	users     int
	idleSince time.Time
	expiry    *time.Timer
}

// connect returns a connection that is reserved for one call of [pool.roundTrip].
func (p *pool) connect(ctx context.Context) (*pooledConn, error) {
	if c := p.reserve(); c != nil {
		return c, nil
	}
	return p.dial(ctx)
}

func (p *pool) roundTrip(c *pooledConn, r *http.Request) (*http.Response, error) {
	httptrace.ContextClientTrace(r.Context()).GotConn(httptrace.GotConnInfo{Conn: c.socket})
	response, err := c.RoundTrip(r)
	switch {
	case err != nil:
		p.release(c, p.idleAfterFailure(c))
	case response.StatusCode != http.StatusSwitchingProtocols: // whose body is the connection
		response.Body = &releasingBody{response.Body, sync.OnceFunc(func() { p.release(c, p.idleAfter(response)) })}
	}
	return response, err
}

type releasingBody struct {
	io.ReadCloser
	release func()
}

func (b *releasingBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}

// reserve returns the connection that was used last among those that are safe, or nil.
func (p *pool) reserve() *pooledConn {
	for {
		c := p.candidate()
		if c == nil || c.Reserve() == nil {
			return c
		}
		p.release(c, 0)
	}
}

func (p *pool) candidate() *pooledConn {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, c := range slices.Backward(p.conns) {
		stale := c.users == 0 && time.Since(c.idleSince) >= p.limit(p.idle)
		if stale || c.Available() == 0 {
			continue
		}
		c.users++
		if !c.multiplexed {
			p.conns = slices.Delete(p.conns, i, i+1)
		}
		return c
	}
	return nil
}

type socketKey struct{}

// dialSocket connects the socket that [pool.dial] has put in the context, since net/http does not say which it used.
func dialSocket(ctx context.Context, network, address string) (_ net.Conn, err error) {
	socket, _ := ctx.Value(socketKey{}).(*upstreamConn)
	socket.Conn, err = dialFast(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return socket, nil
}

func (p *pool) dial(ctx context.Context) (*pooledConn, error) {
	socket := new(upstreamConn)
	client, err := p.transport.NewClientConn(context.WithValue(ctx, socketKey{}, socket), p.scheme, p.address)
	if err != nil {
		return nil, err
	}
	c := &pooledConn{ClientConn: client, socket: socket, multiplexed: client.Available() > 1, users: 1}
	client.SetStateHook(func(client *http.ClientConn) {
		if client.Err() != nil {
			go p.closedByServer(c, time.Now()) // the hook may run under the connection's lock
		}
	})
	if c.multiplexed {
		p.mu.Lock()
		p.conns = append(p.conns, c)
		p.mu.Unlock()
	}
	return c, nil
}

func (p *pool) idleAfterFailure(c *pooledConn) time.Duration {
	if c.multiplexed {
		return p.idle
	}
	return 0
}

var keepAliveTimeout = regexp.MustCompile(`(?i)timeout\s*=\s*(\d{1,6})`)

// idleAfter returns how long the connection that carried a response may be kept.
func (p *pool) idleAfter(r *http.Response) time.Duration {
	announced := r.Header.Get("Keep-Alive")
	// llama-server announces keep-alive and then closes after every stream, too
	// soon to be noticed. Without TLS a new connection costs next to nothing.
	if r.ProtoMajor == 1 && r.ContentLength < 0 && (p.scheme == "http" || announced != "") {
		return 0
	}
	if match := keepAliveTimeout.FindStringSubmatch(announced); match != nil {
		seconds, _ := strconv.Atoi(match[1])
		return min(p.idle, time.Duration(seconds)*time.Second/2)
	}
	return p.idle
}

// limit shortens an idle time to what the server was lately seen to allow.
func (p *pool) limit(idle time.Duration) time.Duration {
	if time.Since(p.learnedAt) < learnedLimitLasts {
		return min(idle, p.learned)
	}
	return idle
}

// release ends one use of c. If it was the last, c is kept for at most idle.
func (p *pool) release(c *pooledConn, idle time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.users--
	if c.users > 0 {
		return
	}
	idle = p.limit(idle)
	if idle <= 0 || p.closed || c.Err() != nil || c.socket.isSpent() {
		p.drop(c)
		return
	}
	c.idleSince = time.Now()
	if !c.multiplexed {
		p.conns = append(p.conns, c)
	}
	if c.expiry == nil {
		c.expiry = time.AfterFunc(idle, func() { p.expire(c) })
	} else {
		c.expiry.Reset(idle)
	}
}

func (p *pool) expire(c *pooledConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.users == 0 {
		p.drop(c)
	}
}

// closedByServer learns how long the server keeps an idle connection, if c was idle and still in the pool.
func (p *pool) closedByServer(c *pooledConn, at time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.users == 0 && slices.Contains(p.conns, c) {
		p.learned = p.limit(at.Sub(c.idleSince) / 2)
		p.learnedAt = at
		p.drop(c)
	}
}

func (p *pool) drop(c *pooledConn) {
	p.conns = slices.DeleteFunc(p.conns, func(other *pooledConn) bool { return other == c })
	go c.Close() // closing TLS may block
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for _, c := range slices.Clone(p.conns) {
		p.drop(c)
	}
}
