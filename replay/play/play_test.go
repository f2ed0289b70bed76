package play

import (
	"slices"
	"testing"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

func TestPrepareMakesASavedBodyAResponse(t *testing.T) {
	for contentType, events := range map[string][]string{
		"text/event-stream":    {"data: 1\n\n", ": ping\n", "data: 2\n\n"},
		"application/x-ndjson": {"{}\n", "{}\n"},
		"application/json":     {"{}"},
	} {
		var body []byte
		for _, e := range events {
			body = append(body, e...)
		}
		x := Prepare(&tape.Exchange{Chunks: []tape.Chunk{{Data: body}}})
		sameChunks := slices.EqualFunc(x.Chunks, events, func(c tape.Chunk, e string) bool { return string(c.Data) == e })
		if x.Response.Status != 200 || x.Response.Headers.Get("content-type") != contentType || !sameChunks {
			t.Errorf("%s: got %+v with %d chunks", contentType, x.Response, len(x.Chunks))
		}
	}
}

func TestHangUpAfterTheTerminatorIsACompleteResponse(t *testing.T) {
	const piece = `data: {"choices":[{"delta":{"content":"a"}}]}` + "\n\n"
	for body, want := range map[string]tape.Outcome{piece: tape.ClientClosed, piece + "data: [DONE]\n\n": tape.Complete} {
		x := Prepare(&tape.Exchange{Chunks: []tape.Chunk{{Data: []byte(body)}}, End: tape.End{Outcome: tape.ClientClosed}})
		if x.End.Outcome != want {
			t.Errorf("%q ends as %s", body, x.End.Outcome)
		}
	}
}

func TestBoundaryInsideAnEventGetsALongerPause(t *testing.T) {
	x := new(tape.Exchange)
	for i, data := range []string{"data: 1\n\n", "data:", " 2\n\n"} {
		x.Chunks = append(x.Chunks, tape.Chunk{Offset: tape.At(time.Duration(i) * time.Second), Data: []byte(data)})
	}
	s := newSpacer(&Player{Speed: 1, Gap: time.Millisecond}, Reply{Exchange: x})
	for i, want := range []boundary{{}, {pause: time.Millisecond}, {pause: maxInsidePause, firm: true}} {
		if got := s.before(x.Chunks[i]); got != want {
			t.Errorf("chunk %d: got %+v, want %+v", i, got, want)
		}
	}
}

func TestUnderV1(t *testing.T) {
	for _, target := range []string{"/models", "/v1/models?x=1", "/api/v1/mod%65ls"} {
		if got := UnderV1(Route("GET", target)); got != "GET /v1/models" {
			t.Errorf("%s: got %s", target, got)
		}
	}
}
