package saved

import (
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tokentape/tokentape/formats/internal/literal"
)

// Programs that print a stream do things to it that would be faults in a server. This file undoes them.

// withoutAssemblies drops the parts of chunks that only show what the client has put together
// from the others, as print(final_tool_calls) does. They have a label or a class of their own.
func (p *paste) withoutAssemblies(pieces []piece) []piece {
	if !slices.ContainsFunc(pieces, func(p piece) bool { return p.isPart }) {
		return pieces
	}
	var streamed strings.Builder
	longest := 0
	candidates := map[string][]string{} // the outputs of each track that may be one
	for _, piece := range pieces {
		words := statementOf(piece.payload)
		if piece.isPart && piece.track != pieces[0].track && !words.finishes && !chunkLabel.MatchString(piece.label) {
			candidates[piece.track] = append(candidates[piece.track], words.outputs...)
			continue
		}
		for _, output := range words.outputs {
			streamed.WriteString(output)
			longest = max(longest, len(output))
		}
	}
	if len(candidates) > mostCompared {
		return pieces
	}
	maps.DeleteFunc(candidates, func(_ string, outputs []string) bool { return !areAssembled(outputs, streamed.String(), longest) })
	p.mended[repeatedByLog] = p.mended[repeatedByLog] || len(candidates) > 0
	return slices.DeleteFunc(pieces, func(piece piece) bool { return piece.isPart && candidates[piece.track] != nil })
}

var chunkLabel = regexp.MustCompile(`(?i)\b(chunk|delta)\b`)

// areAssembled reports whether each output, once it has stopped growing, is several pieces of what was streamed.
func areAssembled(outputs []string, streamed string, longestPiece int) bool {
	const mostSearches = 64 // each reads all that was streamed
	var finished []string
	for i, output := range outputs {
		if i+1 == len(outputs) || !strings.HasPrefix(outputs[i+1], output) {
			finished = append(finished, output)
		}
	}
	isOther := func(output string) bool { return len(output) <= longestPiece || !strings.Contains(streamed, output) }
	return len(finished) > 0 && len(finished) <= mostSearches && !slices.ContainsFunc(finished, isOther)
}

// oldestFirst turns a stream round if a log viewer showed its newest line first. No server starts with its ending.
func (p *paste) oldestFirst(pieces []piece) {
	if len(pieces) < 3 {
		return
	}
	first, last, nextToLast := pieces[0], pieces[len(pieces)-1], pieces[len(pieces)-2]
	startsWithEnding := (first.ends || first.finishes || first.trails) && statementOf(first.payload).outputs == nil
	opensOnlyAtEnd := !last.whole && slices.IndexFunc(pieces, func(p piece) bool { return p.opens }) == len(pieces)-1
	// Otherwise it may be the end of one response, and the start of the next.
	isOneResponse := !nextToLast.ends && !nextToLast.finishes && !nextToLast.trails &&
		!slices.ContainsFunc(pieces, func(p piece) bool { return p.id != "" && p.id != last.id })
	if startsWithEnding && opensOnlyAtEnd && isOneResponse {
		slices.Reverse(pieces)
		p.mended[reversedLog] = true
	}
}

// uncut takes the events that a logger cut to a fixed length for unknown. A server may cut an event
// too, but not several at one length, and with no longer one beside them.
func uncut(pieces []piece) {
	var cut []int
	longestWhole := 0
	for i, p := range pieces {
		switch {
		case isWhole(p.payload):
			longestWhole = max(longestWhole, utf8.RuneCountInString(p.payload))
		case p.printed && isStartOfJSON(p.payload):
			cut = append(cut, i)
		}
	}
	if len(cut) == 0 || len(cut) == 1 && pieces[cut[0]].form != loggedEvents {
		return
	}
	model := pieces[cut[0]].payload
	for _, i := range cut {
		payload := pieces[i].payload
		hasSameLength := len(payload) == len(model) || utf8.RuneCountInString(payload) == utf8.RuneCountInString(model)
		if !hasSameLength || len(payload) < longestWhole {
			return
		}
	}
	for _, i := range cut {
		p := &pieces[i]
		shown := literal.Parse(p.payload).JSON()
		p.raw = strings.TrimRight(strings.Replace(p.raw, p.payload, shown, 1), "\n") + "\n\n"
		p.payload = shown
		p.hidden = hidesOutput
		p.marks = marksOf(*p)
	}
}

func isStartOfJSON(text string) bool {
	return errors.Is(jsontext.NewDecoder(strings.NewReader(text), lenient...).SkipValue(), io.ErrUnexpectedEOF)
}

// joinLoggedReads restores a body whose reads were each printed as they came, behind a prefix
// and with a line ending of their own. It shows where a prefix follows an event that is not finished.
func (p *paste) joinLoggedReads(text string) string {
	start := strings.Index(text, "data: {")
	if start < 0 {
		return text
	}
	prefix := text[strings.LastIndexByte(text[:start], '\n')+1 : start]
	if strings.TrimSpace(prefix) == "" || len(prefix) > longestPrefix {
		return text
	}
	var body strings.Builder
	body.WriteString(text[:start-len(prefix)])
	hasSplitEvent, hasBareEvent := false, false
	previous := ""
	for line := range strings.Lines(text[start:]) {
		if commonStart(line, prefix) == len(prefix) {
			line = line[len(prefix):]
			_, data, isData := strings.Cut(previous, "data:")
			hasSplitEvent = hasSplitEvent || isData && !startsEvent(line) && isStartOfJSON(strings.TrimRight(data, "\r\n"))
			previous = strings.TrimRight(previous, "\r\n")
		} else {
			hasBareEvent = hasBareEvent || previous != "" && startsEvent(line)
		}
		body.WriteString(previous)
		previous = line
	}
	if !hasSplitEvent || !hasBareEvent {
		return text
	}
	p.mended[surroundingText] = true
	p.mended[wrappedLines] = true
	return body.String() + previous
}

// An echo is the text of a chunk, where a program printed that too and ended
// no line after it, so that it stands in front of the next chunk.
type echo struct {
	// chunkStart is how the section's first printed line starts.
	chunkStart string
	// text is that of the section's latest piece, when it had this many.
	text   string
	pieces int
}

func (s *scanner) withoutEcho(text string) string {
	last := s.last()
	if last == nil || !last.printed || s.echo.chunkStart == "" || strings.HasPrefix(text, s.echo.chunkStart) {
		return text
	}
	if s.echo.pieces != len(s.section.pieces) {
		s.echo.pieces = len(s.section.pieces)
		s.echo.text = statementOf(last.payload).text
	}
	rest, isEcho := strings.CutPrefix(text, s.echo.text)
	if isEcho && strings.HasPrefix(rest, s.echo.chunkStart) {
		return rest
	}
	return text
}
