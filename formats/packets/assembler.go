package packets

import (
	"cmp"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/gopacket/gopacket"
)

const (
	// maxMemory bounds the state of all connections together.
	maxMemory = 128 << 20
	// Connections are checked for a hole or a late key every tickEvery, and for silence every sweepEvery.
	tickEvery  = 10 * time.Millisecond
	sweepEvery = 10 * time.Second
)

var (
	errSilent    = errors.New("the capture saw no more of this connection")
	errOverLimit = errors.New("the capture had too many connections to follow")
)

// Options adjust an [Assembler].
type Options struct {
	// Keys decrypt TLS. More may be added between frames.
	Keys *Keys
	// KeyPatience is how long a connection waits for its keys to be added.
	KeyPatience time.Duration
	// ServerPorts, if not empty, are the only ports whose connections are read.
	ServerPorts []uint16
}

// An Assembler turns frames into exchanges. It is for one goroutine, and its
// only clock is the times that it is given.
type Assembler struct {
	recorder Recorder
	options  Options
	decoder  frameDecoder

	connections map[endpoints]*connection
	// openings finds a connection by its SYN, which address translation leaves alike.
	openings map[opening]*connection
	// withHoles are the connections on which bytes were acknowledged and not yet seen.
	withHoles    []*connection
	awaitingKeys []*keyWait
	refusals     []refusal
	// memory is the size of all connections, and backlogSize that of what waits for keys.
	memory, backlogSize int
	// body is scratch space for the body bytes of one packet.
	body []byte

	now, ticked, swept time.Time
}

// endpoints are the two ends of a connection, the lesser first.
type endpoints [2]netip.AddrPort

type opening struct {
	clientPort uint16
	seq        uint32
}

// NewAssembler returns an assembler that hands what it finds to recorder.
func NewAssembler(recorder Recorder, options Options) *Assembler {
	options.Keys = cmp.Or(options.Keys, new(Keys))
	return &Assembler{
		recorder:    recorder,
		options:     options,
		decoder:     frameDecoder{parsers: map[gopacket.LayerType]*gopacket.DecodingLayerParser{}},
		connections: map[endpoints]*connection{},
		openings:    map[opening]*connection{},
	}
}

// Add takes the next frame. One that holds no TCP is passed over.
func (a *Assembler) Add(frame Frame) {
	a.Advance(frame.Time)
	var s segment
	if !a.decoder.decode(frame, &s) {
		return
	}
	c := a.connectionOf(&s)
	if c == nil {
		return
	}
	c.add(&s)
	a.account(c)
	if a.memory > maxMemory {
		a.evict()
	}
}

func (a *Assembler) connectionOf(s *segment) *connection {
	key := endpoints{s.from, s.to}
	if s.from.Compare(s.to) > 0 {
		key = endpoints{s.to, s.from}
	}
	c := a.connections[key]
	if c != nil && !c.isReplacedBy(s) {
		return c
	}
	if c != nil {
		a.forget(c, errHole)
	}
	if !s.syn && s.size == 0 || !a.wants(s) {
		return nil
	}
	c = newConnection(a, key, s)
	a.connections[key] = c
	if s.syn && !s.hasAck {
		c.opening = opening{s.from.Port(), s.seq}
		// A host that translates addresses, as for containers, shows a connection on both sides of that.
		if a.openings[c.opening] != nil {
			c.protocol = ignored{}
		} else {
			a.openings[c.opening] = c
		}
	}
	return c
}

func (a *Assembler) wants(s *segment) bool {
	ports := a.options.ServerPorts
	return len(ports) == 0 || slices.Contains(ports, s.to.Port()) || slices.Contains(ports, s.from.Port())
}

func (a *Assembler) account(c *connection) {
	memory := c.memory()
	a.memory += memory - c.accounted
	c.accounted = memory
}

// forget ends what is open on a connection, and drops it.
func (a *Assembler) forget(c *connection, cause error) {
	c.abandon(interruption(cause, a.now))
	a.memory -= c.accounted
	c.accounted = 0
	delete(a.connections, c.key)
	if a.openings[c.opening] == c {
		delete(a.openings, c.opening)
	}
}

// Advance says that all frames up to now have been added. A live capture calls it while none come.
func (a *Assembler) Advance(now time.Time) {
	a.now = now
	if now.Sub(a.ticked).Abs() < tickEvery {
		return
	}
	a.ticked = now
	a.withHoles = slices.DeleteFunc(a.withHoles, func(c *connection) bool { return c.settleHoles(now) })
	a.awaitingKeys = slices.DeleteFunc(a.awaitingKeys, func(w *keyWait) bool { return w.retry(now) })
	a.reportRefusals(fallbackPatience)
	if now.Sub(a.swept).Abs() < sweepEvery {
		return
	}
	a.swept = now
	for _, c := range a.connections {
		a.account(c)
		if now.Sub(c.lastSeen) > c.patience() {
			a.forget(c, errSilent)
		}
	}
}

// evict frees a quarter of the memory. Connections that carry nothing go first, and then the quietest.
func (a *Assembler) evict() {
	var idle, others []*connection
	for _, c := range a.byLastPacket() {
		a.account(c)
		if c.accounted == connectionSize {
			idle = append(idle, c)
		} else {
			others = append(others, c)
		}
	}
	for i, c := range append(idle, others...) {
		if a.memory <= maxMemory*3/4 {
			return
		}
		if i >= len(idle) {
			c.link.miss(OverLimit)
		}
		a.forget(c, errOverLimit)
	}
}

func (a *Assembler) byLastPacket() []*connection {
	return slices.SortedFunc(maps.Values(a.connections), func(x, y *connection) int { return x.lastSeen.Compare(y.lastSeen) })
}

// Close ends the exchanges that are still open as interrupted, for this cause.
func (a *Assembler) Close(cause error) {
	for _, c := range a.byLastPacket() {
		a.forget(c, cause)
	}
	for _, w := range a.awaitingKeys {
		w.release()
	}
	a.reportRefusals(0)
	a.awaitingKeys = nil
	a.withHoles = nil
}
