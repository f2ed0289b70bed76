package packets

import "time"

const (
	// connectionSize is roughly the memory of a connection that holds no bytes.
	connectionSize = 1 << 10
	// maxRewind is further back than a retransmission goes.
	maxRewind = 64 << 20

	// A connection is forgotten after this much silence.
	closedPatience = 10 * time.Second
	shortPatience  = 2 * time.Minute
	longPatience   = 2 * time.Hour
)

// A connection puts the segments of one TCP connection in order for its protocol.
//
// gopacket's reassembly is not used because it treats the directions apart. Only the
// peer's acknowledgements tell a packet that the capture missed from one that the network lost.
type connection struct {
	key     endpoints
	opening opening
	link    link
	// protocol is nil until it is known which end is the client.
	protocol protocol
	// halves are in the order of key, and client is the index of the client's.
	halves [2]half
	client int

	// clock is when the latest bytes became available in order.
	clock    time.Time
	lastSeen time.Time
	// holeSince is when bytes that have not been seen were first acknowledged.
	holeSince time.Time
	// leftAt is the time of the client's FIN, unless it has taken bytes since.
	leftAt time.Time

	carriedData, closed bool
	accounted           int
}

// A half is one direction of a connection.
type half struct {
	// seen means that a packet was captured, and started that next is known.
	seen, started bool
	// first is the sequence number after the SYN, and next the one that is due.
	first, next uint32
	// acked is the furthest that the peer has acknowledged.
	acked    uint32
	finished bool
	// held are the segments that cannot be delivered yet, by sequence number.
	held     []segment
	heldSize int
}

// after compares sequence numbers, which wrap around.
func after(a, b uint32) bool { return int32(a-b) > 0 }

func (h *half) start(seq uint32) {
	if h.started {
		return
	}
	h.started = true
	h.first = seq
	h.next = seq
	h.acked = seq
}

func newConnection(a *Assembler, key endpoints, first *segment) *connection {
	c := &connection{key: key, link: link{assembler: a}}
	// Until more is known, the lower port is the likelier to be the server's.
	c.link.server = key[0]
	if key[1].Port() < key[0].Port() {
		c.link.server = key[1]
	}
	switch {
	case first.syn && first.hasAck:
		c.setClient(1-c.senderOf(first), false)
	case first.syn:
		c.setClient(c.senderOf(first), false)
	}
	return c
}

func (c *connection) senderOf(s *segment) int {
	if s.from == c.key[0] {
		return 0
	}
	return 1
}

func (c *connection) setClient(index int, midway bool) {
	c.client = index
	c.link.server = c.key[1-index]
	c.protocol = &sniffer{link: &c.link, midway: midway}
}

func (c *connection) sideOf(index int) Side { return Side(index ^ c.client) }

// isReplacedBy reports whether s belongs to a later connection between the same ports.
func (c *connection) isReplacedBy(s *segment) bool {
	h := &c.halves[c.senderOf(s)]
	switch {
	case s.syn && h.started:
		return s.seq+1 != h.first || c.closed && !s.hasAck
	case s.size == 0 || !h.started:
		return false
	default:
		return after(h.next-maxRewind, s.seq) || c.closed && after(s.seq, h.next+maxRewind)
	}
}

func (c *connection) add(s *segment) {
	c.lastSeen = s.at
	if c.closed {
		return
	}
	sender := c.senderOf(s)
	own := &c.halves[sender]
	peer := &c.halves[1-sender]
	if s.rst && !own.seen && !c.carriedData && c.protocol != nil && c.sideOf(sender) == Server {
		c.link.assembler.holdRefusal(s.from)
	}
	if s.syn && s.hasAck && !own.seen {
		c.link.assembler.excuseRefusal(s.from)
	}
	if s.syn {
		s.seq++
	}
	own.seen = true
	own.start(s.seq)
	if s.hasAck {
		peer.start(s.ack)
		if after(s.ack, peer.acked) {
			peer.acked = s.ack
		}
	}
	switch {
	case s.size == 0 && !s.fin && !s.rst:
	case c.isReady(sender, s):
		c.deliver(sender, s)
	default:
		c.hold(sender, s)
	}
	c.deliverHeld()
	c.watchForHoles(s.at)
}

// deliver passes on what is new in a segment that is ready.
func (c *connection) deliver(sender int, s *segment) {
	h := &c.halves[sender]
	repeated := int(h.next - s.seq)
	isNew := !h.finished && (repeated < s.size || s.fin && repeated == s.size)
	if !isNew && !s.rst {
		return
	}
	if s.at.After(c.clock) {
		c.clock = s.at
	}
	if s.rst {
		c.close(sender, false)
		return
	}
	h.next = s.seq + uint32(s.size)
	if repeated < len(s.payload) {
		c.deliverBytes(sender, s.payload[repeated:])
	}
	cut := s.size - max(repeated, len(s.payload))
	if cut > 0 && c.protocol != nil {
		c.link.cutShort = true
		c.protocol.hole(c.sideOf(sender), cut, c.clock)
	}
	if s.fin {
		h.next++
		h.finished = true
		c.finish(sender)
	}
}

func (c *connection) deliverBytes(sender int, data []byte) {
	c.carriedData = true
	if c.protocol == nil {
		if !startsConversation(data) {
			c.link.miss(JoinedLate)
			return
		}
		c.setClient(sender, true)
	}
	side := c.sideOf(sender)
	if side == Server {
		c.leftAt = time.Time{}
	}
	c.protocol.data(side, data, c.clock)
}

// finish handles a FIN. A client's ends nothing yet: it may have closed only its own half.
func (c *connection) finish(sender int) {
	switch {
	case c.halves[1-sender].finished:
		c.close(sender, true)
	case c.protocol == nil:
	case c.sideOf(sender) == Client:
		c.leftAt = c.clock
	default:
		c.protocol.end(closedBy(Server, true, c.clock))
	}
}

// close ends the connection, in the name of the side that gave up first.
func (c *connection) close(sender int, orderly bool) {
	switch {
	case !c.leftAt.IsZero():
		c.shut(closedBy(Client, orderly, c.leftAt))
	case c.halves[1-c.client].finished:
		c.shut(closedBy(Server, true, c.clock))
	default:
		c.shut(closedBy(c.sideOf(sender), orderly, c.clock))
	}
}

// abandon ends a connection whose own end was not seen.
func (c *connection) abandon(e ending) {
	c.skipHoles(true)
	switch {
	case c.closed:
	case !c.leftAt.IsZero():
		c.close(c.client, false)
	default:
		c.shut(e)
	}
}

// shut leaves only what is needed to recognise late copies of the connection's packets.
func (c *connection) shut(e ending) {
	if c.protocol != nil {
		c.protocol.end(e)
	}
	c.protocol = ignored{}
	c.closed = true
	for i := range c.halves {
		c.halves[i].held = nil
		c.halves[i].heldSize = 0
	}
}

func (c *connection) patience() time.Duration {
	switch {
	case c.closed:
		return closedPatience
	case !c.carriedData || !c.leftAt.IsZero() || c.halves[0].heldSize+c.halves[1].heldSize > 0:
		return shortPatience
	default:
		return longPatience
	}
}

func (c *connection) memory() int {
	size := connectionSize + c.halves[0].heldSize + c.halves[1].heldSize
	if c.protocol != nil {
		size += c.protocol.memory()
	}
	return size
}
