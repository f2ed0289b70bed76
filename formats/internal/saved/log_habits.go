package saved

import (
	"errors"
	"io"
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
	outputs := make([]statement, len(pieces))
	var joined strings.Builder
	longest := 0
	main := pieces[0].track
	for i, piece := range pieces {
		outputs[i] = statementOf(piece.payload)
		if piece.track != main && piece.isPart {
			continue
		}
		for _, output := range outputs[i].outputs {
			joined.WriteString(output)
			longest = max(longest, len(output))
		}
	}
	// Each search reads all of the output, so a log of thousands of assemblies is searched only a few times.
	const mostSearches = 64
	searches := 0
	assembles := map[string]bool{}
	for i, piece := range slices.Backward(pieces) {
		if piece.track == main || !piece.isPart || assembles[piece.track] {
			continue
		}
		for _, output := range outputs[i].outputs {
			if len(output) > longest && searches < mostSearches {
				searches++
				assembles[piece.track] = assembles[piece.track] || strings.Contains(joined.String(), output)
			}
		}
	}
	return slices.DeleteFunc(pieces, func(piece piece) bool {
		isAssembly := piece.isPart && assembles[piece.track]
		p.mended[repeatedByLog] = p.mended[repeatedByLog] || isAssembly
		return isAssembly
	})
}

// oldestFirst turns a stream round if a log viewer showed its newest line first. No server starts with its ending.
func (p *paste) oldestFirst(pieces []piece) {
	if len(pieces) < 3 {
		return
	}
	first, last, nextToLast := pieces[0], pieces[len(pieces)-1], pieces[len(pieces)-2]
	startsWithEnding := first.ends || first.finishes || first.trails
	opensOnlyAtEnd := !last.whole && slices.IndexFunc(pieces, func(p piece) bool { return p.opens }) == len(pieces)-1
	// Otherwise it may be the end of one response, and the start of the next.
	isOneResponse := !nextToLast.ends && !nextToLast.finishes && !nextToLast.trails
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
			hasSplitEvent = hasSplitEvent || isData && !startsEvent(line) && isStartOfJSON(strings.TrimSuffix(data, "\n"))
			previous = strings.TrimSuffix(previous, "\n")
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

// withoutEcho takes off the text of the last chunk, where a program printed that
// too and ended no line after it, so that it stands in front of the next chunk.
func (s *scanner) withoutEcho(text string) string {
	last := s.last()
	if last == nil || !last.printed || s.printedStart == "" || strings.HasPrefix(text, s.printedStart) {
		return text
	}
	rest, isEcho := strings.CutPrefix(text, statementOf(last.payload).text)
	if isEcho && strings.HasPrefix(rest, s.printedStart) {
		return rest
	}
	return text
}
