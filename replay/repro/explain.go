package repro

import (
	"bytes"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay/internal/reshape"
)

// explain names what the client trips over. Shrinking showed that the odd
// boundaries matter; anything else is named only if the client passes without it.
func (k *shrinker) explain() string {
	k.sure = 1
	causes := slices.Concat(boundaryCauses(k.best), k.syntaxCauses())
	if len(causes) == 0 {
		causes = k.contentCauses()
	}
	if len(causes) > 3 {
		causes = append(causes[:2], fmt.Sprintf("%d more such things happen", len(causes)-2))
	}
	return strings.Join(causes, ", and ")
}

func boundaryCauses(s reshape.Stream) (causes []string) {
	for _, b := range oddBoundaries(s) {
		raw, n := s.Events[b.event].Raw, b.event+1
		var cause string
		switch before, after := raw[:b.at], raw[b.at:]; {
		case b.at == 0:
			cause = fmt.Sprintf("events %d and %d arrive in one read", n, n+1)
		case !utf8.RuneStart(after[0]):
			cause = fmt.Sprintf("a read ends inside the character %s of event %d", printable.Quote(characterAround(raw, b.at)), n)
		case after[0] == '\n' && before[b.at-1] == '\r':
			cause = fmt.Sprintf("a read ends between CR and LF in event %d", n)
		case len(bytes.TrimSpace(after)) == 0:
			cause = fmt.Sprintf("a read ends just before the line end that closes event %d", n)
		default:
			cause = fmt.Sprintf("a read ends inside event %d, after `%s`", n, printable.Line(printable.Tail(string(before), 24)))
		}
		causes = append(causes, cause)
	}
	return causes
}

func characterAround(text []byte, at int) string {
	for at > 0 && !utf8.RuneStart(text[at]) {
		at--
	}
	r, _ := utf8.DecodeRune(text[at:])
	return string(r)
}

// spellings are the legal ways to write an event that differ from the usual one.
var spellings = []struct {
	cause, usual string
	// The first group is replaced by usual.
	pattern *regexp.Regexp
}{
	{"lines end in CRLF", "", regexp.MustCompile(`(\r)\n`)},
	{`there is no space after "data:"`, " ", regexp.MustCompile(`(?m)^(?:data|event):()[^ ]`)},
	{"the stream has a comment line", "", regexp.MustCompile(`^(:.*\n\s*)`)},
}

func (k *shrinker) syntaxCauses() (causes []string) {
	for _, spelling := range spellings {
		changed := false
		usual := k.best.Map(func(_ int, e *reshape.Event) {
			for _, at := range slices.Backward(spelling.pattern.FindAllSubmatchIndex(e.Raw, -1)) {
				e.Replace(at[2], at[3], []byte(spelling.usual))
				changed = true
			}
		})
		if changed && k.passes(usual.Only(func(i int) bool { return len(usual.Events[i].Raw) > 0 })) {
			causes = append(causes, spelling.cause)
		}
	}
	return causes
}

func (k *shrinker) passes(s reshape.Stream) bool {
	o, _ := k.test(s)
	return k.err == nil && o.failure == ""
}

func (k *shrinker) contentCauses() []string {
	s, meanings := k.best, k.best.Meanings()
	v := judge(s.Exchange())
	outputs := countRole(meanings, reshape.Output)
	switch status := s.Head.Response.Status; {
	case status >= http.StatusBadRequest:
		return []string{fmt.Sprint("the server answers with status ", status)}
	case s.Head.End.Outcome != tape.Complete:
		return []string{"the connection is cut before the response ends"}
	case v.cumulative && outputs > 1:
		return []string{"each event repeats all the text so far, instead of only adding to it"}
	}
	for i, m := range meanings {
		if m.Role != reshape.Output && m.Role != reshape.Frame && k.passes(s.Only(func(j int) bool { return j != i })) {
			return []string{describeEvent(i, s.Events[i], m)}
		}
	}
	if len(v.faults) > 0 {
		return []string{fmt.Sprintf("the stream has the fault %s (%s)", v.faults[0].Check, strings.TrimSuffix(printable.Line(v.faults[0].Message), "."))}
	}
	first := slices.IndexFunc(meanings, func(m reshape.Meaning) bool { return m.Role == reshape.Output })
	switch {
	case outputs > 1:
		return []string{fmt.Sprintf("the output comes in %d pieces", outputs)}
	case first >= 0:
		return []string{describeEvent(first, s.Events[first], meanings[first])}
	case len(s.Events) > 0:
		return []string{describeEvent(0, s.Events[0], meanings[0])}
	default:
		return []string{"the response has no body"}
	}
}

var emptyChoices = regexp.MustCompile(`"choices"\s*:\s*\[\s*\]`)

func describeEvent(i int, e reshape.Event, m reshape.Meaning) string {
	switch {
	case emptyChoices.Match(e.Raw) && m.Role == reshape.Usage:
		return fmt.Sprintf(`event %d reports usage and its "choices" list is empty`, i+1)
	case emptyChoices.Match(e.Raw):
		return fmt.Sprintf(`the "choices" list of event %d is empty`, i+1)
	case len(m.Pieces) > 0:
		p := m.Pieces[0]
		return fmt.Sprintf(`event %d brings the %v "%s"`, i+1, p.Channel.Type, printable.Line(printable.Head(string(e.Raw[p.Start:p.End]), 60)))
	default:
		return fmt.Sprintf("event %d is `%s`", i+1, printable.Line(printable.Head(string(bytes.TrimSpace(e.Raw)), 160)))
	}
}

func countRole(meanings []reshape.Meaning, role reshape.Role) (n int) {
	for _, m := range meanings {
		if m.Role == role {
			n++
		}
	}
	return n
}

// size counts the events, and apart from them the ones that no stream can do without.
func (k *shrinker) size() string {
	meanings := k.best.Meanings()
	fixed := countRole(meanings, reshape.Frame) + countRole(meanings, reshape.Closing)
	if fixed == 0 {
		return fmt.Sprint(len(meanings))
	}
	return fmt.Sprintf("%d (%d of them framing or ending it)", len(meanings), fixed)
}

// lastLines returns the end of a client's output, or the start of a Go panic's.
func lastLines(output string) string {
	const shown = 8
	output, _, _ = strings.Cut(output, "\n\ngoroutine ")
	lines := strings.Split(strings.TrimSpace(output), "\n")
	lines = lines[max(len(lines)-shown, 0):]
	for i, line := range lines {
		lines[i] = printable.Line(printable.Head(strings.ReplaceAll(strings.TrimRight(line, "\r"), "\t", "    "), 240))
	}
	return strings.Join(lines, "\n")
}
