package analyze

import (
	"bytes"
	"compress/gzip"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

// meaning is all of an analysis that does not depend on when the bytes came.
func meaning(t *testing.T, x *tape.Exchange) string {
	requests := newAnalyzer(t, Options{Text: true}).Requests(x)
	for i := range requests {
		requests[i].TTFB, requests[i].E2E = nil, nil
	}
	return asJSON(t, requests)
}

func withBody(x *tape.Exchange, body []byte, nextSize func() int) *tape.Exchange {
	x = x.Clone()
	for x.Chunks = nil; len(body) > 0; {
		size := min(nextSize(), len(body))
		x.Chunks, body = append(x.Chunks, tape.Chunk{Data: body[:size]}), body[size:]
	}
	return x
}

func TestDecodingIsTheSameHoweverTheBodyIsCut(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	exchanges := fixtureExchanges(t, !testing.Short())
	for _, name := range slices.Sorted(maps.Keys(exchanges)) {
		x := exchanges[name]
		want := meaning(t, withBody(x, x.Body(), func() int { return 1 << 30 }))
		for _, most := range []int{1, 7, 300} {
			if got := meaning(t, withBody(x, x.Body(), func() int { return 1 + random.IntN(most) })); got != want {
				t.Fatalf("%s in chunks of up to %d:\nwant %s\n got %s", name, most, want, got)
			}
		}
		if len(x.Chunks) == 0 {
			continue
		}
		var compressed bytes.Buffer
		w, _ := gzip.NewWriterLevel(&compressed, gzip.HuffmanOnly)
		_, _ = w.Write(x.Body())
		_ = w.Close()
		if got := meaning(t, withBody(x, compressed.Bytes(), func() int { return 1 + random.IntN(99) })); got != want {
			t.Fatalf("%s in gzip:\nwant %s\n got %s", name, want, got)
		}
	}
}

// shortcutChecker analyses with and without the shortcut for events that are alike.
type shortcutChecker struct{ fast, slow *Analyzer }

func newShortcutChecker(t testing.TB, dialect string) shortcutChecker {
	options := Options{Dialect: dialect, Text: true, Evidence: true}
	c := shortcutChecker{newAnalyzer(t, options), newAnalyzer(t, options)}
	c.slow.reader.ParseEvery = true
	return c
}

func (c shortcutChecker) compare(t *testing.T, x *tape.Exchange) {
	t.Helper()
	everything := func(a *Analyzer) (text string) {
		for _, r := range a.Requests(x) {
			text += asJSON(t, []any{r, r.ITL, r.Evidence})
		}
		return text
	}
	if fast, slow := everything(c.fast), everything(c.slow); fast != slow {
		t.Fatalf("body %q\nfast %s\nslow %s", x.Body(), fast, slow)
	}
}

// TestShortcutGivesTheSlowPathsAnswers repeats, drops, moves and corrupts the events of every fixture.
func TestShortcutGivesTheSlowPathsAnswers(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 0))
	checker := newShortcutChecker(t, "")
	exchanges := fixtureExchanges(t, !testing.Short())
	for _, name := range slices.Sorted(maps.Keys(exchanges)) {
		x := exchanges[name]
		checker.compare(t, x)
		body, separator := x.Body(), []byte("\n\n")
		if !bytes.Contains(body, separator) {
			separator = separator[:1]
		}
		for range 8 {
			events := bytes.SplitAfter(bytes.Clone(body), separator)
			for range 1 + random.IntN(4) {
				i, j := random.IntN(len(events)), random.IntN(len(events))
				switch random.IntN(4) {
				case 0:
					events = slices.Insert(events, i, events[i], events[i])
				case 1:
					events[i], events[j] = events[j], events[i]
				case 2:
					events[i] = nil
				default:
					if len(events[i]) > 0 {
						const likely = "019 \"\\x}n\xff"
						events[i][random.IntN(len(events[i]))] = likely[random.IntN(len(likely))]
					}
				}
			}
			checker.compare(t, withBody(x, bytes.Join(events, nil), func() int { return 500 }))
			oneToAChunk := x.Clone()
			oneToAChunk.Chunks = nil
			for i, event := range events {
				oneToAChunk.Chunks = append(oneToAChunk.Chunks, tape.Chunk{Offset: tape.At(time.Duration(i)), Data: event})
			}
			checker.compare(t, oneToAChunk)
		}
	}
}
