package packets

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

const (
	recordHeaderSize = 5
	// maxRecord is the longest that TLS allows a record's payload to be.
	maxRecord = 1<<14 + 2048
	// sessionSize is roughly the memory of a session's keys.
	sessionSize = 4 << 10
	// maxHandshakeRecords is more than a TLS 1.3 handshake has in one direction.
	maxHandshakeRecords = 32

	recordChangeCipher = 20
	recordAlert        = 21
	recordHandshake    = 22
	recordApplication  = 23

	alertCloseNotify  = 0
	alertUserCanceled = 90
	alertLevelWarning = 1
)

var errUndecryptable = errors.New("the rest of the connection could not be decrypted")

// A tlsSession decrypts a connection for the protocol inside it.
type tlsSession struct {
	link  *link
	inner protocol
	// abandoned means that no more of the connection can be read.
	abandoned  bool
	directions [2]tlsDirection
	plain      []byte

	randoms [2][randomSize]byte
	// suite is known once the server's hello has been seen.
	suite        suite
	hasSuite     bool
	hasEarlyData bool
	// farewell is how the server's alert ends the exchanges that are open when the connection ends.
	farewell *ending
}

type tlsDirection struct {
	// record and messages are the incomplete record and handshake message.
	record, messages []byte
	// encrypting means that a TLS 1.2 side has switched to its key.
	encrypting bool
	key        *recordKey
	// opened means that the key has opened a record. Before that, skipped counts those that it did not.
	opened  bool
	skipped int
}

func newTLS(link *link) *tlsSession {
	link.secure = true
	return &tlsSession{link: link, inner: &sniffer{link: link}}
}

func (t *tlsSession) data(from Side, data []byte, at time.Time) {
	d := &t.directions[from]
	for len(data) > 0 && !t.abandoned {
		size := min(recordSize(d.record)-len(d.record), len(data))
		d.record = append(d.record, data[:size]...)
		data = data[size:]
		switch {
		case len(d.record) < recordHeaderSize:
		case d.record[1] != 3 || recordSize(d.record) > recordHeaderSize+maxRecord:
			t.rejectRecord(at)
		case len(d.record) == recordSize(d.record):
			record := d.record
			d.record = d.record[:0]
			t.handleRecord(from, record, at)
		}
	}
}

func (t *tlsSession) rejectRecord(at time.Time) {
	if t.hasSuite {
		t.link.miss(UnsupportedTLS) // before the hellos, it only looked like TLS
	}
	t.abandon(interruption(errUndecryptable, at))
}

// recordSize returns how many bytes the record that starts so is known to have.
func recordSize(start []byte) int {
	if len(start) < recordHeaderSize {
		return recordHeaderSize
	}
	return recordHeaderSize + int(binary.BigEndian.Uint16(start[3:]))
}

func (t *tlsSession) handleRecord(from Side, record []byte, at time.Time) {
	d := &t.directions[from]
	kind := record[0]
	content := record[recordHeaderSize:]
	switch {
	case kind == recordChangeCipher && !d.encrypting:
		d.encrypting = t.hasSuite && !t.suite.isTLS13
		return
	case kind == recordApplication && !t.hasSuite:
		t.noteEarlyData()
		return
	case kind == recordApplication || d.encrypting:
		var ok bool
		kind, content, ok = t.decrypt(from, record, at)
		if !ok {
			return
		}
	}
	switch kind {
	case recordApplication:
		if len(content) > 0 {
			t.inner.data(from, content, at)
		}
	case recordHandshake:
		t.handleHandshake(from, content, at)
	case recordAlert:
		t.handleAlert(from, content, at)
	}
}

// noteEarlyData allows for a request that was sent with the hello, and cannot be read.
func (t *tlsSession) noteEarlyData() {
	if !t.hasEarlyData {
		t.hasEarlyData = true
		t.link.miss(UnsupportedTLS)
		t.inner = &sniffer{link: t.link, midway: true}
	}
}

func (t *tlsSession) decrypt(from Side, record []byte, at time.Time) (kind byte, content []byte, ok bool) {
	d := &t.directions[from]
	if d.key == nil && !t.findKeys(from, record) {
		t.fail(NoKeys, at)
		return 0, nil, false
	}
	if cap(t.plain) < len(record) {
		t.plain = make([]byte, len(record))
	}
	kind, content, ok = d.key.open(t.plain, record)
	switch {
	case ok:
		d.opened = true
	case d.opened:
		t.fail(UnsupportedTLS, at)
	case t.suite.isTLS13 && d.skipped < maxHandshakeRecords:
		d.skipped++ // the handshake has keys of its own, and nothing in it is needed
	default:
		t.fail(NoKeys, at)
	}
	return kind, content, ok
}

func (t *tlsSession) handleAlert(from Side, alert []byte, at time.Time) {
	if len(alert) != 2 {
		return
	}
	orderly := alert[1] == alertCloseNotify || alert[1] == alertUserCanceled
	switch {
	case !orderly && alert[0] == alertLevelWarning:
	case from == Server:
		t.farewell = new(closedBy(Server, orderly, at))
	default:
		t.end(closedBy(Client, orderly, at))
	}
}

func (t *tlsSession) end(e ending) {
	client := &t.directions[Client]
	server := &t.directions[Server]
	// A client that only finishes or refuses the handshake sends fewer records than this.
	if !client.opened && client.skipped > 1 && !server.opened {
		t.link.miss(NoKeys)
	}
	if t.farewell != nil {
		if e.outcome != tape.Interrupted {
			t.farewell.at = e.at
		}
		e = *t.farewell
	}
	t.inner.end(e)
}

// hole ends the decrypting, since the number of records in it is unknown.
func (t *tlsSession) hole(_ Side, size int, at time.Time) {
	if !t.abandoned {
		t.link.missBytes(size)
		t.abandon(interruption(errHole, at))
	}
}

func (t *tlsSession) fail(gap Gap, at time.Time) {
	t.link.miss(gap)
	t.abandon(interruption(errUndecryptable, at))
}

func (t *tlsSession) abandon(e ending) {
	t.inner.end(e)
	*t = tlsSession{link: t.link, inner: ignored{}, abandoned: true}
}

func (t *tlsSession) memory() int {
	if t.abandoned {
		return 0
	}
	size := sessionSize + cap(t.plain) + t.inner.memory()
	for i := range t.directions {
		size += cap(t.directions[i].record) + cap(t.directions[i].messages)
	}
	return size
}
