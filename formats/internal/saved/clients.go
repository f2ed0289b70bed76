package saved

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/formats/internal/literal"
)

// Most clients' objects have the fields of the wire. This file is about those that do not.

// asSent returns a printed object in the shape that the server sent.
func asSent(v literal.Value) literal.Value {
	switch {
	case v.Has("candidates") && !v.Has("usageMetadata"):
		return geminiAsSent(v)
	case v.Has("candidates"):
		return without(v, "sdkHttpResponse")
	case v.Has("contentBlockDelta"):
		return withBase64(v)
	}
	return v
}

// withBase64 undoes what boto3 does to a blob, which is base64 on the wire.
func withBase64(v literal.Value) literal.Value {
	if v.Kind == literal.Bytes {
		v.Text = base64.StdEncoding.EncodeToString([]byte(v.Text))
	}
	v.Items = slices.Clone(v.Items)
	for i, item := range v.Items {
		v.Items[i] = withBase64(item)
	}
	return v
}

// withoutSnapshot leaves out the reply so far, which the stream helpers of OpenAI's clients put beside each chunk.
func withoutSnapshot(event literal.Value) literal.Value {
	if !event.Has("chunk") {
		return event
	}
	return without(event, "snapshot")
}

// geminiAsSent undoes what Google's Python client does: it spells keys with
// underscores, gives unset fields as None, and adds the response's headers.
func geminiAsSent(v literal.Value) literal.Value {
	var items []literal.Value
	for _, item := range without(v, "sdk_http_response", "sdkHttpResponse").Items {
		if item.Kind == literal.Null {
			continue
		}
		if item.Key != "args" { // whose keys are the tool's own
			item = geminiAsSent(item)
		}
		item.Key = camelCase(item.Key)
		items = append(items, item)
	}
	v.Items = items
	return v
}

func camelCase(key string) string {
	words := strings.Split(key, "_")
	for i, word := range words {
		if i > 0 && word != "" {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}

// isLangChainChunk recognises an AIMessageChunk, which print() shows without its class.
func isLangChainChunk(v literal.Value) bool {
	id := v.Get("id").Text
	hasRunID := strings.HasPrefix(id, "run-") || strings.HasPrefix(id, "lc_run-")
	return v.Has("content") && (v.Class == "AIMessageChunk" || v.Has("tool_call_chunks") || hasRunID && v.Class == "")
}

// addLangChainChunk adds an AIMessageChunk as a chunk of OpenAI's chat, whatever
// the provider was. LangChain makes up ids and adds up token counts, so they are left out.
func (s *scanner) addLangChainChunk(v literal.Value, at origin) {
	content := v.Get("content")
	calls := v.Get("tool_call_chunks")
	reason := langChainReason(v.Get("response_metadata"))
	hidden := max(hiddenIn(content), hiddenIn(calls))
	if v.Abridged || v.Unclosed {
		hidden = hidesOutput
	}
	if content.Text == "" && len(content.Items) == 0 && len(calls.Items) == 0 && reason.Text == "" && hidden == hidesNothing {
		return
	}
	delta := object(member("role", assistant), member("content", content))
	if len(calls.Items) > 0 {
		delta.Items = append(delta.Items, member("tool_calls", langChainCalls(calls)))
	}
	chunk := chatChunk(object(member("index", zero), member("delta", delta), member("finish_reason", reason)))
	p := printedPiece(chunk.JSON(), at)
	p.form = "LangChain's chunks"
	p.hidden = hidden
	p.marks = marks{id: v.Get("id").Text, hasRole: true, finishes: reason.Text != "", ends: reason.Text != ""}
	s.add(p)
}

// langChainReason returns OpenAI's or Anthropic's finish reason. Other providers'
// mean something else, and would be misjudged in a chat chunk.
func langChainReason(metadata literal.Value) literal.Value {
	if reason := metadata.Get("finish_reason"); reason.Text != "" && reason.Text == strings.ToLower(reason.Text) {
		return reason
	}
	return metadata.Get("stop_reason")
}

func langChainCalls(chunks literal.Value) literal.Value {
	calls := literal.Value{Kind: literal.List}
	for _, chunk := range chunks.Items {
		function := object(member("name", chunk.Get("name")), member("arguments", chunk.Get("args")))
		call := object(member("index", chunk.Get("index")), member("id", chunk.Get("id")), member("function", function))
		calls.Items = append(calls.Items, call)
	}
	return calls
}

func chatChunk(choice literal.Value) literal.Value {
	choices := literal.Value{Kind: literal.List, Items: []literal.Value{choice}}
	return object(member("choices", choices))
}

var (
	zero      = literal.Value{Kind: literal.Number, Text: "0"}
	assistant = literal.Value{Kind: literal.String, Text: "assistant"}
)

func object(members ...literal.Value) literal.Value {
	return literal.Value{Kind: literal.Object, Items: members}
}

func member(key string, v literal.Value) literal.Value {
	v.Key = key
	return v
}

func without(v literal.Value, keys ...string) literal.Value {
	v.Items = slices.DeleteFunc(slices.Clone(v.Items), func(item literal.Value) bool { return slices.Contains(keys, item.Key) })
	return v
}
