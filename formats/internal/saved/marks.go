package saved

import (
	"cmp"

	"github.com/tidwall/gjson"
)

// marks are what a payload tells of its place in a response. They serve only to
// find where one response stops and the next starts.
type marks struct {
	id string
	// opens and continues mean that it can only be, or cannot be, the first.
	opens, continues bool
	// hasRole is likely in the first, though some servers repeat the role.
	hasRole bool
	// finishes means that it has a finish reason, after which usage may trail;
	// ends that nothing should follow.
	finishes, trails, ends bool
	// final marks a dialect whose events have no id and whose ending is in its last one.
	final bool
	// whole is a reply that was not streamed.
	whole   bool
	isError bool
	// lines marks a dialect that is JSON lines on the wire.
	lines bool
}

func marksOf(p piece) marks {
	if p.payload == done {
		return marks{ends: true}
	}
	root := gjson.Parse(p.payload)
	if root.IsArray() {
		return marks{opens: true, ends: true, whole: true}
	}
	f := root.Map()
	m := marks{id: cmp.Or(f["id"].Str, f["responseId"].Str, f["meta_info"].Get("id").Str), isError: f["error"].Type != gjson.Null}
	switch kind := cmp.Or(f["type"].Str, f["event_type"].Str); {
	case kind != "":
		m.markTyped(kind, f)
	case f["choices"].Exists():
		choice := f["choices"].Get("0")
		m.whole = !p.sse && choice.Get("message").Exists() && !choice.Get("delta").Exists()
		m.hasRole = choice.Get("delta.role").Str != ""
		m.opens = m.hasRole && choice.Get("delta.content").String() == "" || f["prompt_filter_results"].Exists()
		m.finishes, m.trails = choice.Get("finish_reason").Str != "", !choice.Exists()
	case f["candidates"].Exists():
		m.finishes = f["candidates"].Get("0.finishReason").Exists()
	case f["done"].IsBool(), f["stop"].IsBool():
		m.id, m.final, m.lines, m.ends = "", true, f["done"].IsBool(), f["done"].Bool() || f["stop"].Bool()
	case f["token"].IsObject():
		m.final, m.ends = true, f["generated_text"].Type == gjson.String
	case f["text"].IsArray():
		m.lines = true
	case !p.sse:
		m.whole = f["outputs"].Exists() || f["stopReason"].Exists() || f["finish_reason"].Exists() || f["generated_text"].Exists()
	}
	m.whole = m.whole || !p.sse && f["object"].Str == "response"
	m.opens, m.ends = m.opens || m.whole, m.ends || m.whole || m.isError && !p.sse && m.id == "" && f["type"].Str == ""
	return m
}

// markTyped covers the dialects whose events name their type.
func (m *marks) markTyped(kind string, f map[string]gjson.Result) {
	m.id = cmp.Or(f["message"].Get("id").Str, f["response"].Get("id").Str, f["generation_id"].Str, m.id)
	m.lines = f["event_type"].Exists()
	switch kind {
	case "message":
		m.whole = true
	case "message_start", "message-start", "stream-start", "response.created":
		m.opens = true
	case "message_stop", "message-end", "stream-end", "response.completed", "response.incomplete", "response.failed":
		m.ends = true
	default:
		m.continues = true
	}
}
