package saved

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

// marks are what a payload tells of its place in a response. They serve to find
// where one response stops and the next starts.
type marks struct {
	id string
	// opens means that it can only be the first, and continues that it cannot be.
	opens, continues bool
	// hasRole is likely in the first, though some servers repeat the role.
	hasRole bool
	// lacksRole marks a chat chunk that has a choice and no role.
	lacksRole bool
	// finishes means that it has a finish reason, after which usage may still come.
	finishes bool
	// trails marks a chunk with no choices, such as that usage.
	trails bool
	// ends means that nothing should follow.
	ends bool
	// endsInLastEvent marks a dialect whose events have no id, and which has no terminator of its own.
	endsInLastEvent bool
	// whole is a reply that was not streamed.
	whole   bool
	isError bool
	// isJSONLines marks a dialect that is JSON lines on the wire.
	isJSONLines bool
	// sequence is the event's sequence_number plus one, or 0 if it has none.
	sequence int64
}

// members are those of a payload's object.
type members = map[string]gjson.Result

func marksOf(p piece) marks {
	if p.payload == done {
		return marks{ends: true}
	}
	root := gjson.Parse(p.payload)
	if root.IsArray() {
		return marks{opens: true, ends: true, whole: true}
	}
	f := root.Map()
	m := marks{
		id:      cmp.Or(f["id"].Str, f["responseId"].Str, f["meta_info"].Get("id").Str),
		isError: f["error"].Type != gjson.Null,
	}
	kind := cmp.Or(f["type"].Str, f["event_type"].Str, converseEvent(f))
	switch {
	case kind != "":
		m.markTyped(kind, f)
	case f["choices"].Exists():
		m.markChoices(f, p.sse)
	case f["candidates"].Exists():
		m.finishes = f["candidates"].Get("0.finishReason").Exists()
	case f["done"].IsBool(), f["stop"].IsBool(): // Ollama, llama.cpp
		m.id = ""
		m.endsInLastEvent = true
		m.isJSONLines = f["done"].IsBool()
		m.ends = f["done"].Bool() || f["stop"].Bool()
	case f["token"].IsObject(): // TGI
		m.endsInLastEvent = true
		m.ends = f["generated_text"].Type == gjson.String
	case f["text"].IsArray(): // vLLM's /generate
		m.isJSONLines = true
	case !p.sse:
		m.whole = f["outputs"].Exists() || f["stopReason"].Exists() || f["finish_reason"].Exists() || f["generated_text"].Exists()
	}
	if strings.HasSuffix(m.id, "...") || strings.HasSuffix(m.id, "…") {
		m.id = "" // a person shortened it
	}
	m.whole = m.whole || !p.sse && f["object"].Str == "response"
	isErrorBody := m.isError && !p.sse && m.id == "" && f["type"].Str == ""
	m.opens = m.opens || m.whole
	m.ends = m.ends || m.whole || isErrorBody
	return m
}

// markChoices covers OpenAI's chat and completions.
func (m *marks) markChoices(f members, sse bool) {
	choice := f["choices"].Get("0")
	delta := choice.Get("delta")
	m.whole = !sse && choice.Get("message").Exists() && !delta.Exists()
	m.hasRole = delta.Get("role").Str != ""
	m.lacksRole = delta.Exists() && !m.hasRole
	m.finishes = choice.Get("finish_reason").Str != ""
	m.opens = m.hasRole && delta.Get("content").String() == "" && !m.finishes || f["prompt_filter_results"].IsArray()
	m.continues = m.finishes && choice.Get("text").Raw == `""`
	m.trails = !choice.Exists()
}

// markTyped covers the dialects whose events name their type.
func (m *marks) markTyped(kind string, f members) {
	m.id = cmp.Or(f["message"].Get("id").Str, f["response"].Get("id").Str, f["generation_id"].Str, m.id)
	m.isJSONLines = f["event_type"].Exists()
	if number := f["sequence_number"]; number.Type == gjson.Number {
		m.sequence = number.Int() + 1
	}
	switch kind {
	case "message":
		m.whole = true
	case "message_start", "message-start", "stream-start", "response.created", "messageStart", "interaction.start", "interaction.created":
		m.opens = true
	case "message_stop", "message-end", "stream-end", "response.completed", "response.incomplete", "response.failed", "metadata":
		m.ends = true
	default:
		m.continues = true
	}
}

// converseEvent returns the name of an event of Bedrock's Converse, which clients show as its only key, or else "".
func converseEvent(f members) string {
	for _, name := range []string{"messageStart", "contentBlockStart", "contentBlockDelta", "contentBlockStop", "messageStop"} {
		if f[name].IsObject() {
			return name
		}
	}
	if metadata := f["metadata"]; len(f) == 1 && metadata.Get("usage.outputTokens").Exists() {
		return "metadata"
	}
	return ""
}
