package framing

// An envelope is the framing around the payload of the last chunk written.
type envelope struct {
	chunk           []byte
	offset, payload int64 // of the chunk and of its last event's payload, in the body
	events          int

	// These are worked out once it is asked for.
	examined, reusable bool
	prefix, suffix     []byte
	before, after      int // how much of each lies outside the event's span
}

// Unwrap is a shortcut for a stream of one event to a chunk. If the last chunk
// written held exactly one event, and this one has the same bytes around its
// payload, Unwrap returns that payload without having looked inside it.
//
// If the caller then finds it to be JSON with no other line ends than the last
// payload's, it calls Skip in place of Write and Next. The last chunk written
// must still be unchanged.
func (s *Splitter) Unwrap(chunk []byte) (payload []byte, ok bool) {
	v := &s.last
	if !v.examined {
		s.examine()
	}
	end := len(chunk) - len(v.suffix)
	if !v.reusable || end <= len(v.prefix) {
		return nil, false
	}
	if string(chunk[:len(v.prefix)]) != string(v.prefix) || string(chunk[end:]) != string(v.suffix) {
		return nil, false
	}
	return chunk[len(v.prefix):end], true
}

// Skip consumes a chunk that Unwrap accepted, and returns its event's span.
func (s *Splitter) Skip(chunk []byte) (start, end int64) {
	start = s.offset + int64(s.last.before)
	s.offset += int64(len(chunk))
	return start, s.offset - int64(s.last.after)
}

// PayloadStart returns where the payload began in the chunk that Unwrap last accepted.
func (s *Splitter) PayloadStart() int { return len(s.last.prefix) }

func (s *Splitter) examine() {
	v, e := &s.last, &s.event
	v.examined = true
	// The first chunk may have a byte order mark, and a final CR may have its LF still to come.
	fillsChunk := v.events == 1 && v.offset > 0 && len(s.window) == 0 && !s.sse.afterCR
	isObject := len(e.Data) > 0 && e.Data[len(e.Data)-1] == '}'
	isPlain := e.ID == nil && e.Defect == "" && !e.Comment && !e.Multiline
	v.reusable = (s.kind == SSE || s.kind == JSON) && fillsChunk && isObject && isPlain
	if !v.reusable {
		return
	}
	payload := int(v.payload - v.offset)
	v.prefix = v.chunk[:payload]
	v.suffix = v.chunk[payload+len(e.Data):]
	v.before = int(e.Start - v.offset)
	v.after = int(s.offset - e.End)
}
