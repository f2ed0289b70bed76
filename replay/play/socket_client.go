package play

import (
	"bytes"
	"errors"
	"io"
	"math"
	"time"

	"github.com/gobwas/ws"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/jsonview"
	"github.com/tokentape/tokentape/formats/tape"
)

// mediaPatience is how late sound or images may be before the answer goes on without
// them. No two runs of a microphone give the same number of messages.
const mediaPatience = time.Second

const forever = time.Duration(math.MaxInt64)

var errClientClosed = errors.New("the client closed the socket")

// A cue is a client's message, by what it means for the replay. Messages are counted, and not compared.
type cue struct {
	kind cueKind
	// recorded is set for one on the tape, and arrived for one that is live.
	recorded tape.Offset
	arrived  time.Time
	ping     []byte
}

type cueKind uint8

const (
	requestCue cueKind = iota
	mediaCue
	closeCue
	pingCue
	pongCue
)

func cueKindOf(m *framing.SocketMessage, doc *jsonview.Doc) cueKind {
	switch {
	case m.Opcode == ws.OpClose:
		return closeCue
	case m.Opcode == ws.OpPing:
		return pingCue
	case m.Opcode == ws.OpPong:
		return pongCue
	case doc.Parse(m.Data) != nil && m.Opcode == ws.OpBinary || dialect.IsOnlyMedia(doc.Root()):
		return mediaCue
	default:
		return requestCue
	}
}

func cuesOf(x *tape.Exchange) (cues []cue) {
	var doc jsonview.Doc
	for m := range framing.OpenSocket(x).Messages() {
		if !m.FromClient {
			continue
		}
		if kind := cueKindOf(m.SocketMessage, &doc); kind != pingCue && kind != pongCue {
			cues = append(cues, cue{kind: kind, recorded: m.At})
		}
	}
	return cues
}

// A socketClient is what a live client has sent, and the replay has not yet answered.
type socketClient struct {
	incoming chan cue
	stopped  chan struct{}

	requests []time.Time
	media    int
	ping     *cue
	isClosed bool
}

// listenToSocket reads in the background until the connection is closed.
func listenToSocket(conn io.Reader, handshake tape.Headers) *socketClient {
	c := &socketClient{incoming: make(chan cue, 64), stopped: make(chan struct{})}
	go func() {
		defer close(c.incoming)
		var doc jsonview.Doc
		reader := framing.NewSocketReader(handshake)
		buffer := make([]byte, 32<<10)
		for reader.Err() == nil {
			n, err := conn.Read(buffer)
			reader.Write(buffer[:n])
			for m := reader.Next(); m != nil; m = reader.Next() {
				c.pass(m, cueKindOf(m, &doc))
			}
			if err != nil {
				return
			}
		}
	}()
	return c
}

func (c *socketClient) pass(m *framing.SocketMessage, kind cueKind) {
	live := cue{kind: kind, arrived: time.Now()}
	if kind == pingCue {
		live.ping = bytes.Clone(m.Data)
	}
	select {
	case c.incoming <- live:
	case <-c.stopped:
	}
}

func (c *socketClient) stop() { close(c.stopped) }

func (c *socketClient) hasLeft() bool { return c.isClosed }

func (c *socketClient) note(live cue) {
	switch live.kind {
	case requestCue:
		c.requests = append(c.requests, live.arrived)
	case mediaCue:
		c.media++
	case closeCue:
		c.isClosed = true
	case pingCue:
		c.ping = &live
	case pongCue:
	}
}

// listen takes in the client's messages until enough holds or the deadline, if it is not
// zero, has passed. It fails if the client leaves while something else is awaited.
func (s *socketSession) listen(deadline time.Time, enough func() bool) error {
	var expired <-chan time.Time
	if !deadline.IsZero() {
		timer := time.NewTimer(time.Until(deadline))
		defer timer.Stop()
		expired = timer.C
	}
	for !enough() {
		if s.client.isClosed && len(s.cues) > 0 { // sooner than the recorded one
			return errClientClosed
		}
		s.answerPing()
		select {
		case live, isOpen := <-s.client.incoming:
			if !isOpen {
				return io.EOF
			}
			s.client.note(live)
		case <-expired:
			return nil
		case <-s.ctx.Done():
			return s.ctx.Err()
		}
	}
	return nil
}

func (s *socketSession) answerPing() {
	if ping := s.client.ping; ping != nil && s.isBetweenMessages() {
		s.client.ping = nil
		_ = s.write(framing.EncodeFrame(ws.Header{Fin: true, OpCode: ws.OpPong}, ping.ping)) // the next write fails too
	}
}

// awaitCues waits for the messages that the recorded client had sent by offset.
func (s *socketSession) awaitCues(offset tape.Offset) error {
	for len(s.cues) > 0 && s.cues[0].recorded.Duration <= offset.Duration {
		if err := s.awaitCue(s.cues[0]); err != nil {
			return err
		}
		s.cues = s.cues[1:]
	}
	return nil
}

func (s *socketSession) awaitCue(want cue) error {
	client := s.client
	switch want.kind {
	case mediaCue:
		deadline := s.clock.origin.Add(s.clock.scaled(want.recorded) + mediaPatience)
		err := s.listen(deadline, func() bool { return client.media > 0 || len(client.requests) > 0 })
		client.media = max(client.media-1, 0)
		return err
	case closeCue:
		if s.sentClose {
			return nil
		}
		err := s.awaitClose()
		s.clock.follow(want.recorded, time.Now())
		return err
	default:
		if err := s.listen(time.Time{}, func() bool { return len(client.requests) > 0 }); err != nil {
			return err
		}
		s.clock.follow(want.recorded, client.requests[0])
		client.requests = client.requests[1:]
		return nil
	}
}
