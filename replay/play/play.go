// Package play serves recorded responses: it listens, and sends each client its
// chunks at the right times. It is shared between tokentape's folders and is not API.
package play

import (
	"context"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
)

// A Player plays responses.
type Player struct {
	// Speed multiplies the recorded pace; 0 means no recorded waits.
	Speed float64
	// Gap is the pause that keeps two writes from merging into one read.
	Gap time.Duration

	playing atomic.Int32
}

// A Call is a client's request, as far as playing depends on it.
type Call struct {
	// Arrived is when its head arrived.
	Arrived time.Time
	// Inbox has its messages if it is a gRPC call, and is otherwise nil.
	Inbox *Inbox
}

// A Reply is what to send.
type Reply struct {
	Exchange *tape.Exchange
	// Reshaped, if set, is sent in place of the exchange's chunks.
	Reshaped iter.Seq[tape.Chunk]
}

func (r Reply) chunks() iter.Seq[tape.Chunk] {
	if r.Reshaped != nil {
		return r.Reshaped
	}
	return slices.Values(r.Exchange.Chunks)
}

// hangUpWait is how long a client has to leave where the recorded one did.
const hangUpWait = time.Second

// Play sends a reply. Where the recording was cut it panics with
// [http.ErrAbortHandler], which is how a handler cuts a connection.
func (p *Player) Play(w http.ResponseWriter, r *http.Request, call Call, reply Reply) {
	p.playing.Add(1)
	defer p.playing.Add(-1)
	if framing.IsSocket(reply.Exchange) {
		p.playSocket(w, r, call, reply)
		return
	}
	s := &session{ctx: r.Context(), w: w, x: reply.Exchange, clock: clock{origin: call.Arrived, player: p}, inbox: call.Inbox}
	if s.inbox != nil { // gRPC clients reassemble messages, so they never see a boundary
		s.awaited = requestMessages(s.x)
	} else if p.Gap > 0 && (len(s.x.Chunks) > 1 || reply.Reshaped != nil) {
		s.spacer = newSpacer(p, reply)
		s.backlog = backlogOf(r)
	}
	if s.backlog != nil {
		defer s.backlog.close()
	}
	if err := s.send(reply.chunks()); err != nil {
		if s.ctx.Err() == nil && s.inbox != nil {
			FailGRPC(w, s.headSent, err.Error())
			return
		}
		panic(http.ErrAbortHandler)
	}
	s.end()
}

// A session is one reply on its way to one client.
type session struct {
	ctx      context.Context
	w        http.ResponseWriter
	x        *tape.Exchange
	clock    clock
	headSent bool
	// spacer and backlog keep chunks apart. Either may be nil.
	spacer  *spacer
	backlog *backlog

	inbox *Inbox
	// awaited are the recorded request's messages that the client has yet to send.
	awaited []message
}

func (s *session) send(chunks iter.Seq[tape.Chunk]) error {
	x := s.x
	flusher := http.NewResponseController(s.w)
	if x.Response.Status != 0 {
		if err := s.await(x.Response.Offset, 0); err != nil {
			return err
		}
		writeHead(s.w, x)
		s.headSent = true
		// A gRPC error with no body must stay one frame, which a flush would split.
		if len(x.Chunks) > 0 || len(x.End.Trailers) > 0 || x.End.Outcome != tape.Complete {
			_ = flusher.Flush()
		}
	}
	for c := range chunks {
		var before boundary
		if s.spacer != nil {
			before = s.spacer.before(c)
		}
		if err := s.await(c.Offset, before.pause); err != nil {
			return err
		}
		s.awaitRead(before)
		if _, err := s.w.Write(c.Data); err != nil {
			return err
		}
		_ = flusher.Flush()
		s.clock.wrote = time.Now()
	}
	return s.awaitEnd()
}

// await waits until a row that was recorded at offset is due, and at least pause after the last write.
func (s *session) await(offset tape.Offset, pause time.Duration) error {
	if err := s.awaitMessages(offset); err != nil {
		return err
	}
	return s.clock.wait(s.ctx, offset, pause)
}

func (s *session) awaitEnd() error {
	end := s.x.End
	if err := s.awaitMessages(end.Offset); err != nil {
		return err
	}
	// A gRPC server ends a healthy stream because the client closed its side.
	if s.inbox != nil && end.Sent.Known && end.Trailers.Get("grpc-status") == "0" {
		if err := s.inbox.awaitClose(s.ctx); err != nil {
			return err
		}
		s.clock.follow(end.Sent, time.Now())
	}
	return s.clock.wait(s.ctx, end.Offset, 0)
}

func (s *session) end() {
	if s.x.End.Outcome == tape.Complete && s.headSent {
		for _, trailer := range s.x.End.Trailers {
			s.w.Header().Add(http.TrailerPrefix+trailer.Name, trailer.Value)
		}
		return
	}
	if s.x.End.Outcome == tape.ClientClosed {
		_ = Sleep(s.ctx, hangUpWait)
	}
	panic(http.ErrAbortHandler)
}

// ConnectionHeaders describe one connection, so they are not repeated on another.
var ConnectionHeaders = []string{"connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade"}

func writeHead(w http.ResponseWriter, x *tape.Exchange) {
	header := w.Header()
	// A nil value stops net/http from adding its own.
	for _, name := range []string{"Date", "Content-Type", "Content-Length"} {
		header[name] = nil
	}
	addRecordedHeaders(header, x)
	if !lengthHolds(x) {
		header["Content-Length"] = nil
	}
	w.WriteHeader(x.Response.Status)
}

// addRecordedHeaders adds those of a response's headers that can be sent again.
func addRecordedHeaders(header http.Header, x *tape.Exchange) {
	for _, h := range x.Response.Headers {
		if h.Value != tape.Redacted && !slices.Contains(ConnectionHeaders, h.Name) {
			header.Add(h.Name, h.Value)
		}
	}
}

// lengthHolds reports whether the recorded Content-Length is true of the body,
// which an import or an edit may have changed. A cut body is rightly shorter.
func lengthHolds(x *tape.Exchange) bool {
	stated, err := strconv.Atoi(x.Response.Headers.Get("content-length"))
	if err != nil {
		return false
	}
	size := 0
	for _, c := range x.Chunks {
		size += len(c.Data)
	}
	mayBeShorter := x.End.Outcome != tape.Complete || x.Request.Method == http.MethodHead
	return size == stated || size < stated && mayBeShorter
}
