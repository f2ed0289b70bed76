package scrub

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobwas/ws"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
)

func frame(opcode ws.OpCode, isLast bool, payload string) []byte {
	header := ws.Header{Fin: isLast, OpCode: opcode, Masked: true, Mask: [4]byte{1, 2, 3, 4}}
	return framing.EncodeFrame(header, []byte(strings.ReplaceAll(payload, "@", secret)))
}

// socketOf has the same bytes go both ways.
func socketOf(target string, sent []byte, random *rand.Rand) *tape.Exchange {
	upgrade := tape.Headers{{Name: "upgrade", Value: "websocket"}}
	return &tape.Exchange{
		Request:       tape.Request{Method: "GET", Target: target, Headers: upgrade},
		Response:      tape.Response{Status: 101, Headers: upgrade},
		RequestChunks: cutAtRandom(sent, random),
		Chunks:        cutAtRandom(sent, random),
	}
}

// readable returns all that can be read of a socket: its bytes, its messages, and the parts of unfinished ones.
func readable(x *tape.Exchange) string {
	all := [][]byte{x.RequestBody(), x.Body()}
	socket := framing.OpenSocket(x)
	for m := range socket.Messages() {
		all = append(all, bytes.Clone(m.Data))
	}
	return string(bytes.Join(append(all, socket.Unfinished()...), []byte("\n")))
}

func TestSecretIsGoneFromEveryFrame(t *testing.T) {
	var sent []byte
	for _, message := range []string{
		`{"type":"session.update","session":{"instructions":"@","client_secret":{"value":"@"},"metadata":{"model":"@"},` +
			`"tools":[{"type":"mcp","authorization":"@","headers":{"@":"@","type":"@"}}]}}`,
		`{"type":"input_audio_buffer.append","audio":"@"}`,
		`{"type":"conversation.item.input_audio_transcription.completed","transcript":"@"}`,
		`{"type":"response.output_audio.delta","delta":"@"}`,
		`{"type":"response.output_text.delta","delta":"@"}`,
		`{"setup":{"sessionResumption":{"handle":"@"},"tools":[{"retrieval":{"apiKey":"@"}}]},"sessionResumptionUpdate":{"newHandle":"@"}}`,
		`{"realtimeInput":{"text":"@","audio":{"mimeType":"@;rate=8000","data":"@"}},"toolResponse":{"functionResponses":[{"response":{"model":"@"}}]}}`,
		`not JSON, @`,
	} {
		sent = append(sent, frame(ws.OpText, true, message)...)
	}
	sent = slices.Concat(sent, frame(ws.OpBinary, false, `{"text":"@`), frame(ws.OpPing, true, "@"), frame(ws.OpContinuation, true, `@"}`),
		frame(ws.OpClose, true, "\x03\xf3@"))

	random := rand.New(rand.NewPCG(1, 2))
	endings := [][]byte{nil, []byte(secret + secret), frame(ws.OpText, false, "@"), frame(ws.OpText, true, "@@@")[:20]}
	for _, target := range []string{"/v1/realtime", "/v1/responses", "/BidiGenerateContent", "/other"} {
		for _, ending := range endings {
			for _, skipped := range []int{0, 7} { // a recording may begin inside a frame
				x := socketOf(target, slices.Concat(sent, ending)[skipped:], random)
				for _, got := range []*tape.Exchange{scrubWhole(x, Options{}), scrubLive(x, Options{})} {
					if all := readable(got); strings.Contains(all, secret[1:]) || len(got.Body()) != len(x.Body()) {
						t.Fatalf("%s: the secret is in, or bytes are missing from, %q", target, all)
					}
				}
			}
		}
	}
}

func TestSoundBecomesSilenceOfTheSameLength(t *testing.T) {
	sent := frame(ws.OpText, true, `{"realtimeInput":{"audio":{"mimeType":"audio/pcm;rate=16000","data":"q83v+/8="}},"serverContent":{}}`)
	got := readable(scrubWhole(socketOf("/", sent, rand.New(rand.NewPCG(1, 2))), Options{}))
	if !strings.Contains(got, `{"realtimeInput":{"audio":{"mimeType":"audio/pcm;rate=16000","data":"AAAAAAA="}}`) {
		t.Errorf("%q", got)
	}
}

func TestSocketThatEndsInsideAMessageStillDoes(t *testing.T) {
	whole := frame(ws.OpText, true, strings.Repeat("@", 30))
	for size := 1; size < len(whole); size++ {
		socket := framing.OpenSocket(scrubWhole(socketOf("/", whole[:size], rand.New(rand.NewPCG(1, 2))), Options{}))
		if messages := slices.Collect(socket.Messages()); len(messages) > 0 || socket.Err() != nil || !socket.ServerPending() {
			t.Errorf("cut at %d: %d messages, error %v", size, len(messages), socket.Err())
		}
	}
}

func TestRealSocketsKeepTheirFiguresAndLoseTheirWords(t *testing.T) {
	analyzer, _ := analyze.New(analyze.Options{Text: true})
	figures := func(x *tape.Exchange) (rows []string) {
		for _, r := range analyzer.Requests(x) {
			rows = append(rows, fmt.Sprint(r.Dialect, r.Result, *r.Model, *r.TTFT, *r.E2E, r.Audio == nil, len(r.Text), r.Findings))
		}
		return rows
	}
	paths, _ := filepath.Glob("../../testdata/websockets/*.jsonl")
	for _, path := range paths {
		for x, err := range tape.Read(path) {
			if err != nil {
				t.Fatal(err)
			}
			for _, got := range []*tape.Exchange{scrubWhole(x, Options{}), scrubLive(x, Options{})} {
				if want := figures(x); len(want) < 2 || !slices.Equal(figures(got), want) {
					t.Errorf("%s: got %q, want %q", path, figures(got), want)
				}
				if all := readable(got); strings.Contains(all, "terrace") || strings.Contains(all, "hill path") {
					t.Errorf("%s: words are left in %q", path, all)
				}
			}
		}
	}
	if len(paths) == 0 {
		t.Error("no fixtures")
	}
}
