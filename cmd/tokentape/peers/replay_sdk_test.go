//go:build peers

package peers

import (
	"fmt"
	"net/http/httptest"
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
