package streamtest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/analyze/internal/check"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/tape"
)

// Meaning describes all that the streams say, and nothing that depends on how their bytes were cut into chunks.
func Meaning(streams []*stream.Stream) string {
	var text strings.Builder
	for _, s := range streams {
		timings, _ := json.Marshal(s.Timings) // its figures are finite
		fmt.Fprintln(&text, s.Dialect.Name, s.Model, s.ResponseID, s.Streamed, s.Result, s.Error, s.Terminator)
		fmt.Fprintln(&text, s.Choices, s.Outputs, s.Usage, string(timings), s.HidesReasoning())
		for _, c := range s.Channels {
			fmt.Fprintf(&text, "%v %v %v %q\n", c.Channel, c.Call, c.Pattern, c.Meant)
		}
		for _, t := range s.Tensors {
			fmt.Fprintln(&text, t.Event, t.Name, t.Datatype, t.Shape, t.Len())
		}
		listed, known := s.ListedTokens()
		fmt.Fprintln(&text, listed, known)
		check.Each(s, func(c *check.Check, found *check.Evidence) {
			fmt.Fprintln(&text, c.ID, found.Event, found.Message, found.Excerpt)
		})
	}
	return text.String()
}

// A ShortcutChecker decodes with and without the shortcut for events that are alike.
type ShortcutChecker struct{ fast, slow stream.Reader }

// NewShortcutChecker returns a checker that reads every exchange in the dialect, or recognises it if that is nil.
func NewShortcutChecker(d *dialect.Dialect) *ShortcutChecker {
	return &ShortcutChecker{stream.Reader{Dialect: d}, stream.Reader{Dialect: d, ParseEvery: true}}
}

// Compare fails the test if the shortcut changes anything.
func (c *ShortcutChecker) Compare(t testing.TB, x *tape.Exchange) {
	t.Helper()
	everything := func(r *stream.Reader) string {
		streams := r.Read(x)
		var text strings.Builder
		text.WriteString(Meaning(streams))
		for _, s := range streams {
			fmt.Fprintln(&text, s.Events)
		}
		return text.String()
	}
	fast := everything(&c.fast)
	slow := everything(&c.slow)
	if fast != slow {
		t.Fatalf("body %q\nfast %s\nslow %s", x.Body(), fast, slow)
	}
}
