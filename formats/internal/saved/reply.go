package saved

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/jsonview"
)

// isReply reports whether a payload, which may be cut, is from a model server.
func isReply(payload string) bool {
	if strings.HasPrefix(payload, "[") {
		payload = gjson.Get(payload, "0").Raw
	}
	var doc jsonview.Doc
	if !strings.HasPrefix(strings.TrimSpace(payload), "{") || doc.Parse([]byte(payload)) != nil && doc.Parse(closed(payload)) != nil {
		return false
	}
	event := doc.Root()
	if d := dialect.OfEvent(event); d != nil {
		return !isLookAlike(event)
	}
	// These tell no dialect: an error, and a chunk with only usage or annotations.
	return isOnlyError(event) || event.Has("choices") && (event.Has("object") || event.Has("usage")) ||
		strings.HasPrefix(event.Get("object").Text(), "chat.completion")
}

// isLookAlike knows the data sets whose keys a dialect would take for its own,
// since dialects may assume that they are looking at a response.
func isLookAlike(event jsonview.Value) bool {
	choice, candidate := event.Get("choices").First(), event.Get("candidates").First()
	switch {
	case choice.Exists():
		return !choice.Has("delta") && !choice.Has("message") && !choice.Has("index") && !event.Has("object") && !event.Has("model") && choice.Len() < 2
	case candidate.Exists():
		return !candidate.Has("content") && !candidate.Has("finishReason") && !event.Has("usageMetadata")
	case event.Has("done"):
		return !event.Has("model") && !event.Has("created_at") && !event.Has("response") && !event.Get("message").Has("content")
	}
	return event.Get("text").Kind() == jsonview.Array && event.Len() > 1
}

func isOnlyError(event jsonview.Value) bool {
	problem := event.Get("error")
	if event.Get("object").Is("error") || problem.HasText() && (event.Len() == 1 || event.Has("error_type")) {
		return true
	}
	return problem.Has("message") && event.Len() <= 4 && !event.Has("metadata") && !event.Has("jsonrpc")
}

// closed returns the start of some JSON, as far as it parses, with its brackets closed.
func closed(text string) []byte {
	var out bytes.Buffer
	d := jsontext.NewDecoder(strings.NewReader(text), lenient...)
	e := jsontext.NewEncoder(&out, lenient...)
	for token, err := d.ReadToken(); err == nil && e.WriteToken(token) == nil && e.StackDepth() > 0; {
		token, err = d.ReadToken()
	}
	for err := error(nil); err == nil && e.StackDepth() > 0; {
		switch kind, length := e.StackIndex(e.StackDepth()); {
		case kind == '[':
			err = e.WriteToken(jsontext.EndArray)
		case length%2 == 1: // a name without its value
			err = e.WriteToken(jsontext.String(""))
		default:
			err = e.WriteToken(jsontext.EndObject)
		}
	}
	return out.Bytes()
}
