package stream

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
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

	// reserveAt is the chunk at which room is made for the rest of a long stream.
	reserveAt int
	splitter  framing.Splitter
	events    dialect.Reader
	// requestBody is room for one that came in several chunks.
	requestBody []byte
	request     jsonview.Doc
	scratch     jsonview.Doc
	shapes      shapes
	stream      Stream
	streams     []*Stream
	// outline is set during a call of Outline.
	outline *Outline
}

// Read returns the exchange's generations: one, except in a dialect that has
// sessions. They are valid until the next call, and for as long as the exchange is.
func (r *Reader) Read(x *tape.Exchange) []*Stream {
	r.events.OneChoice = false
	streams := r.decode(x)
	misnumbered, mark := streams[0].isOneChoiceMisnumbered()
	if !misnumbered {
		return streams
	}
	// Only the whole stream shows that, so it is decoded again.
	r.events.OneChoice = true
	streams = r.decode(x)
	streams[0].Marks[BadChoiceIndex] = mark
	return streams
}

func (r *Reader) decode(x *tape.Exchange) []*Stream {
	s := &r.stream
	s.reset(x)
	chunks, bodyErr := framing.Decompress(x.Response.Headers.Get("content-encoding"), x.Chunks)
	s.Chunks = chunks
	if r.outline != nil {
		r.outline.begin(chunks, bodyErr)
	}
	if framing.IsSocket(x) {
		return r.readSocket(s)
	}
	requestBody := r.readRequest(s)
	r.recognise(s)

	r.events.ParseEvery = r.ParseEvery
	r.events.Parsed = nil
	r.events.Reset(s.Dialect)
	if s.Dialect.Split != nil {
		return r.readSession(s)
	}
	r.events.Parsed = func(event jsonview.Value) { r.shapes.walk(s, event, 0) }
	r.shapes.reset()
	isSavedBody := x.Request.Method == "" // it may be an error in no dialect
	switch {
	case s.Dialect.ParseInput != nil:
		s.Input = s.Dialect.ParseInput(s.Request.Body, attachment(x.Request.Headers, requestBody))
		r.readTensorReply(s)
	case s.Dialect.IsKnown() || isSavedBody || r.outline != nil:
		r.split(s, func(e *framing.Event, chunk int) { r.take(s, e, chunk) })
	}
	r.shapes.report(s)
	s.noteBodyError(bodyErr)
	s.noteLimit(r.events.Err())
	s.Model = r.events.Model
	s.ResponseID = r.events.ResponseID
	s.ServiceTier = r.events.ServiceTier
	s.Ending = r.events.Ending()
	s.LacksRole = r.events.LacksRole()
	s.conclude()
	r.streams = append(r.streams[:0], s)
	return r.streams
}

func (r *Reader) readRequest(s *Stream) (body []byte) {
	request := &s.Exchange.Request
	body = r.joinRequestBody(s.Exchange)
	if plain, err := framing.Decompress(request.Headers.Get("content-encoding"), []tape.Chunk{{Data: body}}); err == nil {
		body = plain[0].Data
	}
	text := body[:len(body)-len(attachment(request.Headers, body))]
	r.request.Clear()
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		_ = r.request.Parse(text) // a request that is not JSON tells nothing
	}
	s.Request = dialect.NewRequest(s.Exchange.Target(), r.request.Root())
	return body
}

// joinRequestBody is [tape.Exchange.RequestBody] without an allocation, which for agents' prompts would be most of the garbage.
func (r *Reader) joinRequestBody(x *tape.Exchange) []byte {
	const mostKept = 16 << 20
	size := len(x.Request.Data)
	for _, c := range x.RequestChunks {
		size += len(c.Data)
	}
	if len(x.RequestChunks) <= 1 || size > mostKept {
		return x.RequestBody()
	}
	r.requestBody = append(slices.Grow(r.requestBody[:0], size), x.Request.Data...)
	for _, c := range x.RequestChunks {
		r.requestBody = append(r.requestBody, c.Data...)
	}
	return r.requestBody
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

// split visits every event with the chunk that completed it, and notes how chunks and events line up.
func (r *Reader) split(s *Stream, visit func(e *framing.Event, chunk int)) {
	if r.outline != nil {
		visit = r.outline.noting(visit)
	}
	r.splitter.Reset(s.Framing)
	asReceived := s.chunksAreAsReceived()
	r.reserveAt = chunksBeforeReserving(s.Chunks)
	for i := 0; i < len(s.Chunks); i++ {
		chunk := &s.Chunks[i]
		if i == r.reserveAt {
			s.reserveRest()
		}
		if taken := r.takeAlike(s, i); taken > 0 {
			i += taken - 1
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

// chunksAreAsReceived reports whether the chunks are the reads that a client had to parse events from. Only a recording has those.
func (s *Stream) chunksAreAsReceived() bool {
	fidelity := s.Exchange.Request.Fidelity
	isRecording := s.Timed && (fidelity == "" || fidelity == tape.Exact)
	return isRecording && s.Framing != framing.GRPC && (s.Streamed || s.Framing == framing.JSONArray)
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

// take decodes one event.
func (r *Reader) take(s *Stream, e *framing.Event, chunk int) {
	if e.Multiline && r.takeLines(s, e, chunk) {
		return
	}
	event := s.addEvent(e.Start, e.End, chunk)
	switch {
	case e.Comment:
		s.Events[event].Role = Ping
	case e.Unfinished:
		if !s.Timed && r.takeTrimmed(s, e, event) {
			return
		}
		s.Events[event].Role = Ignored
		s.mark(Unfinished, event, "")
		s.onlyBlankLineMissing = s.Framing == framing.SSE && (dialect.IsDone(e) || r.scratch.Parse(e.Data) == nil)
	default:
		const padding = 4
		if len(e.Data) < len(dialect.Done)+padding && dialect.IsDone(e) {
			s.Events[event].Role = Sentinel
		}
		s.apply(event, r.factsOf(e), e.ID)
	}
}

// takeTrimmed reads a saved stream's last event that lacks only its blank line, which
// editors and shells remove, if that event alone says how the stream ended.
func (r *Reader) takeTrimmed(s *Stream, e *framing.Event, event int) bool {
	ending := r.events.Ending()
	if s.Framing != framing.SSE || ending.Finish != "" && ending.Terminator != "" || r.scratch.Parse(e.Data) != nil {
		return false
	}
	facts := r.factsOf(e)
	concludes := slices.ContainsFunc(facts, func(f dialect.Fact) bool { return f.Kind == dialect.Finish || f.Kind == dialect.End })
	if concludes {
		s.apply(event, facts, e.ID)
	}
	return concludes
}

// takeLines handles a server that puts one newline between events, where SSE needs two. Its
// data lines then make one event that is not JSON, although each of them is. They are read one by one.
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

// noteBodyError records a failure to decompress. A body that is only cut short is left to the checks of its ending.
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
