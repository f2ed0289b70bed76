package check

import (
	"bytes"
	"iter"
	"regexp"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
)

// normalStops yields the choices that the model ended by its own will: with no limit, filter,
// refusal, error, cut or hang-up. Only of those can it be said that something is missing.
func normalStops(s *stream.Stream) iter.Seq[stream.Choice] { return stopsIf(s, isComplete) }

// shownStops is normalStops for a check that rests on what is there, and so can judge an excerpt too.
func shownStops(s *stream.Stream) iter.Seq[stream.Choice] { return stopsIf(s, isShown) }

func stopsIf(s *stream.Stream, canJudge func(*stream.Stream) bool) iter.Seq[stream.Choice] {
	return func(yield func(stream.Choice) bool) {
		if !canJudge(s) {
			return
		}
		for _, choice := range s.Choices {
			isNormal := choice.FinishEvent != stream.NoEvent && choice.EndedNaturally() && !says(s, choice, isRefusal)
			if isNormal && !yield(choice) {
				return
			}
		}
	}
}

// isComplete reports whether all of a successful reply is there to be read.
func isComplete(s *stream.Stream) bool { return s.ShowsReply() && isSound(s) }

// isShown is isComplete, except that the reply may be an excerpt.
func isShown(s *stream.Stream) bool { return (s.Whole || s.IsExcerpt()) && isSound(s) }

func isSound(s *stream.Stream) bool {
	return s.ShowsNoFailure() && !s.Has(stream.Malformed) && !s.Request.Resumes
}

func stoppedNormally(s *stream.Stream) bool {
	for range normalStops(s) {
		return true
	}
	return false
}

// usedAllTokens reports a reply that the limit may have cut, whatever its finish reason says.
// vLLM and others say tool_calls even then.
func usedAllTokens(s *stream.Stream) bool {
	output, _ := s.OutputTokens()
	return output > 0 && len(s.Choices) == 1 && output == int64(s.Request.MaxTokens())
}

// says reports whether a choice has more than white space in the wanted channels.
func says(s *stream.Stream, choice stream.Choice, wanted func(dialect.ChannelType) bool) bool {
	for c := range s.ChannelsOf(choice) {
		if wanted(c.Type) && len(bytes.TrimSpace(c.Meant)) > 0 {
			return true
		}
	}
	return false
}

func countCalls(s *stream.Stream, choice stream.Choice) (calls int) {
	for c := range s.ChannelsOf(choice) {
		if c.Type == dialect.Arguments {
			calls++
		}
	}
	return calls
}

// mayHaveRunTool reports signs of a tool that the server ran itself.
func mayHaveRunTool(s *stream.Stream) bool {
	return s.Has(stream.Opaque) || s.Produced(func(t dialect.ChannelType) bool { return t == dialect.Aside })
}

// An answer is the text of one choice, joined over its blocks.
type answer struct {
	s      *stream.Stream
	choice stream.Choice
	text   []byte
	// start is where the text begins after a leading think block, which is reasoning.
	start int
}

func answerOf(s *stream.Stream, choice stream.Choice) answer {
	a := answer{s: s, choice: choice}
	for c := range s.ChannelsOf(choice) {
		switch {
		case c.Type != dialect.Text:
		case len(a.text) == 0:
			a.text = c.Meant[:len(c.Meant):len(c.Meant)] // so that appending copies
		default:
			a.text = append(a.text, c.Meant...)
		}
	}
	if bytes.HasPrefix(bytes.TrimSpace(a.text), []byte("<think>")) {
		_, rest, _ := bytes.Cut(a.text, []byte("</think>"))
		a.start = len(a.text) - len(rest)
	}
	return a
}

// words returns the text without a leading think block.
func (a answer) words() []byte { return a.text[a.start:] }

// at points at a position in the words, which must not be empty.
func (a answer) at(position int, format string, args ...any) *Evidence {
	position = min(a.start+position, len(a.text)-1)
	for c := range a.s.ChannelsOf(a.choice) {
		if c.Type != dialect.Text {
			continue
		}
		if position < len(c.Meant) {
			return inText(c, position, format, args...)
		}
		position -= len(c.Meant)
	}
	return atEnd(a.s, format, args...)
}

var codePattern = regexp.MustCompile("(?s)```.*?(?:```|$)|`[^`\n]*`")

// withoutCode puts spaces in place of Markdown's code blocks and spans.
func withoutCode(text []byte) []byte {
	return codePattern.ReplaceAllFunc(text, func(code []byte) []byte { return bytes.Repeat([]byte(" "), len(code)) })
}

func isScrubbed(s *stream.Stream) bool {
	scrubbed := s.Exchange.Request.Scrubbed
	return scrubbed != nil && *scrubbed
}
