package stream

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gobwas/ws"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
)

// A socketEnding is how a WebSocket ended. The tape's outcome is "complete" even
// if the server just dropped the connection: only the frames tell who left.
type socketEnding struct {
	socket *framing.Socket
	// first is the first close frame, if there was one.
	first *closeFrame
	// lastAt is the time of the last message that could be read.
	lastAt tape.Offset
}

type closeFrame struct {
	fromClient bool
	at         tape.Offset
	code       ws.StatusCode
	reason     string
}

func (e *socketEnding) note(m framing.RecordedMessage) {
	e.lastAt = m.At
	if m.Opcode == ws.OpClose && e.first == nil {
		code, reason := ws.ParseCloseFrameData(m.Data)
		e.first = &closeFrame{m.FromClient, m.At, code, strings.ToValidUTF8(reason, "\ufffd")}
	}
}

// isError reports whether the server closed with a code that tells of a failure.
func (f *closeFrame) isError() bool {
	return f != nil && !f.fromClient && f.code > ws.StatusGoingAway && f.code != ws.StatusNoStatusRcvd
}

func (f *closeFrame) String() string {
	text := "the server closed the socket"
	if f.code != 0 {
		text += fmt.Sprint(" with code ", f.code)
	}
	if f.reason != "" {
		text += ": " + f.reason
	}
	return text
}

// loss says why some of the socket is unread through no fault of the server, or returns "".
func (e *socketEnding) loss(x *tape.Exchange) string {
	switch err := e.socket.Err(); {
	case len(x.Losses) > 0:
		return "not recorded in full: " + x.Losses[0].Error
	case x.FirstSeq > 0:
		return "not recorded in full: the earlier parts of the socket are missing"
	case errors.Is(err, framing.ErrLimit) || err != nil && e.socket.ServerErr() == nil:
		return "not analysed in full: " + err.Error()
	default:
		return ""
	}
}

// unseenGeneration returns one that stands for trouble which no other would show, or nil:
// a session that was refused before anything was asked, or a rest that cannot be read.
func (e *socketEnding) unseenGeneration(session *Stream, seen []*dialect.Generation, refusal *dialect.Message) *dialect.Generation {
	if !session.Dialect.IsKnown() || slices.ContainsFunc(seen, isUnended) {
		return nil
	}
	g := &dialect.Generation{Turn: &dialect.Turn{}}
	clientLeft := e.first != nil && e.first.fromClient
	switch {
	case e.loss(session.Exchange) != "" || e.socket.Err() != nil:
		g.Start = e.lastAt.Duration
		g.Turn.StartUnknown = true
	case len(seen) > 0:
		return nil
	case refusal != nil && !clientLeft && !session.Exchange.Open:
		g.Replies = []dialect.Message{*refusal}
	case !e.first.isError():
		return nil
	}
	return g
}

func isUnended(g *dialect.Generation) bool { return !g.Ended && !g.Turn.Abandoned }

// judge sets a generation's result and its end.
func (e *socketEnding) judge(s *Stream, g *dialect.Generation) {
	end := g.Turn.EndedAt
	switch {
	case s.limit != nil:
		s.Lossy = true
		s.Result, s.Error = Interrupted, s.responseLoss()
	case s.Has(Failure):
		s.Result, s.Error = Failed, s.Marks[Failure].Detail
	case g.Turn.Cancelled != "":
		s.Result, s.Error = Cancelled, g.Turn.Cancelled
	case g.Ended:
		s.Whole = true
		s.Result = OK
	case g.Turn.Abandoned:
		s.truncate("the server begins the next response before this one has ended")
	default:
		e.judgeUnended(s)
		end = s.Exchange.End.Offset
		if e.first != nil {
			end = e.first.at
		}
	}
	if end.Known && s.Timed {
		s.End = tape.At(max(end.Duration-s.Origin, 0))
	}
}

// judgeUnended is for a generation that was under way when the socket or its recording ended.
func (e *socketEnding) judgeUnended(s *Stream) {
	x := s.Exchange
	switch loss := e.loss(x); {
	case loss != "":
		s.Lossy = true
		s.Result, s.Error = Interrupted, loss
	case e.socket.ServerErr() != nil:
		s.mark(Malformed, len(s.Events)-1, e.socket.ServerErr().Error())
		s.Result, s.Error = Failed, e.socket.ServerErr().Error()
	case e.first.isError():
		s.mark(Failure, len(s.Events)-1, e.first.String())
		s.Result, s.Error = Failed, e.first.String()
	case e.first != nil && !e.first.fromClient:
		s.truncate("before the answer's end, " + e.first.String())
	case e.first != nil || x.End.Outcome == tape.ClientClosed:
		s.Result, s.Error = Cancelled, "the client left before the end"
	case x.Open:
		s.Result = Open
	case x.End.Outcome == tape.UpstreamError:
		s.truncate("the connection to the server failed: " + cmp.Or(x.End.Error, "no cause was recorded"))
	case x.End.Outcome != tape.Complete || x.Request.Fidelity == tape.Rebuilt: // a browser saves no close frames
		s.Result, s.Error = Interrupted, cmp.Or(x.End.Error, "the recording stops before the end")
	case e.socket.ServerPending():
		s.truncate("the connection ends in the middle of a message")
	default:
		s.truncate("the connection ends before the answer does, with no close frame")
	}
}

func (s *Stream) truncate(how string) {
	s.Whole = true
	s.Truncated = how
	s.Result, s.Error = Failed, how
}
