package saved

import (
	"testing"

	"github.com/tokentape/tokentape/formats/tape"
)

func TestChunkedCodingIsUndoneWhereverReadsEnd(t *testing.T) {
	for wire, want := range map[string]string{
		"5\r\nHello\r\n7;ext=1\r\n, world\r\n0\r\n\r\n": "Hello, world",
		"data: not chunked\n\nat all":                   "data: not chunked\n\nat all",
	} {
		for split := range len(wire) {
			var d dechunker
			got := string(d.take([]byte(wire[:split]))) + string(d.take([]byte(wire[split:])))
			if got != want || d.unfinished() {
				t.Errorf("%q split at %d: got %q, unfinished %v", wire, split, got, d.unfinished())
			}
		}
	}
}

func TestChunkedBodyWithoutItsLastChunkIsUnfinished(t *testing.T) {
	var d dechunker
	d.take([]byte("5\r\nHello\r\n"))
	if !d.unfinished() {
		t.Error("it passes for finished")
	}
}

func TestOnlyTheDotsThatWereLineFeedsAreRestored(t *testing.T) {
	chunks := []tape.Chunk{{Data: []byte(`event: a.b.data: {"t":"Hi. \"x.","p":0.5}.`)}, {Data: []byte(`.data: [DONE]..`)}}
	restoreLineFeeds(chunks)
	got := string(chunks[0].Data) + "|" + string(chunks[1].Data)
	if want := "event: a.b\ndata: {\"t\":\"Hi. \\\"x.\",\"p\":0.5}\n|\ndata: [DONE]\n\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
