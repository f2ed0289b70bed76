package check

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
)

var invalidJSONOutput = &Check{
	ID:      "invalid-json-output",
	Level:   Error,
	Summary: "JSON was asked for, and the text is not JSON",
	Explanation: "The request asks for JSON or gives a schema, the reply stops normally, and its text is not one JSON value. " +
		"A Markdown fence around it counts. The schema is not checked. White space around the value, a leading think " +
		"block, a turn with a tool call, and requests with a prefill or stop strings do not count.",
	Blame: model,
	Remedy: "Check that the server supports the requested format for this model and constrains decoding to it, and that " +
		"every gateway passes the setting on.",
	FollowsFrom: []*Check{specialTokenLeak, promptEcho, toolCallLeak, wrongFinishReason, finalTextMismatch},
	Run:         findInvalidJSON,
}

func findInvalidJSON(s *stream.Stream) *Evidence {
	request := &s.Request
	if !request.WantsJSON() || request.HasPrefill() || request.WantsEcho() || len(request.StopStrings()) > 0 {
		return nil
	}
	for choice := range shownStops(s) {
		a := answerOf(s, choice)
		if len(bytes.TrimSpace(a.words())) == 0 || countCalls(s, choice) > 0 || isJSON(s, a.words()) {
			continue
		}
		// Around a tool that the server runs, the model may talk before it answers.
		if mayHaveRunTool(s) && isJSON(s, lastBlockOfText(s, choice)) {
			continue
		}
		if bytes.HasPrefix(bytes.TrimSpace(a.words()), []byte("```")) && s.ShowsAll(stream.NoEvent, int(s.Outputs[0].Event)) {
			return a.at(0, "the JSON that was asked for is inside a Markdown fence")
		}
		mayBeShortened := s.Exchange.Request.Fidelity == tape.Rebuilt && framing.HasDots(string(a.words()))
		if !s.ShowsReply() || mayBeShortened {
			continue
		}
		err := json.Unmarshal(a.words(), new(json.RawMessage))
		position := 0
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			position = max(int(syntax.Offset)-1, 0)
		}
		return a.at(position, "the request asks for JSON, and the text does not parse: %v", err)
	}
	return nil
}

func lastBlockOfText(s *stream.Stream, choice stream.Choice) (text []byte) {
	for c := range s.ChannelsOf(choice) {
		if c.Type == dialect.Text {
			text = c.Meant
		}
	}
	return text
}

var scalarPattern = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[\w.+-]+`)

// isJSON goes only by the punctuation of a scrubbed text, whose true, null and numbers may be respelled.
func isJSON(s *stream.Stream, text []byte) bool {
	if isScrubbed(s) {
		text = scalarPattern.ReplaceAll(text, []byte(`""`))
	}
	return json.Valid(text)
}
