//go:build peers

package peers

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
	"github.com/tokentape/tokentape/formats/tape"
)

// A llamaReply is what a client saw, under the keys of a row of requests.
type llamaReply struct {
	Result       string  `json:"result"`
	Text         string  `json:"text"`
	InputTokens  int64   `json:"input_tokens"`
	OutputTokens int64   `json:"output_tokens"`
	TTFT         float64 `json:"ttft_ms"`
}

func llamaRows(t *testing.T, dir string) []llamaReply {
	return clitest.Decode[llamaReply](t, clitest.OK(t, "requests", dir, "--format", "jsonl", "--text"))
}

func chatByOpenAIGo(t *testing.T, client openai.Client, seed int64) llamaReply {
	reply, start := llamaReply{Result: "ok"}, time.Now()
	stream := client.Chat.Completions.NewStreaming(t.Context(), openai.ChatCompletionNewParams{
		Model: "tiny", Seed: openai.Int(seed), MaxTokens: openai.Int(40),
		// A prompt of its own each time makes the prefill long enough to measure.
		Messages:      []openai.ChatCompletionMessageParamUnion{openai.UserMessage(strings.Repeat(fmt.Sprint(seed, " rays of light "), 100))},
		StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
	})
	defer stream.Close()
	var all openai.ChatCompletionAccumulator
	for stream.Next() {
		all.AddChunk(stream.Current())
		if reply.TTFT == 0 && all.Choices[0].Message.Content != "" {
			reply.TTFT = time.Since(start).Seconds() * 1000
		}
	}
	if stream.Err() != nil {
		t.Fatal(stream.Err())
	}
	reply.Text, reply.InputTokens, reply.OutputTokens = all.Choices[0].Message.Content, all.Usage.PromptTokens, all.Usage.CompletionTokens
	return reply
}

func TestPeerRecordAgreesWithOpenAIGoOnLlamaServer(t *testing.T) {
	dir := t.TempDir()
	recorder := clitest.Start(t, "record", "--upstream", startLlama(t), "--listen", "127.0.0.1:0", "--out", dir)
	client := openai.NewClient(option.WithBaseURL(recorder.URL+"/v1"), option.WithAPIKey("none"), option.WithMaxRetries(0))
	var replies []llamaReply
	for seed := range int64(11) {
		replies = append(replies, chatByOpenAIGo(t, client, seed+1))
	}
	recorder.Stop(os.Interrupt)

	rows := llamaRows(t, dir)
	if len(rows) != len(replies) {
		t.Fatalf("%d rows for %d requests", len(rows), len(replies))
	}
	var lags, shares []float64
	for i, want := range replies {
		got := rows[i]
		lags, shares = append(lags, want.TTFT-got.TTFT), append(shares, got.TTFT/want.TTFT)
		got.TTFT, want.TTFT = 0, 0
		if got != want || want.Text == "" {
			t.Errorf("the tape says %+v and the client %+v", got, want)
		}
	}
	// The client's clock starts sooner and stops later; by how much is up to the scheduler.
	slices.Sort(lags)
	slices.Sort(shares)
	t.Logf("the client's TTFT is longer by %.2f ms at the median, and by %.2f to %.2f ms", lags[len(lags)/2], lags[0], lags[len(lags)-1])
	if lags[0] < 0 || shares[len(shares)/2] < 0.7 {
		t.Errorf("recorded TTFT as a share of the client's: %.3f", shares)
	}
}

func TestPeerRecordAgreesWithCurlOnLlamaServer(t *testing.T) {
	dir := t.TempDir()
	got := clitest.Run(t, "record", "--upstream", startLlama(t)+"/v1", "--out", dir, "--",
		"curl", "-sSN", "{url}/v1/completions", "-w", "%{stderr}took %{time_total} s\n",
		"-d", `{"prompt":"The rays of light","seed":3,"max_tokens":40,"stream":true}`)
	if got.Status != 0 {
		t.Fatalf("%+v", got)
	}
	for x, err := range tape.Read(dir) {
		if err != nil || string(x.Body()) != got.Stdout {
			t.Fatalf("the tape's bytes are not curl's: %v", err)
		}
	}
	want := llamaReply{Result: "ok"}
	for _, event := range clitest.Decode[openai.Completion](t, strings.NewReplacer("data: [DONE]", "", "data: {", "{").Replace(got.Stdout)) {
		want.Text += event.Choices[0].Text
		want.InputTokens, want.OutputTokens = event.Usage.PromptTokens, event.Usage.CompletionTokens
	}
	row := llamaRows(t, dir)[0]
	var total float64
	_, took, _ := strings.Cut(got.Stderr, "took ")
	if _, err := fmt.Sscan(took, &total); err != nil || row.TTFT <= 0 || row.TTFT >= total*1000 {
		t.Errorf("TTFT is %v ms, and curl took %s", row.TTFT, took)
	}
	row.TTFT = 0
	if row != want || want.Text == "" {
		t.Errorf("the tape says %+v and curl %+v", row, want)
	}
}

// llama-server announces keep-alive and closes after every stream, so a proxy
// that believes it fails some of these.
func TestPeerRecordSurvivesBackToBackStreamsToLlamaServer(t *testing.T) {
	const requests = 2000
	dir := t.TempDir()
	recorder := clitest.Start(t, "record", "--upstream", startLlama(t), "--listen", "127.0.0.1:0", "--out", dir)
	for i := range requests {
		response, err := http.Post(recorder.URL+"/v1/completions", "application/json", strings.NewReader(`{"prompt":"The","seed":3,"max_tokens":1,"stream":true}`))
		if err != nil {
			t.Fatalf("request %d: %v", i, err)
		}
		body, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if err != nil || !strings.HasSuffix(string(body), "data: [DONE]\n\n") {
			t.Fatalf("request %d: %s: %s, %v", i, response.Status, body, err)
		}
	}
	recorder.Stop(os.Interrupt)
	complete := 0
	for x, err := range tape.Read(dir) {
		if err == nil && x.End.Outcome == tape.Complete && x.Response.Status == http.StatusOK {
			complete++
		}
	}
	if complete != requests {
		t.Errorf("%d of %d are complete on the tape", complete, requests)
	}
}
