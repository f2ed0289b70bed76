package saved

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A field is one line of SSE.
type field struct {
	// line has its ending.
	line   string
	isData bool
	data   string
	hidden hidden
}

func newField(line, ending string) field {
	data, isData := strings.CutPrefix(line, "data:")
	data = strings.TrimSpace(data)
	if isData && data == done {
		line = strings.TrimSpace(line) // terminals pad lines
	}
	return field{line: line + ending, isData: isData, data: data}
}

func isWhole(payload string) bool { return payload == done || gjson.Valid(payload) }

// nameBeforeData matches two fields that a web page ran together, as it does outside a code fence.
var nameBeforeData = regexp.MustCompile(`^event: ?[\w.-]+ +data:`)

// field consumes the SSE field that text starts with, and returns the rest.
func (s *scanner) field(text string) string {
	line, ending, rest := cutLine(text)
	if name := nameBeforeData.FindString(line); name != "" {
		s.mended[lostBlankLines] = true
		name = strings.TrimSuffix(name, "data:")
		s.block = append(s.block, newField(strings.TrimSpace(name), "\n"))
		return text[len(name):]
	}
	f := newField(line, ending)
	if f.isData && !isWhole(f.data) {
		if after, ok := s.editedData(text); ok {
			return after
		}
	}
	if f.isData && len(s.block) == 0 && s.mended[surroundingText] && !strings.Contains(f.data, `"choices"`) && s.partInJSON(f.data) {
		return rest
	}
	s.block = append(s.block, f)
	return rest
}

// inPayload reports whether the block ends in JSON that is still open, so that
// a line which is no field is evidence of a bad payload and not prose.
func (s *scanner) inPayload() bool {
	const longestPayload = 1000 // lines
	for i, f := range slices.Backward(s.block) {
		if f.isData || len(s.block)-i > longestPayload {
			return f.isData && strings.HasPrefix(f.data, "{") && !strings.HasSuffix(f.data, "}")
		}
	}
	return false
}

// endBlock turns the open block into events. blank is the line that ended it, if one did.
func (s *scanner) endBlock(blank string) {
	if len(s.block) == 0 {
		return
	}
	events := splitBlock(s.block)
	_, newline, _ := cutLine(s.block[0].line)
	newline = cmp.Or(newline, "\n")
	for i, fields := range events {
		p := eventOf(fields)
		isLast := i == len(events)-1
		switch {
		case isLast && blank != "":
			p.raw += blank
		case !isLast || isWhole(p.payload): // an event that was cut stays cut
			p.raw = strings.TrimRight(p.raw, "\r\n") + newline + newline
			s.mended[lostBlankLines] = true
		}
		s.add(p)
	}
	s.block = s.block[:0]
}

func eventOf(fields []field) piece {
	p := piece{sse: true, form: "SSE events", payload: payloadOf(fields)}
	var raw strings.Builder
	for _, f := range fields {
		raw.WriteString(f.line)
		p.hidden = max(p.hidden, f.hidden)
	}
	p.raw = raw.String()
	return p
}

func payloadOf(fields []field) string {
	var data []string
	for _, f := range fields {
		if f.isData {
			data = append(data, f.data)
		}
	}
	return strings.Join(data, "\n")
}

// splitBlock finds the events in lines that have no blank one between them.
// They are first tried as one event.
func splitBlock(block []field) (events [][]field) {
	if isWhole(payloadOf(block)) {
		return [][]field{block}
	}
	// Some servers name an event after its data.
	namesFollow := block[0].isData && strings.HasPrefix(block[len(block)-1].line, "event:") &&
		strings.HasPrefix(block[min(1, len(block)-1)].line, "event:")
	anyWhole := false
	for rest := block; len(rest) > 0; {
		start := slices.IndexFunc(rest, func(f field) bool { return f.isData })
		if start < 0 {
			events = append(events, rest)
			break
		}
		count, whole := dataLines(rest[start:])
		end := start + count
		for end < len(rest) && !rest[end].isData && (namesFollow || !isField(rest[end].line)) {
			end++
		}
		events = append(events, rest[:end])
		rest = rest[end:]
		anyWhole = anyWhole || whole
	}
	if !anyWhole {
		return [][]field{block}
	}
	return events
}

// dataLines counts the leading data lines that together make one payload. If none do, it returns 1.
func dataLines(fields []field) (count int, whole bool) {
	if isWhole(fields[0].data) {
		return 1, true
	}
	const mostLines = 200
	run := fields[:min(len(fields), mostLines)]
	if end := slices.IndexFunc(run, func(f field) bool { return !f.isData }); end >= 0 {
		run = run[:end]
	}
	joined := payloadOf(run)
	if value, ok := leadingJSON(joined); ok && (len(value) == len(joined) || joined[len(value)] == '\n') {
		return strings.Count(value, "\n") + 1, true
	}
	return 1, false
}
