package check

import (
	"bytes"
	"strings"
	"unicode"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/printable"
)

var stopStringLeak = &Check{
	ID:      "stop-string-leak",
	Level:   Warning,
	Summary: "a stop string is in the text",
	Explanation: "The text holds the whole of one of the request's stop strings, so a parser meets what should have been cut " +
		"off. Requests that ask to keep it or to echo the prompt, reasoning, the mere start of a stop string, and " +
		"servers that keep it by design (TGI, Triton, Bedrock) do not count. The first 64 stop strings are looked for.",
	Blame: server,
	Remedy: "Make the server hold back text that may begin a stop string, and check that every gateway passes the stop " +
		"strings on.",
	FollowsFrom: []*Check{promptEcho},
	Run:         findStopString,
}

const maxStopStrings = 64

func findStopString(s *stream.Stream) *Evidence {
	stops := s.Request.StopStrings()
	if len(stops) == 0 || s.Dialect.KeepsStopString || s.Request.KeepsStopString() || s.Request.WantsEcho() {
		return nil
	}
	for _, choice := range s.Choices {
		a := answerOf(s, choice)
		for _, stop := range stops[:min(len(stops), maxStopStrings)] {
			if position := bytes.Index(a.words(), []byte(stop)); position >= 0 && !mayMatchByChance(s, stop) {
				return a.at(position, "the stop string %s is in the text", printable.Quote(printable.Head(stop, 50)))
			}
		}
	}
	return nil
}

// mayMatchByChance reports a short stop string that scrubbing has respelled, as it has the text.
func mayMatchByChance(s *stream.Stream, stop string) bool {
	isRespelled := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	return isScrubbed(s) && len(stop) < 5 && strings.ContainsFunc(stop, isRespelled)
}
