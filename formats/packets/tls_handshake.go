package packets

import (
	"slices"
	"time"

	"golang.org/x/crypto/cryptobyte"
)

const (
	messageHeaderSize = 4
	versionSize       = 2
	// maxMessage is far above the size of a chain of certificates.
	maxMessage = 256 << 10

	clientHello = 1
	serverHello = 2
	keyUpdate   = 24
)

// handleHandshake takes the content of a record, in which messages begin and end anywhere.
func (t *tlsSession) handleHandshake(from Side, content []byte, at time.Time) {
	d := &t.directions[from]
	d.messages = append(d.messages, content...)
	for !t.abandoned {
		rest := cryptobyte.String(d.messages)
		var kind uint8
		var body cryptobyte.String
		if !rest.ReadUint8(&kind) || !rest.ReadUint24LengthPrefixed(&body) {
			break
		}
		d.messages = rest
		t.handleMessage(from, kind, body, at)
	}
	if len(d.messages) == 0 {
		d.messages = nil
	} else if len(d.messages) > maxMessage {
		t.rejectRecord(at)
	}
}

func (t *tlsSession) handleMessage(from Side, kind uint8, body cryptobyte.String, at time.Time) {
	d := &t.directions[from]
	switch {
	case kind == keyUpdate && d.opened && t.suite.isTLS13:
		d.key = d.key.updated()
	case d.key != nil:
	case kind == clientHello && from == Client:
		if !body.Skip(versionSize) || !body.CopyBytes(t.randoms[Client][:]) {
			t.rejectRecord(at)
		}
	case kind == serverHello && from == Server:
		t.handleServerHello(body, at)
	}
}

// handleServerHello also takes a HelloRetryRequest, which has the same form and names the same suite.
func (t *tlsSession) handleServerHello(body cryptobyte.String, at time.Time) {
	var session cryptobyte.String
	var id uint16
	if !body.Skip(versionSize) || !body.CopyBytes(t.randoms[Server][:]) || !body.ReadUint8LengthPrefixed(&session) || !body.ReadUint16(&id) {
		t.rejectRecord(at)
		return
	}
	t.suite, t.hasSuite = suiteOf(id)
	if !t.hasSuite {
		t.fail(UnsupportedTLS, at)
	}
}

// findKeys sets the keys of both directions, given the first record that is encrypted.
func (t *tlsSession) findKeys(from Side, record []byte) bool {
	known := t.link.assembler.options.Keys
	secrets := known.find(t.randoms[Client])
	var keys [2]*recordKey
	switch {
	case t.suite.isTLS13 && secrets.traffic[Client] != nil && secrets.traffic[Server] != nil:
		keys = [2]*recordKey{t.suite.key13(secrets.traffic[Client]), t.suite.key13(secrets.traffic[Server])}
	case t.suite.isTLS13:
		return false
	default:
		master := secrets.master
		if master == nil && from == Server { // only in a resumed session is the server the first to encrypt
			master = t.findResumed(known, record)
		}
		if master == nil {
			return false
		}
		known.noteResumable(master)
		keys = t.suite.keys12(master, t.randoms)
	}
	for side, key := range keys {
		t.directions[side].key = key
	}
	return true
}

// findResumed returns the master secret that opens the server's first record. Go logs none for a resumed TLS 1.2 session.
func (t *tlsSession) findResumed(known *Keys, record []byte) []byte {
	recent := known.resumable[max(0, len(known.resumable)-maxResumable):]
	for _, master := range slices.Backward(recent) {
		_, _, fits := t.suite.keys12(master, t.randoms)[Server].open(nil, record)
		if fits {
			return master
		}
	}
	return nil
}
