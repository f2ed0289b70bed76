package stream

import (
	"bytes"
	"cmp"
	"net/http"
	"strings"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/jsonview"
	"github.com/tokentape/tokentape/formats/tape"
)

// maxProbes is how many events may fail to tell the dialect before the URL decides.
const maxProbes = 64

// recognise sets the framing and the dialect, by the bytes if they tell.
func (r *Reader) recognise(s *Stream) {
	x := s.Exchange
	if isGRPC(x.Response.Headers) || len(s.Chunks) == 0 && isGRPC(x.Request.Headers) {
		s.Framing = framing.GRPC
	}
	ofEvents, first := r.probe(s)
	if s.Framing == framing.Undecided {
		s.Framing = r.splitter.Kind()
	}
	if framing.NamesSocket(x.Request.Headers) && x.Request.Method == http.MethodGet && !isSuccess(x.Response.Status) {
		s.Dialect = dialect.OfSocketRequest(&s.Request) // the handshake failed
		return
	}
	if !s.mayBeGeneration(ofEvents, first) {
		s.Dialect = dialect.Unknown
		return
	}
	s.Dialect = cmp.Or(r.Dialect, dialect.OfFraming(s.Framing, &s.Request), ofEvents)
	if s.Dialect == nil {
		s.Dialect = dialect.OfRequest(&s.Request, first)
	}
	s.Streamed = s.looksStreamed(first)
	if s.Framing == framing.JSON && s.Dialect.IsOther(first) {
		s.Dialect = dialect.Unknown
		s.Streamed = false
	} else if s.Framing == framing.JSON && x.Request.Method == http.MethodGet {
		s.Background = true
		s.Head, s.End = tape.Offset{}, tape.Offset{}
	}
}

// mayBeGeneration rules out upgrades, and methods other than POST unless they fetch a generation that no other exchange shows.
func (s *Stream) mayBeGeneration(ofEvents *dialect.Dialect, first jsonview.Value) bool {
	if s.Exchange.Response.Status == http.StatusSwitchingProtocols {
		return false
	}
	switch s.Exchange.Request.Method {
	case "", http.MethodPost:
		return true
	case http.MethodGet:
		return ofEvents != nil && (s.Framing == framing.SSE || ofEvents.IsBackgroundResult(first))
	default:
		return ofEvents != nil
	}
}

func (s *Stream) looksStreamed(first jsonview.Value) bool {
	switch {
	case s.Framing == framing.SSE || s.Framing == framing.EventStream:
		return true
	case s.Framing == framing.JSONArray && s.Request.StreamsByPath():
		return true
	case s.Framing == framing.Undecided && s.askedForStream(): // no body came
		return true
	default:
		return s.Dialect.IsFragment(first) || strings.Contains(s.Exchange.Response.Headers.Get("content-type"), "ndjson")
	}
}

func isSuccess(status int) bool {
	return status >= http.StatusOK && status < http.StatusMultipleChoices
}

func isGRPC(headers tape.Headers) bool {
	return strings.HasPrefix(headers.Get("content-type"), "application/grpc")
}

// probe looks at the first events. It returns the dialect that one of them
// shows, with that event; or else a guess or nil, with the last event that it parsed.
func (r *Reader) probe(s *Stream) (*dialect.Dialect, jsonview.Value) {
	r.splitter.Reset(s.Framing)
	r.scratch.Clear()
	probes := 0
	var guess *dialect.Dialect // from events that are not JSON, where no URL can tell
	for i := 0; i <= len(s.Chunks) && probes < maxProbes; i++ {
		if i < len(s.Chunks) {
			r.splitter.Write(s.Chunks[i].Data)
		} else {
			r.splitter.Close()
		}
		for e := r.splitter.Next(); e != nil && probes < maxProbes; e = r.splitter.Next() {
			data := e.Data
			if e.Multiline && r.scratch.Parse(data) != nil {
				data, _, _ = bytes.Cut(data, []byte("\n"))
			}
			if e.Comment || dialect.IsDone(e) {
				continue
			}
			probes++
			if r.scratch.Parse(data) != nil {
				if guess == nil && r.splitter.Kind() == framing.SSE && s.Exchange.Target() == "" {
					guess = dialect.OfMalformed(data)
				}
				continue
			}
			if found := dialect.OfEvent(r.scratch.Root()); found != nil {
				return found, r.scratch.Root()
			}
		}
	}
	return guess, r.scratch.Root()
}

func (s *Stream) askedForStream() bool {
	headers := s.Exchange.Request.Headers
	byHeader := headers.Get("accept") == "text/event-stream" || headers.Get("x-dashscope-sse") == "enable"
	return s.Dialect.IsKnown() && (byHeader || s.Request.WantsStream(s.Dialect))
}
