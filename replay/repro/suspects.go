package repro

import (
	"bytes"
	"fmt"
	"iter"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay/internal/reshape"
)

// A suspect is something in a response that may be what the client trips over.
type suspect struct {
	// trigger completes "The client fails when".
	trigger string
	// without is the response with that taken away.
	without reshape.Response
}

// evidence is a shrunk response on which the client fails.
type evidence struct {
	reshape.Response
	verdict verdict
	// baseline is a response of the same kind on which it passed.
	baseline reshape.Response
}

// maxSuspectEvents bounds how many events are suspected one by one, in a response that did not shrink far.
const maxSuspectEvents = 50

// suspects come in order of how little their removal changes. A broad removal, such
// as that of a whole tool call, also takes away the narrower triggers inside it.
func (e evidence) suspects() iter.Seq[suspect] {
	sources := []func() []suspect{
		e.boundaries, e.spellings, e.status, e.ending, e.omissions, e.optionalEvents,
		e.repetition, e.pieces, e.contents, e.laterParts, e.lists, e.sortsOfOutput, e.otherEvents,
	}
	return func(yield func(suspect) bool) {
		for _, source := range sources {
			for _, s := range source() {
				if !yield(s) {
					return
				}
			}
		}
	}
}

// boundaries suspects the odd boundaries together, since shrinking left only those that matter.
func (e evidence) boundaries() []suspect {
	part := "a read"
	if e.Framing == framing.WebSocket {
		part = "a fragment"
	}
	var triggers []string
	for _, b := range oddBoundaries(e.Response) {
		triggers = append(triggers, describeBoundary(e.Events[b.event].Raw, b, part))
	}
	if len(triggers) == 0 {
		return nil
	}
	if len(triggers) > 3 {
		triggers = append(triggers[:2], fmt.Sprintf("%d more such things happen", len(triggers)-2))
	}
	return []suspect{{strings.Join(triggers, ", and "), e.Tidy()}}
}

// describeBoundary takes the name of the parts into which splits divide an event.
func describeBoundary(raw []byte, b boundary, part string) string {
	n := b.event + 1
	before, after := raw[:b.at], raw[b.at:]
	switch {
	case b.at == 0:
		return fmt.Sprintf("events %d and %d arrive in one read", n, n+1)
	case !utf8.RuneStart(after[0]):
		return fmt.Sprintf("%s ends inside the character %s of event %d", part, printable.Quote(characterAround(raw, b.at)), n)
	case after[0] == '\n' && before[b.at-1] == '\r':
		return fmt.Sprintf("%s ends between CR and LF in event %d", part, n)
	case len(bytes.TrimSpace(after)) == 0:
		return fmt.Sprintf("%s ends just before the line end that closes event %d", part, n)
	default:
		return fmt.Sprintf("%s ends inside event %d, after `%s`", part, n, printable.Line(printable.Tail(string(before), 24)))
	}
}

func characterAround(text []byte, at int) string {
	for at > 0 && !utf8.RuneStart(text[at]) {
		at--
	}
	r, _ := utf8.DecodeRune(text[at:])
	return string(r)
}

// unusualSpellings are legal ways to write an event. Putting usual in place of
// the pattern's first group gives the common way.
var unusualSpellings = []struct {
	trigger string
	pattern *regexp.Regexp
	usual   string
}{
	{"lines end in CRLF", regexp.MustCompile(`(\r)\n`), ""},
	{`there is no space after "data:"`, regexp.MustCompile(`(?m)^(?:data|event):()[^ ]`), " "},
	{"the stream has a comment line", regexp.MustCompile(`^(:.*\n\s*)`), ""},
}

// spellings suspects each unusual spelling, and then all of them together.
func (e evidence) spellings() (suspects []suspect) {
	if e.Framing == framing.GRPC || e.Framing == framing.EventStream || e.Framing == framing.WebSocket {
		return nil
	}
	var triggers []string
	allUsual := e.Response
	for _, spelling := range unusualSpellings {
		respelled, isUsed := respell(e.Response, spelling.pattern, spelling.usual)
		if isUsed {
			suspects = append(suspects, suspect{spelling.trigger, respelled})
			triggers = append(triggers, spelling.trigger)
			allUsual, _ = respell(allUsual, spelling.pattern, spelling.usual)
		}
	}
	if len(triggers) > 1 {
		suspects = append(suspects, suspect{strings.Join(triggers, ", or "), allUsual})
	}
	return suspects
}

