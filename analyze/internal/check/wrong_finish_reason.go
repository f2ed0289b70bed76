package check

import (
	"bytes"
	"encoding/json"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
)

var wrongFinishReason = &Check{
	ID:      "wrong-finish-reason",
	Level:   Warning,
	Summary: "the finish reason hides a tool call or a cut",
	Explanation: "In chat, Anthropic's dialect or Converse, a whole tool call came and the last reason is stop or end_turn, so " +
		"a client that goes by the reason never runs the tool. OpenAI says stop after a forced call, so in chat the " +
		"request must force none; with no request it takes text too, two calls, or an earlier tool_calls. Or a lone " +
		"choice stops normally on exactly its limit of 16 or more tokens, with no closing punctuation, so that a " +
		"cut answer passes for a whole one.",
	Blame:  server,
	Remedy: "Make the server pass on the real reason. Until then, have the client look for calls and compare the count with its limit.",
	Run: func(s *stream.Stream) *Evidence {
		for choice := range shownStops(s) {
			if dialect.MeaningOf(choice.Reason) != dialect.Stopped {
				continue
			}
			calls := countCalls(s, choice)
			if calls > 0 && hidesCall(s, choice, calls) {
				return at(choice.LastFinishEvent, "a tool is called, and the finish reason is %q", choice.Reason)
			}
			if calls == 0 && s.ShowsReply() && hidesCut(s, choice) {
				return at(choice.LastFinishEvent, "the text stops in mid-sentence at the limit of %d tokens, and the finish reason is %q",
					s.Request.MaxTokens(), choice.Reason)
			}
		}
		return nil
	},
}

func hidesCall(s *stream.Stream, choice stream.Choice, calls int) bool {
	switch {
	case !s.Dialect.HasReasonForCalls || !hasWholeCall(s, choice):
		return false
	case choice.Reason != "stop":
		return choice.Reason == "end_turn"
	case s.Request.Body.Exists():
		return !s.Request.ForcesTool()
	default:
		// A forced call is alone.
		return calls > 1 || says(s, choice, stream.IsText) || dialect.MeaningOf(choice.FirstReason) == dialect.CalledTool
	}
}

func hasWholeCall(s *stream.Stream, choice stream.Choice) bool {
	for c := range s.ChannelsOf(choice) {
		if c.Type != dialect.Arguments || c.Call.Name == "" {
			continue
		}
		// Arguments that an excerpt shortens are not known to be broken.
		if c.Call.FreeText || len(c.Meant) == 0 || json.Valid(c.Meant) || !s.ShowsChannel(c) {
			return true
		}
	}
	return false
}

func hidesCut(s *stream.Stream, choice stream.Choice) bool {
	const leastLimit = 16
	if output, _ := s.OutputTokens(); output < leastLimit || choice.MetStopString() {
		return false
	}
	text := bytes.TrimSpace(lastBlockOfText(s, choice))
	last, _ := utf8.DecodeLastRune(text)
	closes := strings.ContainsRune(".!?…。！？।؟\"'*`>|", last) || unicode.In(last, unicode.Pe, unicode.Pf, unicode.So, unicode.Variation_Selector)
	return len(text) > 0 && !closes && usedAllTokens(s)
}
