package framing

import "bytes"

// sseState is the progress through the event at the start of the window.
// Positions are relative to the window, so they survive its being moved.
type sseState struct {
	line     int // where the current line starts
	scanned  int // no line ends between line and here
	noLF     int // no line feed lies between line and here
	afterCR  bool
	data     span
	name, id span
	lines    int // of data
	isError  bool
	stray    span // unframed JSON
	joined   []byte
}

type span struct{ start, end int }

func (s span) of(window []byte) []byte {
	if s.end == 0 {
		return nil
	}
	return window[s.start:s.end]
}

func (s *Splitter) splitSSE() bool {
	if !s.skipByteOrderMark() {
		return false
	}
	st := &s.sse
	for {
		if st.afterCR && st.line < len(s.window) {
			st.afterCR = false
			if s.window[st.line] == '\n' {
				s.endLine(st.line + 1)
			}
		}
		end := st.findLineEnd(s.window)
		if end < 0 {
			return s.closed && s.finishSSE()
		}
		start, next := st.line, end+1
		if s.window[end] == '\r' {
			st.afterCR = next == len(s.window)
			if !st.afterCR && s.window[next] == '\n' {
				next++
			}
		}
		switch {
		case start == end && (st.lines > 0 || st.stray.end > 0):
			return s.dispatch(next, false)
		case start == end:
			s.skip(next)
			st.begin(next)
		case start == 0 && s.window[0] == ':':
			s.event = Event{Comment: true, Data: bytes.TrimPrefix(s.window[1:end], []byte(" "))}
			st.begin(next)
			return s.emit(next)
		default:
			st.field(s.window, start, end)
			st.line = next
		}
	}
}

// endLine passes over the LF of a CRLF that was cut in two.
func (s *Splitter) endLine(next int) {
	if s.sse.line == 0 {
		s.skip(next)
		s.sse.begin(next)
	} else {
		s.sse.line = next
	}
}

// begin starts a new event. The last one took consumed bytes off the front of the window.
func (st *sseState) begin(consumed int) {
	st.line, st.scanned = 0, 0
	st.noLF = max(st.noLF-consumed, 0)
	st.name, st.id, st.stray = span{}, span{}, span{}
	st.lines = 0
	st.isError = false
}

// findLineEnd returns the position of the next CR or LF, or -1. It never looks
// at a byte twice for the same character.
func (st *sseState) findLineEnd(window []byte) int {
	from := max(st.line, st.scanned)
	if from < len(window) && window[from] == '\n' {
		return from
	}
	st.noLF = max(st.noLF, from)
	if lf := bytes.IndexByte(window[st.noLF:], '\n'); lf >= 0 {
		st.noLF += lf
	} else {
		st.noLF = len(window)
	}
	if cr := bytes.IndexByte(window[from:st.noLF], '\r'); cr >= 0 {
		return from + cr
	}
	if st.noLF < len(window) {
		return st.noLF
	}
	st.scanned = len(window)
	return -1
}

func (st *sseState) field(window []byte, start, end int) {
	colon := start
	for colon < end && window[colon] != ':' {
		colon++
	}
	value := span{min(colon+1, end), end}
	if value.start < end && window[value.start] == ' ' {
		value.start++
	}
	switch string(window[start:colon]) {
	case "data":
		st.addData(window, value)
	case "error": // not in the standard; older llama.cpp builds send it
		st.isError = true
		st.addData(window, value)
	case "event":
		st.name = value
	case "id":
		st.id = value
	default:
		if st.stray.end > 0 {
			st.stray.end = end
		} else if window[start] == '{' || window[start] == '[' {
			st.stray = span{start, end}
		}
	}
}

func (st *sseState) addData(window []byte, value span) {
	st.lines++
	if st.lines == 1 {
		st.data = value
		return
	}
	if st.lines == 2 {
		st.joined = append(st.joined[:0], st.data.of(window)...)
	}
	st.joined = append(append(st.joined, '\n'), value.of(window)...)
}

var errorName = []byte("error")

func (s *Splitter) dispatch(end int, unfinished bool) bool {
	st, e := &s.sse, &s.event
	*e = Event{Name: st.name.of(s.window), ID: st.id.of(s.window), Unfinished: unfinished}
	switch {
	case st.lines == 1:
		e.Data = st.data.of(s.window)
		s.last.payload = s.offset + int64(st.data.start)
	case st.lines > 1:
		e.Data = st.joined
		e.Multiline = true
	case st.stray.end > 0:
		e.Data = st.stray.of(s.window)
		e.Defect = `it has no "data:" in front`
		e.Unfinished = false // bare JSON is not expected to end in a blank line
	}
	if st.isError {
		e.Name = errorName
	}
	st.begin(end)
	return s.emit(end)
}

func (s *Splitter) finishSSE() bool {
	st := &s.sse
	if len(bytes.TrimSpace(s.window)) == 0 || s.window[0] == ':' {
		s.skip(len(s.window))
		st.begin(st.noLF)
		return false
	}
	if st.line < len(s.window) {
		st.field(s.window, st.line, len(s.window))
	}
	return s.dispatch(len(s.window), true)
}
