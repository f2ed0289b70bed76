package saved

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/tokentape/tokentape/formats/framing"
)

// Markdown's code inside a line mostly speaks of an event that is shown elsewhere, so
// the scanner passes over it. But some reports show their events in no other way.

var inlineEvent = regexp.MustCompile("`((?:data: ?)?\\{[^`\r\n]*|data: ?\\[DONE\\]|\\w+\\([^`\r\n]*\\))`")

// inlineEvents returns the code spans of a text that may be events, one to a line. Words
// between two of them may stand for other events. The marks of a list or a table do not.
// Errors and terminators alone are how a manual speaks of an API, and give nothing.
func inlineEvents(text string) string {
	var out strings.Builder
	previousEnd := 0
	hasChunk := false
	for _, span := range inlineEvent.FindAllStringSubmatchIndex(text, -1) {
		between := text[previousEnd:span[0]]
		if framing.HasDots(between) || strings.ContainsFunc(between, unicode.IsLetter) {
			out.WriteString("...\n")
		}
		code := text[span[2]:span[3]]
		hasChunk = hasChunk || !strings.Contains(code, `"error"`) && !strings.HasSuffix(code, done)
		out.WriteString(code + "\n\n")
		previousEnd = span[1]
	}
	if !hasChunk {
		return ""
	}
	return out.String()
}
