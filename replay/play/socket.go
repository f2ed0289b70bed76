package play

import (
	"context"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gobwas/ws"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
)

const socketProtocolHeader = "sec-websocket-protocol"

var errNoAnswer = errors.New("tokentape: the recording has no answer to this message")

// A socketSession is one recorded WebSocket on its way to one client.
type socketSession struct {
	ctx   context.Context
	conn  net.Conn
	clock clock
	// sent follows our own bytes, since a frame of ours may go only between the recorded ones.
	sent      *framing.SocketReader
	sentClose bool

	client *socketClient
	// cues are the recorded client's messages that this one has yet to send.
	cues []cue
}

func (p *Player) playSocket(w http.ResponseWriter, r *http.Request, call Call, reply Reply) {
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") || r.ProtoMajor != 1 {
		http.Error(w, "tokentape: the recording is a WebSocket; connect with a WebSocket client", http.StatusUpgradeRequired)
		return
	}
	// The recorded compression suits only a client that offers what the recorded one did.
	x := reply.Exchange
	offer := r.Header.Get(framing.SocketExtensionsHeader)
	if x.Response.Headers.Get(framing.SocketExtensionsHeader) != "" && offer != x.Request.Headers.Get(framing.SocketExtensionsHeader) {
		x, _ = framing.PlainSocket(x)
		reply.Exchange = x
	}
	s := &socketSession{ctx: r.Context(), clock: clock{origin: call.Arrived, player: p}, sent: framing.NewSocketReader(x.Response.Headers), cues: cuesOf(x)}
	if s.clock.wait(s.ctx, x.Response.Offset, 0) != nil {
		return
	}
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	defer conn.Close()
	s.conn = conn
	if _, err := conn.Write(socketHandshake(r, x)); err != nil {
		return
	}
	s.client = listenToSocket(buffered.Reader, x.Response.Headers)
	defer s.client.stop()
	_ = s.play(reply) // whatever stopped it, there is nobody to tell
	if s.client.hasLeft() {
		s.sendClose(ws.StatusNormalClosure, "")
	}
}

func socketHandshake(r *http.Request, x *tape.Exchange) []byte {
	header := http.Header{}
	addRecordedHeaders(header, x)
	header.Del("Content-Length")
	const guid = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11" // of RFC 6455
	accept := sha1.Sum([]byte(r.Header.Get("Sec-WebSocket-Key") + guid))
	header.Set("Sec-WebSocket-Accept", base64.StdEncoding.EncodeToString(accept[:]))
	header.Set("Connection", "Upgrade")
	header.Set("Upgrade", "websocket")
	header.Del(socketProtocolHeader)
	if protocol := chooseProtocol(r.Header.Values(socketProtocolHeader), x.Response.Headers.Get(socketProtocolHeader)); protocol != "" {
		header.Set(socketProtocolHeader, protocol)
	}
	var text strings.Builder
	text.WriteString("HTTP/1.1 101 Switching Protocols\r\n")
	_ = header.Write(&text) // a builder takes anything
	return []byte(text.String() + "\r\n")
}

// chooseProtocol returns the recorded subprotocol if it is offered, and else the first, since browsers insist on one.
func chooseProtocol(offers []string, recorded string) string {
	offered := strings.Fields(strings.ReplaceAll(strings.Join(offers, " "), ",", " "))
	switch {
	case slices.Contains(offered, recorded):
		return recorded
	case len(offered) > 0:
		return offered[0]
	default:
		return ""
	}
}

func (s *socketSession) play(reply Reply) error {
	for c := range reply.chunks() {
		if err := s.awaitCues(c.Offset); err != nil {
			return err
		}
		if err := s.awaitTime(c.Offset); err != nil {
			return err
		}
		if err := s.write(c.Data); err != nil {
			return err
		}
	}
	return s.end(reply.Exchange)
}

func (s *socketSession) write(data []byte) error {
	s.sent.Write(data)
	for m := s.sent.Next(); m != nil; m = s.sent.Next() {
		s.sentClose = s.sentClose || m.Opcode == ws.OpClose
	}
	_, err := s.conn.Write(data)
	s.clock.wrote = time.Now()
	return err
}

func (s *socketSession) isBetweenMessages() bool {
	return !s.sent.Pending() && s.sent.Err() == nil && !s.sentClose
}

func (s *socketSession) sendClose(code ws.StatusCode, reason string) {
	if s.isBetweenMessages() {
		_ = s.write(framing.EncodeFrame(ws.Header{Fin: true, OpCode: ws.OpClose}, ws.NewCloseFrameBody(code, reason)))
	}
}

// awaitTime waits until a chunk is due. Without recorded waits, it keeps chunks apart by the player's gap.
func (s *socketSession) awaitTime(offset tape.Offset) error {
	s.clock.due = s.clock.origin.Add(s.clock.scaled(offset))
	deadline := s.clock.due
	if apart := s.clock.wrote.Add(s.clock.player.Gap); (s.clock.player.Speed == 0 || s.sent.Pending()) && apart.After(deadline) {
		deadline = apart
	}
	return s.listen(deadline, func() bool { return false })
}

// end does as the recorded server did: it waits for the client's close, drops the connection, or stays.
func (s *socketSession) end(x *tape.Exchange) error {
	wasDropped := x.End.Outcome == tape.UpstreamError || x.End.Outcome == tape.Complete && x.Request.Fidelity != tape.Rebuilt
	if s.sentClose {
		return s.listen(time.Now().Add(hangUpWait), s.client.hasLeft)
	}
	if err := s.awaitCues(tape.At(forever)); err != nil {
		return err
	}
	if wasDropped {
		return s.awaitTime(x.End.Offset)
	}
	return s.awaitClose()
}

// awaitClose refuses a client that asks for more than the recorded one did, which would otherwise wait for ever.
func (s *socketSession) awaitClose() error {
	if err := s.listen(time.Time{}, func() bool { return s.client.hasLeft() || len(s.client.requests) > 0 }); err != nil {
		return err
	}
	if s.client.hasLeft() {
		return nil
	}
	s.sendClose(ws.StatusPolicyViolation, errNoAnswer.Error())
	_ = s.listen(time.Now().Add(hangUpWait), s.client.hasLeft)
	return errNoAnswer
}
