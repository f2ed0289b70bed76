package packets

import (
	"bytes"
	"time"
)

// maxAwaitingKeys is how much of a connection is held while its keys are awaited.
const maxAwaitingKeys = 4 << 20

// A keyWait holds a TLS connection's bytes back until its keys are known. In a
// live capture, a client may write them to its key log after the packets that they open.
type keyWait struct {
	session *tlsSession
	// start is the first bytes of the client's hello, up to the end of its random.
	start []byte
	since time.Time
	// backlog are the calls that are still to be passed on.
	backlog  []func()
	size     int
	released bool
}

func waitForKeys(session *tlsSession) protocol {
	a := session.link.assembler
	if a.options.KeyPatience == 0 {
		return session
	}
	w := &keyWait{session: session, since: a.now}
	a.awaitingKeys = append(a.awaitingKeys, w)
	return w
}

// helloRandomAt is where the random lies in a connection's first record.
const helloRandomAt = recordHeaderSize + messageHeaderSize + versionSize

// retry reports whether the wait is over.
func (w *keyWait) retry(now time.Time) bool {
	options := &w.session.link.assembler.options
	hasKeys := len(w.start) == helloRandomAt+randomSize && options.Keys.find([randomSize]byte(w.start[helloRandomAt:])).isComplete()
	if hasKeys || now.Sub(w.since).Abs() > options.KeyPatience {
		w.release()
	}
	return w.released
}

func (w *keyWait) release() {
	w.released = true
	for _, call := range w.backlog {
		call()
	}
	w.session.link.assembler.backlogSize -= w.size
	w.backlog = nil
	w.size = 0
}

func (w *keyWait) postpone(size int, call func()) {
	if w.released {
		call()
		return
	}
	a := w.session.link.assembler
	w.backlog = append(w.backlog, call)
	w.size += heldOverhead + size
	a.backlogSize += heldOverhead + size
	if w.size > maxAwaitingKeys || a.backlogSize > maxMemory/4 {
		w.release()
	}
}

func (w *keyWait) data(from Side, data []byte, at time.Time) {
	if w.released {
		w.session.data(from, data, at)
		return
	}
	if from == Client {
		wanted := helloRandomAt + randomSize - len(w.start)
		w.start = append(w.start, data[:min(wanted, len(data))]...)
	}
	kept := bytes.Clone(data)
	w.postpone(len(kept), func() { w.session.data(from, kept, at) })
}

func (w *keyWait) hole(from Side, size int, at time.Time) {
	w.postpone(0, func() { w.session.hole(from, size, at) })
}

func (w *keyWait) end(e ending) {
	w.postpone(0, func() { w.session.end(e) })
}

// memory leaves out the backlog, which can outlast its connection and so is counted apart.
func (w *keyWait) memory() int { return w.session.memory() }
