package dialect

import "strings"

// A Meaning is why a generation finished, whatever the dialect's word for it.
type Meaning string

// The meanings. A reason that has none of these is its own meaning, in lower case.
const (
	Stopped    Meaning = "stop"
	CalledTool Meaning = "tool_calls"
	HitLimit   Meaning = "length"
	Filtered   Meaning = "content_filter"
)

// MeaningOf translates a finish reason.
func MeaningOf(reason string) Meaning {
	reason = strings.ToLower(reason)
	switch reason {
	case "stop", "end_turn", "eos", "eos_token", "word", "stop_sequence", "complete", "completed", "finish", "1":
		return Stopped
	case "tool_calls", "tool_call", "tool_use", "function_call", "requires_action":
		return CalledTool
	case "length", "max_tokens", "max_output_tokens", "limit", "incomplete", "model_length", "model_context_window_exceeded", "2":
		return HitLimit
	case "content_filter", "content_filtered", "refusal", "safety", "recitation", "blocklist", "prohibited_content", "spii", "guardrail_intervened":
		return Filtered
	default:
		return Meaning(reason)
	}
}

// MeaningOfFinish is [MeaningOf] for a choice in this dialect. Some have no
// word for a tool call, and say that the model stopped.
func (d *Dialect) MeaningOfFinish(reason string, calledTool bool) Meaning {
	meaning := MeaningOf(reason)
	if meaning == Stopped && calledTool && (d == gemini || d == ollama || d == openaiResponses || d == openaiRealtime) {
		return CalledTool
	}
	return meaning
}
