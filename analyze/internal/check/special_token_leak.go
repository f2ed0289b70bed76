package check

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
)

var specialTokenLeak = &Check{
	ID:      "special-token-leak",
	Level:   Warning,
	Summary: "a template's control token is in the text",
	Explanation: "Outside code and quotation marks, the text holds a marker such as <|im_end|>, ends in </s>, or has think " +
		"tags although reasoning has its own field, or a closing think tag with no opening one. Markers that the " +
		"prompt mentions or that the request asked for do not count.",
	Blame:       model,
	Remedy:      "Check the chat template, the stop tokens and the reasoning parser against the model.",
	FollowsFrom: []*Check{toolCallLeak, promptEcho, stopStringLeak},
	Run: func(s *stream.Stream) *Evidence {
		var finder *leakFinder
		for _, c := range s.Channels {
			if c.Type != dialect.Text || bytes.IndexByte(c.Meant, '<') < 0 {
				continue
			}
			if finder == nil {
				if s.Request.WantsSpecialTokens() {
					return nil
				}
				finder = &leakFinder{s, s.Produced(dialect.ChannelType.IsReasoning), map[string]bool{}}
			}
			if position, marker := finder.find(c.Meant); marker != "" {
				return inText(c, position, "%s is in the text", marker)
			}
		}
		return nil
	},
}

var markerPattern = regexp.MustCompile(`<[|｜][\w▁./-]{1,40}[|｜]>|</?think>|(?:</s>|<eos>|<end_of_turn>)\s*$`)

// maxMarkers bounds how many different markers are looked for in the request.
const maxMarkers = 16

// A leakFinder keeps what holds for all of a stream's blocks of text.
type leakFinder struct {
	s            *stream.Stream
	hasReasoning bool
	mentioned    map[string]bool
}

func (f *leakFinder) find(text []byte) (position int, marker string) {
	if !markerPattern.Match(text) {
		return 0, ""
	}
	prose := withoutCode(text)
	innocent := map[string]bool{
		"<think>":  !f.hasReasoning,
		"</think>": !f.hasReasoning && bytes.Contains(prose, []byte("<think>")),
		"</s>":     bytes.Contains(prose, []byte("<s>")),
	}
	for _, span := range markerPattern.FindAllIndex(prose, -1) {
		marker := string(bytes.TrimSpace(prose[span[0]:span[1]]))
		if innocent[marker] || f.mentioned[marker] || isQuoted(prose, span[0], span[1]) || len(f.mentioned) > maxMarkers {
			continue
		}
		if !f.s.Request.Mentions(marker) || isTemplated(f.s) {
			return span[0], marker
		}
		f.mentioned[marker] = true
	}
	return 0, ""
}

// isTemplated reports whether the client applied the chat template itself. The
// markers in such a prompt are no sign that the conversation is about them.
func isTemplated(s *stream.Stream) bool {
	prompt, _ := s.Request.RawPrompt()
	return strings.HasPrefix(prompt, "<|") && !s.Request.WantsEcho() && s.Dialect.Echo != dialect.AlwaysEcho
}

func isQuoted(text []byte, start, end int) bool {
	before, _ := utf8.DecodeLastRune(text[:start])
	after, _ := utf8.DecodeRune(text[end:])
	return unicode.Is(unicode.Quotation_Mark, before) && unicode.Is(unicode.Quotation_Mark, after)
}
