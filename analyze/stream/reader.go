package stream

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/jsonview"
	"github.com/tokentape/tokentape/formats/kserve"
	"github.com/tokentape/tokentape/formats/tape"
)

// A Reader decodes one exchange after another, reusing its memory. The zero value is ready to use.
type Reader struct {
	// Dialect, if set, is used for every exchange that could be a generation.
	Dialect *dialect.Dialect
	// ParseEvery turns off the shortcut for events that are alike, to test it.
	ParseEvery bool

	splitter framing.Splitter
	events   dialect.Reader
	request  jsonview.Doc
	scratch  jsonview.Doc
	shapes   shapes
	stream   Stream
	streams  []*Stream
}

// Read returns the exchange's generations: one, except on a gRPC stream. They
// are valid until the next call, and for as long as the exchange is.
func (r *Reader) Read(x *tape.Exchange) []*Stream {
	s := &r.stream
	s.reset(x)
	var err error
	s.Chunks, err = framing.Decompress(x.Response.Headers.Get("content-encoding"), x.Chunks)
	requestBody := r.readRequest(s)
	r.recognise(s)
	if s.Dialect == dialect.KServeGRPC {
		return r.readInferences(s)
	}

	r.events.ParseEvery = r.ParseEvery
	r.events.Parsed = func(event jsonview.Value) { r.shapes.walk(s, event, 0) }
	r.events.Reset(s.Dialect)
	r.shapes.reset()
	switch {
	case s.Dialect == dialect.KServeREST:
		s.Input = kserve.FromJSON(s.Request.Body, "inputs", attachment(x.Request.Headers, requestBody))
		r.readTensorReply(s)
	case s.Dialect != dialect.Unknown || x.Request.Method == "":
		r.split(s, func(e *framing.Event, chunk int) { r.take(s, e, chunk) })
	}
	r.shapes.report(s)
	s.noteBodyError(err)
	s.noteLimit(r.events.Err())
	s.Model, s.ResponseID, s.Ending = r.events.Model, r.events.ResponseID, r.events.Ending()
	s.conclude()
	r.streams = append(r.streams[:0], s)
	return r.streams
}

func (r *Reader) readRequest(s *Stream) (body []byte) {
	request := &s.Exchange.Request
	body = s.Exchange.RequestBody()
	if plain, err := framing.Decompress(request.Headers.Get("content-encoding"), []tape.Chunk{{Data: body}}); err == nil {
		body = plain[0].Data
	}
	text := body[:len(body)-len(attachment(request.Headers, body))]
	if r.request.Clear(); bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		_ = r.request.Parse(text) // a request that is not JSON tells nothing
	}
	s.Request = dialect.NewRequest(s.Exchange.Target(), r.request.Root())
	return body
}

// attachment returns the binary tensors that follow the JSON of a body, if any do.
func attachment(headers tape.Headers, body []byte) []byte {
	if header := headers.Get(kserve.HeaderLength); header != "" {
		if length, err := strconv.Atoi(header); err == nil && length >= 0 && length <= len(body) {
			return body[length:]
		}
	}
	return nil
}

// maxProbes is how many events may fail to tell the dialect before the URL decides.
const maxProbes = 64

// recognise sets the framing and the dialect, by the bytes if they tell.
func (r *Reader) recognise(s *Stream) {
	x := s.Exchange
	if isGRPC(x.Response.Headers) || len(s.Chunks) == 0 && isGRPC(x.Request.Headers) {
		s.Framing = framing.GRPC
	}
	told, first := r.probe(s)
	if s.Framing == framing.Undecided {
		s.Framing = r.splitter.Kind()
	}
	switch method := x.Request.Method; {
	case method != "" && method != http.MethodPost && told == nil,
		method == http.MethodGet && s.Framing != framing.SSE,
		x.Response.Status == http.StatusSwitchingProtocols:
		s.Dialect = dialect.Unknown
		return
	case r.Dialect != nil:
		s.Dialect = r.Dialect
	default:
		if s.Dialect = dialect.OfFraming(s.Framing, &s.Request); s.Dialect == nil {
			s.Dialect = told
		}
		if s.Dialect == nil {
			s.Dialect = dialect.OfRequest(&s.Request, first)
		}
	}
	contentType := x.Response.Headers.Get("content-type")
	s.Streamed = s.Framing == framing.SSE || s.Framing == framing.EventStream || s.Dialect.IsFragment(first) ||
		s.Framing == framing.JSONArray && strings.HasSuffix(s.Request.Path, ":streamGenerateContent") ||
		strings.Contains(contentType, "ndjson")
}

func isGRPC(headers tape.Headers) bool {
	return strings.HasPrefix(headers.Get("content-type"), "application/grpc")
}

// probe looks at the first events. It returns the dialect that one of them
// tells, and that event, or else the last that it parsed.
func (r *Reader) probe(s *Stream) (told *dialect.Dialect, event jsonview.Value) {
	r.splitter.Reset(s.Framing)
	r.scratch.Clear()
	for i, probes := 0, 0; i <= len(s.Chunks) && probes < maxProbes; i++ {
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
			if probes++; r.scratch.Parse(data) == nil {
				if told = dialect.OfEvent(r.scratch.Root()); told != nil {
					return told, r.scratch.Root()
				}
			}
		}
	}
	return nil, r.scratch.Root()
}

