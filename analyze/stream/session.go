package stream

import (
	"iter"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
)

// readSession decodes an exchange that may carry several generations. The
// dialect says which messages belong to which.
func (r *Reader) readSession(session *Stream) []*Stream {
	// gRPC's is the only framing of sessions. A body that was saved without its headers does not show it.
	session.Framing = framing.GRPC
	generations := session.Dialect.Split(dialect.Session{
		Exchange:   session.Exchange,
		Request:    &session.Request,
		FromClient: clientMessages(session),
		FromServer: r.serverMessages(session),
	})
	session.chunkEnds = endsOf(session.Chunks) // shared, since there may be as many generations as chunks
	streams := make([]*Stream, len(generations))
	for i, g := range generations {
		s := r.readGeneration(session, g)
		if g.Streamed {
			s.Inference = new(i)
		}
		s.takeSessionTimes(session, i == 0, len(generations) == 1)
		s.conclude()
		lacksLastReply := len(g.Replies) == 0 || g.AwaitsEnd && g.Streamed && !s.endedAlone
		if s.Result == OK && s.Input != nil && lacksLastReply {
			s.Truncated = "the call ends before the inference's last response"
			s.Result, s.Error = Failed, s.Truncated
		}
		streams[i] = s
	}
	return streams
}

func clientMessages(session *Stream) iter.Seq[dialect.Message] {
	x := session.Exchange
	chunks := append([]tape.Chunk{{Offset: tape.At(0), Data: x.Request.Data}}, x.RequestChunks...)
	return func(yield func(dialect.Message) bool) {
		var splitter framing.Splitter
		splitter.Reset(session.Framing)
		for i, chunk := range chunks {
			splitter.Write(chunk.Data)
			for e := splitter.Next(); e != nil; e = splitter.Next() {
				if !yield(dialect.Message{Event: *e, Chunk: i, At: chunk.Offset}) {
					return
				}
			}
		}
	}
}

func (r *Reader) serverMessages(session *Stream) iter.Seq[dialect.Message] {
	return func(yield func(dialect.Message) bool) {
		wanted := true
		r.split(session, func(e *framing.Event, chunk int) {
			wanted = wanted && yield(dialect.Message{Event: *e, Chunk: chunk, At: session.Chunks[chunk].Offset})
		})
	}
}

func (r *Reader) readGeneration(session *Stream, g *dialect.Generation) *Stream {
	s := &Stream{
		Exchange: session.Exchange, Dialect: session.Dialect, Request: session.Request,
		Framing: session.Framing, Timed: session.Timed, Chunks: session.Chunks,
		Input: g.Input, Model: g.Model, ResponseID: g.ID, Streamed: g.Streamed, Origin: g.Start,
		Terminator: NoEvent,
		assembly:   assembly{limit: session.limit, chunkEnds: session.chunkEnds},
	}
	r.events.Reset(s.Dialect)
	for i := range g.Replies {
		reply := &g.Replies[i]
		event := s.addEvent(reply.Start, reply.End, reply.Chunk)
		if reply.Unfinished {
			s.mark(Unfinished, event, "")
		} else {
			s.apply(event, r.events.ReadMessage(reply), nil)
		}
	}
	s.endedAlone = g.Ended || g.Streamed && s.Finished()
	return s
}

// takeSessionTimes sets Head and End. The response's head belongs to the first
// generation, and the end of the exchange only to one that is alone.
func (s *Stream) takeSessionTimes(session *Stream, isFirst, isAlone bool) {
	if isFirst && session.Head.Known && session.Head.Duration >= s.Origin {
		s.Head = tape.At(session.Head.Duration - s.Origin)
	}
	switch {
	case s.Streamed && s.Timed && len(s.Events) > 0:
		// A client may keep its stream open long after the last answer.
		s.End = tape.At(s.Events[len(s.Events)-1].At)
	case isAlone && session.End.Known:
		s.End = tape.At(session.End.Duration - s.Origin)
	}
}