func respell(r reshape.Response, pattern *regexp.Regexp, with string) (_ reshape.Response, changed bool) {
	r = r.Map(func(_ int, event *reshape.Event) {
		if event.ReplaceAll(pattern, with) {
			changed = true
		}
	})
	return r.Only(func(i int) bool { return len(r.Events[i].Raw) > 0 }), changed
}

func (e evidence) status() []suspect {
	if status := e.Head.Response.Status; status >= http.StatusBadRequest {
		return []suspect{{fmt.Sprint("the server answers with status ", status), e.baseline}}
	}
	return nil
}

// ending suspects a cut, an error event, and an end that is missing.
func (e evidence) ending() []suspect {
	closed := e.Response
	closed.Head.End = tape.End{Offset: e.Head.End.Offset, Outcome: tape.Complete, Trailers: e.baseline.Head.End.Trailers}
	failure := slices.IndexFunc(e.Events, func(event reshape.Event) bool { return event.Role == reshape.Failure })
	switch {
	case e.Framing == framing.WebSocket && !e.verdict.failed:
		return nil
	case e.Head.End.Outcome != tape.Complete:
		const trigger = "the connection is cut before the response ends"
		return []suspect{{trigger, closed}, {trigger, e.endedNormally(closed)}}
	case len(e.Events) == 0:
		return []suspect{{"the response has no body", e.baseline}}
	case failure >= 0:
		trigger := describeEvent(failure, e.Events[failure])
		rest := e.Only(func(i int) bool { return i != failure })
		return []suspect{{trigger, rest}, {trigger, e.endedNormally(rest)}}
	case e.verdict.failed && !e.Concluded:
		return []suspect{{"the stream stops before its last event", e.endedNormally(closed)}}
	default:
		return nil
	}
}

var deltaStart = regexp.MustCompile(`"delta"\s*:\s*\{()\s*"`)

// omissions suspects what the analyzer found to be missing, by supplying it.
func (e evidence) omissions() (suspects []suspect) {
	for _, check := range e.verdict.checks {
		switch check {
		case "missing-finish-reason":
			suspects = append(suspects, suspect{"the stream has no finish reason", e.endedNormally(e.Response)})
		case "missing-terminator":
			suspects = append(suspects, suspect{"the stream has no terminator", e.endedNormally(e.Response)})
		case "missing-role":
			withRole, _ := respell(e.Response, deltaStart, `"role":"assistant",`)
			suspects = append(suspects, suspect{"no delta has a role", withRole})
		}
	}
	return suspects
}

// endedNormally puts the baseline's ending in place of all that follows r's output.
func (e evidence) endedNormally(r reshape.Response) reshape.Response {
	if afterOutput(r) == 0 {
		return e.baseline
	}
	r.Events = slices.Concat(r.Events[:afterOutput(r)], e.baseline.Events[afterOutput(e.baseline):])
	return r
}

// afterOutput returns the position after the last event of output, or 0 if there is none.
func afterOutput(r reshape.Response) int {
	for i, event := range slices.Backward(r.Events) {
		if event.Role == reshape.Output {
			return i + 1
		}
	}
	return 0
}

// optionalEvents suspects each event that has no output and no part in the stream's structure.
func (e evidence) optionalEvents() []suspect {
	return e.eachEvent(func(role reshape.Role) bool { return role == reshape.Filler || role == reshape.Usage })
}

// otherEvents come last. Without its finish reason, say, a client may pass only because it never acts on the output.
func (e evidence) otherEvents() []suspect {
	outputs := e.eachEvent(func(role reshape.Role) bool { return role == reshape.Output })
	return append(outputs, e.eachEvent(reshape.Role.IsStructural)...)
}

func (e evidence) eachEvent(wanted func(reshape.Role) bool) (suspects []suspect) {
	for i, event := range e.Events {
		if wanted(event.Role) && len(suspects) < maxSuspectEvents {
			suspects = append(suspects, suspect{describeEvent(i, event), e.Only(func(j int) bool { return j != i })})
		}
	}
	return suspects
}

var emptyChoices = regexp.MustCompile(`"choices"\s*:\s*\[\s*\]`)

func describeEvent(i int, event reshape.Event) string {
	switch {
	case emptyChoices.Match(event.Raw) && event.Role == reshape.Usage:
		return fmt.Sprintf(`event %d reports usage and its "choices" list is empty`, i+1)
	case emptyChoices.Match(event.Raw):
		return fmt.Sprintf(`the "choices" list of event %d is empty`, i+1)
	default:
		return fmt.Sprintf("event %d is `%s`", i+1, printable.Line(printable.Head(string(bytes.TrimSpace(event.Raw)), 160)))
	}
}
