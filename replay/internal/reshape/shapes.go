package reshape

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokentape/tokentape/formats/framing"
)

// A Change is a way to alter a stream. Where it does not apply, it leaves the stream as it is.
type Change struct {
	Name  string
	Apply func(Stream, *rand.Rand) Stream
}

// Shapes are the changes that keep a stream's meaning, so that every client must
// accept them. They are in the order in which they combine.
var Shapes = []Change{
	{"comments", addComments},
	{"no-space", rewriteSSE(regexp.MustCompile(`(?m)^(?:data|event|id):( )[^ ]`), "")},
	{"crlf", rewriteSSE(regexp.MustCompile(`(\r\n|\r|\n)`), "\r\n")},
	{"merge", merge},
	{"split", splitAt(anywhere)},
	{"split-characters", func(s Stream, random *rand.Rand) Stream { return splitAt(insideCharacter)(unescape(s), random) }},
	{"split-line-ends", splitAt(insideLineEnds)},
	{"bytes", splitAt(everywhere)},
}

// Apply makes the named faults and then the named shapes, in the order of their lists.
func (s Stream) Apply(names []string, seed uint64) Stream {
	random := rand.New(rand.NewPCG(seed, 0))
	for _, change := range slices.Concat(Faults, Shapes) {
		if slices.Contains(names, change.Name) {
			s = change.Apply(s, random)
		}
	}
	return s
}

// addComments puts keep-alive comments before events, with a blank line and without.
func addComments(s Stream, _ *rand.Rand) Stream {
	if s.Framing != framing.SSE {
		return s
	}
	var events []Event
	for i, e := range s.Events {
		if comment := []string{": keep-alive\n\n", ": keep-alive\n"}[i%2]; !bytes.HasPrefix(e.Raw, []byte("\ufeff")) {
			events = append(events, Event{Raw: []byte(comment), Offset: e.Offset})
		}
		events = append(events, e)
	}
	s.Events = events
	return s
}

// rewriteSSE replaces the first group of each match.
func rewriteSSE(pattern *regexp.Regexp, with string) func(Stream, *rand.Rand) Stream {
	return func(s Stream, _ *rand.Rand) Stream {
		if s.Framing != framing.SSE {
			return s
		}
		return s.Map(func(_ int, e *Event) {
			for _, at := range slices.Backward(pattern.FindAllSubmatchIndex(e.Raw, -1)) {
				e.Replace(at[2], at[3], []byte(with))
			}
		})
	}
}

// merge puts two to eight events in each read.
func merge(s Stream, random *rand.Rand) Stream {
	left := 0
	return s.Map(func(_ int, e *Event) {
		if left == 0 {
			left = 2 + random.IntN(7)
		}
		left--
		e.Splits, e.Merged = nil, left > 0
	})
}

func splitAt(places func(raw []byte, random *rand.Rand) []int) func(Stream, *rand.Rand) Stream {
	return func(s Stream, random *rand.Rand) Stream {
		return s.Map(func(_ int, e *Event) {
			if len(e.Raw) > 1 {
				e.Splits = slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.Splits, places(e.Raw, random)))))
			}
		})
	}
}

func anywhere(raw []byte, random *rand.Rand) []int { return []int{1 + random.IntN(len(raw)-1)} }

func everywhere(raw []byte, _ *rand.Rand) []int {
	return placesWhere(raw, func(int) bool { return true })
}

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

var escape = regexp.MustCompile(`\\u[dD][89abAB]\w\w\\u\w{4}|\\u\w{4}|\\.`)

// unescape spells letters as UTF-8, as JSON allows, so that there are characters to split.
func unescape(s Stream) Stream {
	if s.Framing == framing.GRPC || s.Framing == framing.EventStream {
		return s
	}
	return s.Map(func(_ int, e *Event) {
		for _, at := range slices.Backward(escape.FindAllIndex(e.Raw, -1)) {
			var text string
			if json.Unmarshal([]byte(`"`+string(e.Raw[at[0]:at[1]])+`"`), &text) != nil {
				continue
			}
			if r, _ := utf8.DecodeRuneInString(text); r > 0xa0 && r != utf8.RuneError && r != '\u2028' && r != '\u2029' {
				e.Replace(at[0], at[1], []byte(text))
			}
		}
	})
}

// Names lists changes by name.
func Names(changes []Change) []string {
	names := make([]string, len(changes))
	for i, change := range changes {
		names[i] = change.Name
	}
	return names
}

// CheckNames returns an error unless all the shapes and faults exist.
func CheckNames(shapes, faults []string) error {
	return cmp.Or(checkNames("shape", Shapes, shapes), checkNames("fault", Faults, faults))
}

func checkNames(sort string, changes []Change, names []string) error {
	for _, name := range names {
		if known := Names(changes); !slices.Contains(known, name) {
			return fmt.Errorf("there is no %s %q; use %s", sort, name, strings.Join(known, ", "))
		}
	}
	return nil
}
