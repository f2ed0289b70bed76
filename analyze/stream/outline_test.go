package stream_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/tape"
)

func TestOutlineFindsEachEventAndPiece(t *testing.T) {
	const chat = `data: {"model":"a","choices":[{"delta":{"content":"%s","reasoning":"%s"}}]}` + "\n"
	for name, c := range map[string]struct {
		body   string
		events int
		pieces []string
	}{
		"alike events":    {fmt.Sprintf(chat+"\n: ping\n"+chat+"\n", "a", `b\n`, "long", "r"), 3, []string{"a", `b\n`, "long", "r"}},
		"single newlines": {fmt.Sprintf(chat+chat+"\n", "a", "b", "a", "b"), 1, []string{"a", "b", "a", "b"}},
		"unknown dialect": {"data: {\"x\":\"a\"}\n\ndata: 2\n\ndata: cut", 3, nil},
	} {
		x := &tape.Exchange{Request: tape.Request{Method: "POST"}, Chunks: []tape.Chunk{{Data: []byte(c.body)}}}
		outline, err := new(stream.Reader).Outline(x)
		if err != nil {
			t.Fatal(err)
		}
		var pieces []string
		for _, e := range outline.Events {
			for _, p := range e.Pieces {
				pieces = append(pieces, string(outline.Body[e.Start:e.End][p.Start:p.End]))
			}
		}
		if len(outline.Events) != c.events || !slices.Equal(pieces, c.pieces) {
			t.Errorf("%s: %d events with the pieces %q", name, len(outline.Events), pieces)
		}
	}
}

func TestOutlineRefusesABodyThatCannotBeDecompressed(t *testing.T) {
	x := &tape.Exchange{Chunks: []tape.Chunk{{Data: []byte("\x1f\x8bthis is not gzip")}}}
	if _, err := new(stream.Reader).Outline(x); err == nil {
		t.Error("no error")
	}
}
