package reshape

import (
	"bytes"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/tape"
)

func chunkTexts(x *tape.Exchange) (texts []string) {
	for _, c := range x.Chunks {
		texts = append(texts, string(c.Data))
	}
	return texts
}

func parse(t *testing.T, chunks ...string) Stream {
	t.Helper()
	x := &tape.Exchange{End: tape.End{Outcome: tape.Complete}}
	for _, c := range chunks {
		x.Chunks = append(x.Chunks, tape.Chunk{Data: []byte(c)})
	}
	s, err := Parse(x)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestEveryFixtureGoesBackTogetherWithItsBoundaries(t *testing.T) {
	files, _ := filepath.Glob("../../../testdata/*/*-*")
	for e, err := range input.Read(t.Context(), files, input.Options{}) {
		if err != nil {
			t.Fatal(err)
		}
		s, err := Parse(e.Exchange)
		if got, want := chunkTexts(s.Exchange()), chunkTexts(e.Exchange); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: %v: got %q, want %q", e.File, err, got, want)
		}
	}
}

func TestShapes(t *testing.T) {
	s := parse(t, "data: \"\\u00e9\\\\u00e9\"\n\n", "data: 2\n\n")
	for names, want := range map[string][]string{
		"crlf no-space":        {"data:\"\\u00e9\\\\u00e9\"\r\n\r\n", "data:2\r\n\r\n"},
		"merge":                {string(s.Exchange().Body())},
		"comments":             {": keep-alive\n\n", string(s.Events[0].Raw), ": keep-alive\n", "data: 2\n\n"},
		"split-characters":     {"data: \"\xc3", "\xa9\\\\u00e9\"\n\n", "data: 2\n\n"},
		"split-line-ends crlf": {"data: \"\\u00e9\\\\u00e9\"\r", "\n", "\r", "\n", "data: 2\r", "\n", "\r", "\n"},
	} {
		if got := chunkTexts(s.Apply(strings.Fields(names), 0).Exchange()); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", names, got, want)
		}
	}
	split := func(seed uint64) *tape.Exchange { return s.Apply([]string{"split"}, seed).Exchange() }
	if x := split(1); len(x.Chunks) != 4 || !bytes.Equal(x.Body(), s.Exchange().Body()) || !reflect.DeepEqual(x, split(1)) || reflect.DeepEqual(x, split(2)) {
		t.Errorf("split gave %q, and %q with another seed", chunkTexts(x), chunkTexts(split(2)))
	}
}

func TestFuseKeepsTheText(t *testing.T) {
	event := func(text string) string { return `data: {"text_output":"` + text + `"}` + "\n\n" }
	s := parse(t, event("a"), event("b"), event(`\n`), event("d"), event("e"))
	got := chunkTexts(s.Fuse(s.Meanings(), func(i int) bool { return i == 1 || i == 3 }).Exchange())
	if want := []string{event(`ab\n`), event("de")}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