// split visits every event with the chunk that completed it, and notes how chunks and events line up.
func (r *Reader) split(s *Stream, visit func(e *framing.Event, chunk int)) {
	r.splitter.Reset(s.Framing)
	// Only a recording has the boundaries that a client saw.
	fidelity := s.Exchange.Request.Fidelity
	asReceived := s.Timed && (fidelity == "" || fidelity == tape.Exact) && (s.Streamed || s.Framing == framing.JSONArray) && s.Framing != framing.GRPC
	for i := range s.Chunks {
		chunk := &s.Chunks[i]
		if r.takeAlike(s, i) {
			continue
		}
		r.splitter.Write(chunk.Data)
		completed := 0
		for e := r.splitter.Next(); e != nil; e = r.splitter.Next() {
			if !e.Comment {
				completed++
			}
			visit(e, i)
		}
		if asReceived && completed > 1 {
			s.mark(Coalesced, len(s.Events)-1, "")
		}
		if asReceived && r.splitter.Pending() && len(chunk.Data) > 0 && i+1 < len(s.Chunks) {
			s.mark(SplitEvent, len(s.Events), "")
			if next := s.Chunks[i+1].Data; s.Framing != framing.EventStream && len(next) > 0 && !utf8.RuneStart(next[0]) {
				s.mark(SplitCharacter, len(s.Events), "")
			}
		}
	}
	r.splitter.Close()
	for e := r.splitter.Next(); e != nil; e = r.splitter.Next() {
		visit(e, len(s.Chunks)-1)
	}
	s.noteLimit(r.splitter.Err())
}

// readTensorReply reads a KServe reply, whose JSON may have bytes after it.
func (r *Reader) readTensorReply(s *Stream) {
	var body []byte
	if s.Framing == framing.JSON {
		body = (&tape.Exchange{Chunks: s.Chunks}).Body()
	}
	r.split(s, func(e *framing.Event, chunk int) {
		if s.hasAttachment {
			return
		}
		if body != nil && !e.Unfinished && bytes.Contains(e.Data, []byte(`"binary_data_size"`)) {
			s.hasAttachment = true
			if rest := attachment(s.Exchange.Response.Headers, body); rest != nil {
				r.events.Attach(rest)
			} else {
				r.events.Attach(body[e.End:])
			}
		}
		r.take(s, e, chunk)
	})
}

// takeAlike is the common case: a chunk that is one event, like the last in all but its text.
func (r *Reader) takeAlike(s *Stream, chunk int) bool {
	data := s.Chunks[chunk].Data
	payload, ok := r.splitter.Unwrap(data)
	if !ok {
		return false
	}
	facts, ok := r.events.ReadAlike(payload)
	if ok {
		start, end := r.splitter.Skip(data)
		s.apply(s.addEvent(start, end, chunk), facts, nil)
	}
	return ok
}

// take decodes one event.
func (r *Reader) take(s *Stream, e *framing.Event, chunk int) {
	if e.Multiline && r.takeLines(s, e, chunk) {
		return
	}
	event := s.addEvent(e.Start, e.End, chunk)
	switch {
	case e.Comment:
		s.Events[event].Role = Ping
	case e.Unfinished && !s.Timed && r.takeTrimmed(s, e, event):
	case e.Unfinished:
		s.Events[event].Role = Ignored
		s.mark(Unfinished, event, "")
		s.onlyBlankLineMissing = s.Framing == framing.SSE && (dialect.IsDone(e) || r.scratch.Parse(e.Data) == nil)
	default:
		if len(e.Data) < len(dialect.Done)+4 && dialect.IsDone(e) {
			s.Events[event].Role = Sentinel
		}
		s.apply(event, r.events.Read(e), e.ID)
	}
}

// takeTrimmed reads a saved stream's last event that lacks only its blank line, which
// editors and shells remove, if that event alone says how the stream ended.
func (r *Reader) takeTrimmed(s *Stream, e *framing.Event, event int) bool {
	ending := r.events.Ending()
	if s.Framing != framing.SSE || ending.Finish != "" && ending.Terminator != "" || r.scratch.Parse(e.Data) != nil {
		return false
	}
	facts := r.events.Read(e)
	concludes := slices.ContainsFunc(facts, func(f dialect.Fact) bool { return f.Kind == dialect.Finish || f.Kind == dialect.End })
	if concludes {
		s.apply(event, facts, e.ID)
	}
	return concludes
}

// takeLines reads data lines that are no JSON together, but are each an event, as those events.
func (r *Reader) takeLines(s *Stream, e *framing.Event, chunk int) bool {
	first, _, _ := bytes.Cut(e.Data, []byte("\n"))
	if r.scratch.Parse(e.Data) == nil || r.scratch.Parse(first) != nil {
		return false
	}
	s.mark(Malformed, len(s.Events), "several events are joined by single newlines, where SSE needs a blank line")
	for rest := e.Data; len(rest) > 0; {
		line := framing.Event{Start: e.Start, End: e.End}
		line.Data, rest, _ = bytes.Cut(rest, []byte("\n"))
		line.Unfinished = e.Unfinished && len(rest) == 0
		r.take(s, &line, chunk)
	}
	return true
}

// noteBodyError takes in what went wrong in decompressing. A cut body shows by its events.
func (s *Stream) noteBodyError(err error) {
	switch {
	case errors.Is(err, framing.ErrLimit):
		s.noteLimit(err)
	case err != nil && !errors.Is(err, io.ErrUnexpectedEOF):
		s.mark(Malformed, len(s.Events)-1, "the body cannot be decompressed beyond this point: "+err.Error())
	}
}

func (s *Stream) noteLimit(err error) {
	if s.limit == nil {
		s.limit = err
	}
}
