package stream_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/formats/tape"
)

// sentence is 16 tokens, which a summary sends in one event.
const sentence = "First weigh the tide against the depth of the sill, and then choose an hour. "

// numbered returns n different pieces that each hold the text.
func numbered(n int, text string) []string {
	pieces := make([]string, n)
	for i := range pieces {
		pieces[i] = fmt.Sprint(i%7, text)
	}
	return pieces
}

func anthropicThinking(model, request string, thoughts []string, signature string, tokens int) *tape.Exchange {
	payloads := []string{
		`{"type":"message_start","message":{"model":"` + model + `"}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking"}}`,
	}
	for _, thought := range thoughts {
		payloads = append(payloads, `{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":`+quoted(thought)+`}}`)
	}
	payloads = append(payloads,
		`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"`+signature+`"}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"text","text":"At noon."}}`)
	if tokens > 0 {
		payloads = append(payloads, fmt.Sprintf(`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":%d}}`, tokens))
	}
	return recorded("/v1/messages", request, sse(payloads...)...)
}

func chatReasoning(model, request string, thoughts []string, tokens, reasoningTokens int) *tape.Exchange {
	var payloads []string
	for _, thought := range thoughts {
		payloads = append(payloads, `{"model":"`+model+`","choices":[{"delta":{"reasoning":`+quoted(thought)+`}}]}`)
	}
	usage := fmt.Sprintf(`{"usage":{"completion_tokens":%d,"completion_tokens_details":{"reasoning_tokens":%d}}}`, tokens, reasoningTokens)
	return chatStream(request, slices.Concat(payloads, chatPieces("At noon."), []string{usage})...)
}

func TestHiddenReasoningIsToldByTheStreamAndNotByTheModelsName(t *testing.T) {
	sentences := numbered(20, sentence)
	digits := numbered(300, "")
	const asksForSummary = `{"thinking":{"type":"adaptive","display":"summarized"}}`
	for _, model := range []string{"claude-opus-4", "claude-3-7-sonnet", "google/gemini-3", "gpt-5-distill", "prod-chat"} {
		for _, c := range []struct {
			name     string
			hidden   bool
			exchange *tape.Exchange
		}{
			{"signed, and shorter than its count", true, anthropicThinking(model, "", sentences, "s", 700)},
			{"signed, and as long as its count", false, anthropicThinking(model, "", sentences, "s", 350)},
			{"signed, a token to an event", false, anthropicThinking(model, "", digits, "s", 310)},
			{"signed, and cut before its count", true, anthropicThinking(model, "", sentences, "s", 0)},
			{"asked for as a summary", true, anthropicThinking(model, asksForSummary, sentences, "", 700)},
			{"unsigned, and perhaps dense", false, anthropicThinking(model, "", sentences, "", 700)},
			{"unsigned, and far shorter than its count", true, anthropicThinking(model, "", sentences, "", 2000)},
			{"unsigned, with no count", false, anthropicThinking(model, "", sentences, "", 0)},
			{"shorter than the count of reasoning", true, chatReasoning(model, "", sentences, 803, 800)},
			{"as long as the count of reasoning", false, chatReasoning(model, "", sentences, 343, 340)},
			{"a token to an event", false, chatReasoning(model, "", digits, 303, 300)},
			{"three digits to an event", false, chatReasoning(model, "", numbered(100, " + "), 203, 0)},
			{"special tokens that a benchmark forced", false, chatReasoning(model, `{"ignore_eos":true}`, digits, 2000, 0)},
		} {
			if got := read(c.exchange).HidesReasoning(); got != c.hidden {
				t.Errorf("%s, from %s: hidden = %v", c.name, model, got)
			}
		}
	}
}

func TestReasoningThatIsCountedAndNotShown(t *testing.T) {
	const usage = `{"usage":{"completion_tokens":90,"completion_tokens_details":{"reasoning_tokens":80}}}`
	if !read(chatStream("", chatPieces("Yes.")[0], usage)).HidesReasoning() {
		t.Error("reasoning that is only counted is taken as shown")
	}
	if read(chatStream("", chatDelta(`{"content":"<think>`+strings.Repeat("hm ", 80)+`</think>Yes."}`), usage)).HidesReasoning() {
		t.Error("reasoning in think tags is taken as hidden")
	}
}
