package reshape

import (
	"bytes"
	"encoding/json"
	"iter"
	"math/rand/v2"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/tokentape/tokentape/formats/framing"
)

// shapes are the changes that keep a stream's meaning, so that every client must
// accept them. They are in the order in which they combine.
var shapes = []change{
	{name: "comments", alter: addComments},
	{name: "no-space", alter: respellSSE(regexp.MustCompile(`(?m)^(?:data|event|id):( )[^ ]`), "")},
	{name: "crlf", alter: respellSSE(regexp.MustCompile(`(\r\n|\r|\n)`), "\r\n")},
	{name: "merge", alter: merge},
	{name: "split", alter: splitAt(anywhere)},
	{name: "split-characters", alter: splitCharacters},
	{name: "split-line-ends", alter: splitAt(insideLineEnds)},
	{name: "bytes", alter: splitBytes},
}

// addComments puts keep-alive comments before events, in turn with a blank line and without.
func addComments(events iter.Seq[Event], kind framing.Kind, _ *rand.Rand) iter.Seq[Event] {
	if kind != framing.SSE {
		return events
	}
	return func(yield func(Event) bool) {
		comment, nextComment := ": keep-alive\n\n", ": keep-alive\n"
		for e := range events {
			mustComeFirst := bytes.HasPrefix(e.Raw, []byte("\ufeff"))
			if !mustComeFirst && !yield(Event{Raw: []byte(comment), Offset: e.Offset}) {
				return
			}
			if !yield(e) {
				return
			}
			comment, nextComment = nextComment, comment
		}
	}
}

// respellSSE replaces the first group of each match.
func respellSSE(pattern *regexp.Regexp, with string) alteration {
	return func(events iter.Seq[Event], kind framing.Kind, _ *rand.Rand) iter.Seq[Event] {
		if kind != framing.SSE {
			return events
		}
		return eachEvent(events, func(e *Event) { e.ReplaceAll(pattern, with) })
	}
}

// merge puts two to eight events in each read.
func merge(events iter.Seq[Event], _ framing.Kind, random *rand.Rand) iter.Seq[Event] {
	left := 0
	return eachEvent(events, func(e *Event) {
		if left == 0 {
			left = 2 + random.IntN(7)
		}
		left--
		e.Splits = nil
		e.Merged = left > 0 && (e.message == nil || !e.message.endsRead)
	})
}

func splitAt(places func(raw []byte, random *rand.Rand) []int) alteration {
	return func(events iter.Seq[Event], _ framing.Kind, random *rand.Rand) iter.Seq[Event] {
		return eachEvent(events, func(e *Event) {
			if len(e.Raw) > 1 {
				splits := slices.Concat(e.Splits, places(e.Raw, random))
				slices.Sort(splits)
				e.Splits = slices.Compact(splits)
			}
		})
	}
}

func splitBytes(events iter.Seq[Event], _ framing.Kind, _ *rand.Rand) iter.Seq[Event] {
	return eachEvent(events, func(e *Event) {
		e.bytewise = true
		e.Merged = false
	})
}

func splitCharacters(events iter.Seq[Event], kind framing.Kind, random *rand.Rand) iter.Seq[Event] {
	if kind != framing.GRPC && kind != framing.EventStream {
		events = eachEvent(events, unescape)
	}
	return splitAt(insideCharacter)(events, kind, random)
}

func anywhere(raw []byte, random *rand.Rand) []int { return []int{1 + random.IntN(len(raw)-1)} }

func insideCharacter(raw []byte, random *rand.Rand) []int {
	places := placesWhere(raw, func(at int) bool { return !utf8.RuneStart(raw[at]) })
	if len(places) == 0 {
		return nil
	}
	return []int{places[random.IntN(len(places))]}
}

// insideLineEnds splits CR from LF, and a line from the blank line after it.
func insideLineEnds(raw []byte, _ *rand.Rand) []int {
	isLineEnd := func(b byte) bool { return b == '\r' || b == '\n' }
	return placesWhere(raw, func(at int) bool { return isLineEnd(raw[at]) && (isLineEnd(raw[at-1]) || at == len(raw)-1) })
}

func placesWhere(raw []byte, wanted func(at int) bool) (places []int) {
	for at := 1; at < len(raw); at++ {
		if wanted(at) {
			places = append(places, at)
		}
	}
	return places
}

// escape matches a surrogate pair, a \u escape, or any other escape.
var escape = regexp.MustCompile(`\\u[dD][89abAB]\w\w\\u\w{4}|\\u\w{4}|\\.`)

// unescape spells letters as UTF-8, as JSON allows, so that there are characters to split.
func unescape(e *Event) {
	var edits []Edit
	for _, match := range escape.FindAllIndex(e.Raw, -1) {
		var text string
		if json.Unmarshal([]byte(`"`+string(e.Raw[match[0]:match[1]])+`"`), &text) != nil {
			continue
		}
		// Some clients take U+2028 and U+2029 for line ends.
		if r, _ := utf8.DecodeRuneInString(text); r > 0xa0 && r != utf8.RuneError && r != '\u2028' && r != '\u2029' {
			edits = append(edits, Edit{match[0], match[1], []byte(text)})
		}
	}
	e.Edit(edits...)
}
