package stream_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/tokentape/tokentape/analyze/internal/streamtest"
	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/tape"
)

// meaning is all of a decoding that does not depend on when the bytes came.
func meaning(x *tape.Exchange) string { return streamtest.Meaning(readAll(x)) }

// fixtures returns every exchange in testdata, and the public cases too if they are at hand.
func fixtures(t *testing.T) map[string]*tape.Exchange {
	const publicCases = "../../../shared/cases/public/streams"
	paths := []string{"../../testdata/servers", "../../testdata/faults", "../../testdata/metrics"}
	if _, err := os.Stat(publicCases); err == nil && !testing.Short() {
		paths = append(paths, publicCases)
	}
	exchanges := map[string]*tape.Exchange{}
	for e, err := range input.Read(t.Context(), paths, input.Options{}) {
		if err != nil {
			t.Fatal(err)
		}
		exchanges[fmt.Sprint(e.File, "#", e.Index)] = e.Exchange.Clone()
	}
	return exchanges
}

func withBody(x *tape.Exchange, body []byte, nextSize func() int) *tape.Exchange {
	x = x.Clone()
	x.Chunks = nil
	for len(body) > 0 {
		size := min(nextSize(), len(body))
		x.Chunks = append(x.Chunks, tape.Chunk{Data: body[:size]})
		body = body[size:]
	}
	return x
}

func TestDecodingIsTheSameHoweverTheBodyIsCut(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	exchanges := fixtures(t)
	for _, name := range slices.Sorted(maps.Keys(exchanges)) {
		x := exchanges[name]
		want := meaning(withBody(x, x.Body(), func() int { return 1 << 30 }))
		for _, most := range []int{1, 7, 300} {
			if got := meaning(withBody(x, x.Body(), func() int { return 1 + random.IntN(most) })); got != want {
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
		if got := meaning(withBody(x, compressed.Bytes(), func() int { return 1 + random.IntN(99) })); got != want {
			t.Fatalf("%s in gzip:\nwant %s\n got %s", name, want, got)
		}
	}
}

// TestShortcutGivesTheSlowPathsAnswers repeats, drops, moves and corrupts the events of every fixture.
func TestShortcutGivesTheSlowPathsAnswers(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 0))
	checker := streamtest.NewShortcutChecker(nil)
	exchanges := fixtures(t)
	for _, name := range slices.Sorted(maps.Keys(exchanges)) {
		x := exchanges[name]
		checker.Compare(t, x)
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
			checker.Compare(t, withBody(x, bytes.Join(events, nil), func() int { return 500 }))
			oneToAChunk := x.Clone()
			oneToAChunk.Chunks = nil
			for i, event := range events {
				oneToAChunk.Chunks = append(oneToAChunk.Chunks, tape.Chunk{Offset: tape.At(time.Duration(i)), Data: event})
			}
			checker.Compare(t, oneToAChunk)
		}
	}
}
