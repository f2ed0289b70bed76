package main

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/tape"
)

func TestReplayRunsACommandAndReturnsItsStatus(t *testing.T) {
	client, stream := buildClient(t, "client"), chatStream(t, 6, false)
	if got := clitest.Run(t, "replay", stream, "--", client, "none"); got.Status != 0 || got.Stdout != " word0 word1\n" {
		t.Errorf("a sound client: %+v", got)
	}
	if got := clitest.Run(t, "replay", stream, "--shape", "merge", "--", client, "read-is-event"); got.Status != 1 {
		t.Errorf("a faulty client: %+v", got)
	}
	got := clitest.Run(t, "replay", clitest.Fixture("servers/llamacpp-chat-stream.jsonl"), "--", client, "none")
	clitest.Contains(t, got.Stderr, "no recording matches POST /v1/chat/completions", "exchange e1: max_tokens is absent, recorded")
}

func TestReplayRefusesBadFlagsAndEmptyInput(t *testing.T) {
	stream := chatStream(t, 6, false)
	for says, args := range map[string][]string{
		`no shape "wavy"; use`: {stream, "--shape", "wavy"},
		"the speed is -1":      {stream, "--speed", "-1"},
		"no response":          {clitest.WriteFile(t, "asked.jsonl", `{"exchange":"e","kind":"request","method":"GET"}`)},
	} {
		if got := clitest.Run(t, append([]string{"replay"}, args...)...); got.Status != 2 || !strings.Contains(got.Stderr, says) {
			t.Errorf("%q: %+v", args, got)
		}
	}
}

// simultaneousStreams is a tape of chat streams that overlap.
func simultaneousStreams(tb testing.TB, streams, tokens int, ttft, tpot time.Duration) string {
	var text strings.Builder
	writer, random := tape.NewTextWriter(&text), rand.New(rand.NewPCG(1, 2))
	about := func(d time.Duration) time.Duration { return d/2 + time.Duration(random.Int64N(int64(d))) }
	for i := range streams {
		x := &tape.Exchange{
			ID: fmt.Sprint("e", i), Start: time.Unix(1, 0).Add(ttft * time.Duration(i) / time.Duration(streams)),
			Request: tape.Request{Method: "POST", Target: "/v1/chat/completions", Data: fmt.Appendf(nil, `{"seed":%d}`, i)},
		}
		at := about(ttft)
		x.Response = tape.Response{Offset: tape.At(at), Status: 200, Headers: tape.Headers{{Name: "content-type", Value: "text/event-stream"}}}
		for range tokens {
			data := fmt.Appendf(nil, `data: {"choices":[{"index":0,"delta":{"content":" w%d"}}]}`+"\n\n", random.IntN(1000))
			x.Chunks, at = append(x.Chunks, tape.Chunk{Offset: tape.At(at), Data: data}), at+about(tpot)
		}
		ending := fmt.Appendf(nil, `data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}],"usage":{"completion_tokens":%d}}`+"\n\ndata: [DONE]\n\n", tokens)
		x.Chunks, x.End = append(x.Chunks, tape.Chunk{Offset: tape.At(at), Data: ending}), tape.End{Offset: tape.At(at), Outcome: tape.Complete}
		if err := writer.Write(x); err != nil {
			tb.Fatal(err)
		}
	}
	if err := writer.Close(); err != nil {
		tb.Fatal(err)
	}
	return clitest.WriteFile(tb, "source.jsonl", text.String())
}

// recordReplay replays source, records that with resend, and requires the same bytes.
func recordReplay(tb testing.TB, source string) (again string) {
	again = filepath.Join(tb.TempDir(), "again")
	clitest.OK(tb, "resend", source, "--upstream", clitest.Start(tb, "replay", source, "--listen", "127.0.0.1:0").URL, "--out", again)
	bodies := func(path string) map[string]string {
		found := map[string]string{}
		for e, err := range input.Read(tb.Context(), []string{path}, input.Options{}) {
			if err != nil {
				tb.Fatal(err)
			}
			found[string(e.Exchange.RequestBody())] = string(e.Exchange.Body())
		}
		return found
	}
	if !maps.Equal(bodies(source), bodies(again)) {
		tb.Error("the recording of the replay has other bytes than its source")
	}
	return again
}

func TestRecordingAReplayGivesTheSameBytes(t *testing.T) {
	recordReplay(t, simultaneousStreams(t, 100, 10, 50*time.Millisecond, 5*time.Millisecond))
}

// BenchmarkReplayFidelity reports how far the medians of a recorded replay are
// from those of its source, with 100 streams at once.
func BenchmarkReplayFidelity(b *testing.B) {
	source := simultaneousStreams(b, 100, 200, 300*time.Millisecond, 20*time.Millisecond)
	medians := func(path string) (ttft, tpot float64) {
		summary := clitest.Decode[struct {
			TTFT struct{ P50 float64 } `json:"ttft_ms"`
			TPOT struct{ P50 float64 } `json:"tpot_ms"`
		}](b, clitest.OK(b, "analyze", path, "--format", "json"))[0]
		return summary.TTFT.P50, summary.TPOT.P50
	}
	wantTTFT, wantTPOT := medians(source)
	var worstTTFT, worstTPOT float64
	for b.Loop() {
		ttft, tpot := medians(recordReplay(b, source))
		worstTTFT, worstTPOT = max(worstTTFT, math.Abs(ttft/wantTTFT-1)), max(worstTPOT, math.Abs(tpot/wantTPOT-1))
	}
	b.ReportMetric(100*worstTTFT, "%-ttft-error")
	b.ReportMetric(100*worstTPOT, "%-tpot-error")
	if max(worstTTFT, worstTPOT) > 0.02 {
		b.Errorf("TTFT is off by %.2f%% and TPOT by %.2f%%; the target is 2%%", 100*worstTTFT, 100*worstTPOT)
	}
}
