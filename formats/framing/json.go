package framing

import "bytes"

// jsonState is the progress through the value at the start of the window.
type jsonState struct {
	scanned   int
	depth     int
	inString  bool
	multiline bool
	array     arrayState
}

type arrayState uint8

const (
	beforeArray arrayState = iota
	inArray
	afterArray
)

func (s *Splitter) splitJSON() bool {
	if !s.skipByteOrderMark() {
		return false
	}
	st := &s.json
	if st.scanned == 0 {
		s.skipSeparators()
	}
	if len(s.window) == 0 {
		if !s.closed || st.array != inArray {
			return false
		}
		st.array = afterArray
		s.event = Event{Unfinished: true}
		return s.emit(0)
	}
	var end int
	if s.window[0] == '{' {
		end = st.findObjectEnd(s.window)
	} else {
		end = st.findLineEnd(s.window, s.closed)
	}
	if end < 0 {
		if s.closed {
			*st = jsonState{array: afterArray}
		}
		return s.emitRest()
	}
	*st = jsonState{array: st.array}
	s.event = Event{Data: s.window[:end]}
	s.last.payload = s.offset
	return s.emit(end)
}

func (s *Splitter) skipSeparators() {
	st := &s.json
	for len(s.window) > 0 {
		switch b := s.window[0]; {
		case isSpace(b) || b == 0: // vLLM's demo server once ended its records with NUL
		case b == '[' && s.kind == JSONArray && st.array == beforeArray:
			st.array = inArray
		case b == ']' && st.array == inArray:
			st.array = afterArray
		case b == ',' && st.array == inArray:
		default:
			return
		}
		s.skip(1)
	}
}

// findLineEnd delimits text that is not an object.
func (st *jsonState) findLineEnd(window []byte, closed bool) int {
	if i := bytes.IndexAny(window[st.scanned:], "\r\n"); i >= 0 {
		return st.scanned + i
	}
	st.scanned = len(window)
	if closed {
		return len(window)
	}
	return -1
}

// findObjectEnd returns the length of the object, or -1. A broken line of JSON
// Lines ends at its line feed, so that it does not swallow the lines after it.
func (st *jsonState) findObjectEnd(window []byte) int {
	i := st.scanned
	for ; i < len(window); i++ {
		b := window[i]
		switch {
		case !jsonSyntax[b]:
		case b == '"':
			st.inString = !st.inString
		case b == '\\' || b == '\n' && !st.inString && !st.multiline:
			if i+1 == len(window) {
				st.scanned = i
				return -1
			}
			switch {
			case b == '\\':
				i++
			case window[i+1] == '{' && bytes.IndexByte([]byte("[,:"), window[i-1]) < 0:
				// The next line starts an object where no value could stand, so this one was cut.
				return i
			default:
				st.multiline = true
			}
		case st.inString:
			if b == '\n' && !st.multiline {
				return i
			}
		case b == '{':
			st.depth++
		case b == '}':
			st.depth--
			if st.depth == 0 {
				return i + 1
			}
		}
	}
	st.scanned = i
	return -1
}

var jsonSyntax = [256]bool{'"': true, '\\': true, '\n': true, '{': true, '}': true}
