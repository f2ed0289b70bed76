package saved

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/internal/literal"
	"github.com/tokentape/tokentape/formats/jsonview"
)

// This file asks the dialects about payloads.

// isReply reports whether a payload, which may be cut, is from a model server.
func isReply(payload string) bool {
	payload = strings.TrimPrefix(payload, "data: ") // a relay may frame what was framed already
	if strings.HasPrefix(payload, "[") {
		payload = gjson.Get(payload, "0").Raw
	}
	if !strings.HasPrefix(strings.TrimSpace(payload), "{") {
		return false
	}
	var doc jsonview.Doc
	if doc.Parse([]byte(payload)) != nil && doc.Parse([]byte(literal.Parse(payload).JSON())) != nil {
		return false
	}
	event := doc.Root()
	if dialect.OfEvent(event) != nil {
		return !isLookAlike(event)
	}
	// These tell no dialect.
	hasOnlyUsage := event.Has("choices") && (event.Has("object") || event.Has("usage"))
	return hasOnlyUsage || isOnlyError(event) || strings.HasPrefix(event.Get("object").Text(), "chat.completion") ||
		event.Len() == 1 && converseEvent(gjson.Parse(payload).Map()) != ""
}

// isLookAlike knows the data sets whose keys a dialect would take for its own,
// since dialects may assume that they are looking at a response.
func isLookAlike(event jsonview.Value) bool {
	choice := event.Get("choices").First()
	candidate := event.Get("candidates").First()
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
	isOtherRecord := event.Has("metadata") || event.Has("jsonrpc") || event.Has("level")
	return problem.Has("message") && event.Len() <= 4 && !isOtherRecord
}

// dialectOf returns the dialect that a payload tells, or nil.
func dialectOf(payload string) *dialect.Dialect {
	var doc jsonview.Doc
	if doc.Parse([]byte(payload)) != nil {
		return nil
	}
	return dialect.OfEvent(doc.Root())
}

// A statement is what a chunk says, apart from its dialect and its ids.
type statement struct {
	// text has its output, the names of its calls and its finish reason.
	text string
	// outputs has each piece of the output apart.
	outputs  []string
	finishes bool
}

func statementOf(payload string) (s statement) {
	d := dialectOf(payload)
	if d == nil {
		return s
	}
	var events dialect.Reader
	events.Reset(d)
	var text []byte
	for _, fact := range events.Read(&framing.Event{Data: []byte(payload)}) {
		switch fact.Kind {
		case dialect.Piece:
			output := fact.AppendText(nil)
			text = append(text, output...)
			s.outputs = append(s.outputs, string(output))
		case dialect.ToolCall:
			text = append(text, fact.Call.Name...)
		case dialect.Finish:
			text = append(text, "\x00"+fact.Text...)
			s.finishes = true
		}
	}
	s.text = string(text)
	return s
}

// hasEnding reports whether the response shows all that its dialect sends last.
func (r response) hasEnding() bool {
	var d *dialect.Dialect
	for i := 0; d == nil && i < len(r); i++ {
		d = dialectOf(r[i].payload)
	}
	var events dialect.Reader
	if d != nil {
		events.Reset(d)
	}
	finished := false
	unfinished := map[int32]bool{} // the choices that have output and no finish reason after it
	for _, p := range r {
		if p.ends || p.isError {
			return true
		}
		if d == nil {
			finished = finished || p.finishes
			continue
		}
		for _, fact := range events.Read(&framing.Event{Data: []byte(p.payload)}) {
			switch fact.Kind {
			case dialect.End:
				return true
			case dialect.Finish:
				finished = true
				delete(unfinished, fact.Channel.Choice)
			case dialect.Piece:
				unfinished[fact.Channel.Choice] = true
			}
		}
	}
	finished = finished && len(unfinished) == 0
	ending := events.Ending()
	switch {
	case d != nil && ending == dialect.Ending{}: // it just stops
		return true
	case ending.Terminator == dialect.Done || d == nil:
		return finished && !r[0].sse // an SDK never shows [DONE]
	}
	return finished && ending.Terminator == ""
}
