//go:build peers

package peers

import (
	"fmt"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
	"github.com/tokentape/tokentape/replay"
)

func openAIAt(url string) *openai.Client {
	return new(openai.NewClient(option.WithBaseURL(url+"/v1"), option.WithAPIKey("none"), option.WithMaxRetries(0)))
}

func readChat(t *testing.T, url string) (text string, err error) {
	stream := openAIAt(url).Chat.Completions.NewStreaming(t.Context(), openai.ChatCompletionNewParams{Model: "tiny"})
	defer stream.Close()
	var all openai.ChatCompletionAccumulator
	for stream.Next() {
		all.AddChunk(stream.Current())
	}
	for _, choice := range all.Choices {
		text += choice.Message.Content
	}
	return text, stream.Err()
}

func readResponses(t *testing.T, url string) (text string, err error) {
	stream := openAIAt(url).Responses.NewStreaming(t.Context(), responses.ResponseNewParams{Model: "tiny"})
	defer stream.Close()
	for stream.Next() {
		if event := stream.Current(); event.Type == "response.output_text.delta" {
			text += event.Delta
		}
	}
	return text, stream.Err()
}

func readMessages(t *testing.T, url string) (text string, err error) {
	client := anthropic.NewClient(anthropicoption.WithoutEnvironmentDefaults(),
		anthropicoption.WithBaseURL(url), anthropicoption.WithAPIKey("none"), anthropicoption.WithMaxRetries(0))
	stream := client.Messages.NewStreaming(t.Context(), anthropic.MessageNewParams{Model: "tiny", MaxTokens: 100})
	defer stream.Close()
	var message anthropic.Message
	for stream.Next() {
		if err := message.Accumulate(stream.Current()); err != nil {
			return "", err
		}
	}
	for _, block := range message.Content {
		text += block.Text
	}
	return text, stream.Err()
}

func TestPeerOfficialGoClientsUnderReshapingsAndFaults(t *testing.T) {
	for file, read := range map[string]func(*testing.T, string) (string, error){
		"llamacpp-chat-stream": readChat, "llamacpp-responses-stream": readResponses, "llamacpp-messages-stream": readMessages,
	} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			path := clitest.Fixture("servers/" + file + ".jsonl")
			meant := llamaRows(t, path)[0].Text
			through := func(options replay.Options) (string, error) {
				options.Match, options.Gap = replay.MatchPath, 1 // the wait for each read keeps the boundaries
				handler, err := replay.Open(path, options)
				if err != nil {
					t.Fatal(err)
				}
				defer handler.Close()
				server := httptest.NewServer(handler)
				defer server.Close()
				return read(t, server.URL)
			}
			for _, shapes := range []string{
				"", "split", "split-characters", "split-line-ends", "bytes", "merge", "crlf", "comments", "no-space",
				"crlf split-line-ends", "crlf comments no-space merge split split-characters",
			} {
				if text, err := through(replay.Options{Shapes: strings.Fields(shapes)}); err != nil || text != meant {
					t.Errorf("with %q: %v: got %q, want %q", shapes, err, text, meant)
				}
			}
			if _, err := through(replay.Options{Faults: []string{"cut"}}); err == nil {
				t.Error("a cut gave no error")
			}
			// The Responses API's error is an event like any other, which the SDK leaves to its caller.
			if text, err := through(replay.Options{Faults: []string{"error"}}); text == meant ||
				!strings.Contains(file, "responses") && !strings.Contains(fmt.Sprint(err), "tokentape made this error") {
				t.Errorf("an error inside the stream gave %v and %q", err, text)
			}
		})
	}
}

// The SDK's messages pass a scrubbing recorder on their way to the replay, so that both ends of a socket meet a real client.
func TestPeerOpenAIGoCompletesAReplayedSocketConversation(t *testing.T) {
	replayed := clitest.Start(t, "replay", clitest.Fixture("websockets/responses-deflate-takeover.jsonl"), "--listen", "127.0.0.1:0")
	dir := t.TempDir()
	recorder := clitest.Start(t, "record", "--upstream", replayed.URL, "--listen", "127.0.0.1:0", "--out", dir, "--scrub")
	socket, err := openAIAt(recorder.URL).Responses.Connect(t.Context(), responses.ResponseConnectionOptions{})
	if err != nil {
		t.Fatal(err)
	}
	answers := []string{"The café terrace turns quite cold after rain.", "The hill path draws most visitors after rain.", "The café terrace draws most visitors at low tide."}
	request := responses.ResponsesClientEventResponseCreateParam{Model: "gpt-5.2"}
	request.Input.OfString = openai.String("Speak of the terrace.")
	for _, want := range answers {
		if err := socket.Create(t.Context(), request); err != nil {
			t.Fatal(err)
		}
		response, err := socket.FinalResponse(t.Context())
		if err != nil || response.OutputText() != want {
			t.Fatalf("%+v, %v", response, err)
		}
		request.PreviousResponseID = openai.String(response.ID)
	}
	if err := socket.Close(); err != nil {
		t.Error(err)
	}
	recorder.Stop(os.Interrupt)

	type row struct {
		Result string
		Turn   int
	}
	rows := clitest.Decode[row](t, clitest.OK(t, "requests", dir, "--format", "jsonl"))
	if !slices.Equal(rows, []row{{"ok", 1}, {"ok", 2}, {"ok", 3}}) || strings.Contains(clitest.OK(t, "convert", dir, "--to", "har"), "terrace") {
		t.Errorf("words are on the scrubbed tape, or its rows are %+v", rows)
	}
}
