package check

import (
	"bytes"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/jsonview"
)

var toolCallLeak = &Check{
	ID:      "tool-call-leak",
	Level:   Warning,
	Summary: "a tool call is in the text",
	Explanation: "Tools were offered, and outside code and quotation marks the text has a model's markup for calls, such as " +
		"<tool_call>, <function= or [TOOL_CALLS]; or the whole text is JSON with an offered tool's name and arguments. " +
		"Users see markup, and often no tool runs. Markup in reasoning, or that the prompt mentions, does not count.",
	Blame:  model,
	Remedy: "Turn on the server's tool-call parser for this model, and check that the chat template is the one that the parser expects.",
	Run:    findCallLeak,
}

var callMarkers = []string{
	"<tool_call>", "<tool_calls>", "<function=", "<function_calls>", "<invoke name=", "[TOOL_CALLS]", "[TOOL_REQUEST]", "to=functions.",
	"<|python_tag|>", "<|tool_call", "<｜tool▁call", "<｜DSML｜", "<minimax:tool_call>", "<seed:tool_call>", "<start_function_call>",
}

func findCallLeak(s *stream.Stream) *Evidence {
	if !s.Request.OffersTools() {
		return nil
	}
	var mentioned map[string]bool
	for _, choice := range s.Choices {
		a := answerOf(s, choice)
		if name := calledInJSON(s, a.words()); name != "" {
			return a.at(0, "the text is a call of the offered tool %q, in JSON", name)
		}
		for _, marker := range callMarkers {
			position := indexInProse(a.words(), marker)
			if position < 0 || mentioned[marker] {
				continue
			}
			if !s.Request.Mentions(marker) {
				return a.at(position, "%s is in the text, and the request offers tools", marker)
			}
			if mentioned == nil {
				mentioned = map[string]bool{}
			}
			mentioned[marker] = true
		}
	}
	return nil
}

// indexInProse returns the position of a marker outside code and quotation marks, or -1.
func indexInProse(text []byte, marker string) int {
	if !bytes.Contains(text, []byte(marker)) {
		return -1
	}
	prose := withoutCode(text)
	for from := 0; ; {
		i := bytes.Index(prose[from:], []byte(marker))
		if i < 0 {
			return -1
		}
		start := from + i
		from = start + len(marker)
		if !isQuoted(prose, start, from) {
			return start
		}
	}
}

// calledInJSON returns the offered tool that a text calls, if all of it is one call in JSON or a list of them.
func calledInJSON(s *stream.Stream, text []byte) string {
	text = bytes.TrimSpace(text)
	if len(text) == 0 || text[0] != '{' && text[0] != '[' || s.Request.WantsJSON() {
		return ""
	}
	var doc jsonview.Doc
	if doc.Parse(text) != nil {
		return ""
	}
	call := doc.Root().First().Or(doc.Root())
	call = call.Get("function").Or(call)
	if !call.Has("arguments") && !call.Has("parameters") {
		return ""
	}
	name := call.Get("name").Text()
	if offered, _ := s.Request.ToolNames(); !offered[name] {
		return ""
	}
	return name
}
