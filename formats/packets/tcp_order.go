package packets

import (
	"bytes"
	"slices"
	"time"
)

const (
	// holePatience allows for a capture that shows an acknowledgement just before its bytes, as a mirror port can.
	holePatience = 10 * time.Millisecond
	// maxHeld is how much of one direction may wait for a retransmission.
	maxHeld = 16 << 20
	// heldOverhead is counted for each segment that waits, which also bounds their number.
	heldOverhead = 1 << 10
)

// isReady reports whether all that came before a segment has been delivered, in both directions.
func (c *connection) isReady(sender int, s *segment) bool {
	own := &c.halves[sender]
	if after(s.seq, own.next) || s.hasAck && after(s.ack, c.halves[1-sender].next) {
		return false
	}
	// What a server sends after the client's FIN counts only if the client takes it.
	clientMayBeGone := c.protocol != nil && c.sideOf(sender) == Server && !c.leftAt.IsZero()
	return !clientMayBeGone || s.size == 0 || after(own.acked, s.seq)
}

func (c *connection) hold(sender int, s *segment) {
	h := &c.halves[sender]
	place := len(h.held)
	for place > 0 && after(h.held[place-1].seq, s.seq) {
		place--
	}
	kept := *s
	kept.payload = bytes.Clone(s.payload)
	h.held = slices.Insert(h.held, place, kept)
	h.heldSize += heldOverhead + len(kept.payload)
	if h.heldSize <= maxHeld {
		return
	}
	c.skipHoles(true)
	if h.heldSize > maxHeld {
		c.abandon(interruption(errHole, s.at))
	}
}

// deliverHeld delivers the segments that have become ready, the earliest first.
func (c *connection) deliverHeld() {
	for {
		sender, found := c.earliestHeld(true)
		if !found {
			return
		}
		h := &c.halves[sender]
		s := h.held[0]
		h.held[0] = segment{}
		h.held = h.held[1:]
		h.heldSize -= heldOverhead + len(s.payload)
		c.deliver(sender, &s)
	}
}

// earliestHeld returns the half whose first waiting segment was captured first.
func (c *connection) earliestHeld(onlyReady bool) (sender int, found bool) {
	for i := range c.halves {
		held := c.halves[i].held
		if len(held) == 0 || onlyReady && !c.isReady(i, &held[0]) {
			continue
		}
		if !found || held[0].at.Before(c.halves[sender].held[0].at) {
			sender = i
			found = true
		}
	}
	return sender, found
}

// hasHole reports whether the peer got bytes that the capture has not seen.
func (h *half) hasHole() bool { return after(h.acked, h.next) && !h.finished }

func (c *connection) hasHole() bool {
	return !c.closed && (c.halves[0].hasHole() || c.halves[1].hasHole())
}

func (c *connection) watchForHoles(now time.Time) {
	if !c.hasHole() || !c.holeSince.IsZero() {
		return
	}
	c.holeSince = now
	a := c.link.assembler
	a.withHoles = append(a.withHoles, c)
}

// settleHoles gives up on bytes that are overdue, and reports whether the connection needs no more watching.
func (c *connection) settleHoles(now time.Time) bool {
	if c.hasHole() && now.Sub(c.holeSince).Abs() < holePatience {
		return false
	}
	c.skipHoles(false)
	c.holeSince = time.Time{}
	return true
}

// skipHoles gives up on the bytes that were acknowledged and not seen, or with
// all, on any that are missing. What waited behind them keeps its own times.
func (c *connection) skipHoles(all bool) {
	for !c.closed {
		sender, until := c.nextHole(all)
		h := &c.halves[sender]
		if len(h.held) > 0 && after(until, h.held[0].seq) {
			until = h.held[0].seq
		}
		if !after(until, h.next) {
			return
		}
		size := int(until - h.next)
		h.next = until
		if c.protocol != nil {
			c.link.oneWay = !h.seen
			c.protocol.hole(c.sideOf(sender), size, c.clock)
		}
		c.deliverHeld()
	}
}

// nextHole returns the half and the end of the hole that the earliest waiting segment is behind.
func (c *connection) nextHole(all bool) (sender int, until uint32) {
	sender, found := c.earliestHeld(false)
	if !found {
		if c.halves[1].hasHole() {
			sender = 1
		}
		return sender, c.halves[sender].acked
	}
	own := &c.halves[sender]
	s := &own.held[0]
	switch {
	case after(s.seq, own.next) && all:
		return sender, s.seq
	case after(s.seq, own.next) || !s.hasAck:
		return sender, own.acked
	default:
		return 1 - sender, s.ack
	}
}
