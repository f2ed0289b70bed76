package saved

import (
	"regexp"
	"strings"
	"unicode"
)

// Markdown's code inside a line mostly speaks of an event that is shown elsewhere, so
// the scanner passes over it. But some reports show their events in no other way.

var inlineEvent = regexp.MustCompile("`((?:data: ?)?\\{[^`\r\n]*|data: ?\\[DONE\\]|\\w+\\([^`\r\n]*\\))`")

// inlineEvents returns the code spans of a text that may be events, one to a line. Words
// between two of them may stand for other events. The marks of a list or a table do not.
func inlineEvents(text string) string {
	var out strings.Builder
	previousEnd := 0
	for _, span := range inlineEvent.FindAllStringSubmatchIndex(text, -1) {
		between := text[previousEnd:span[0]]
		if hasDots(between) || strings.ContainsFunc(between, unicode.IsLetter) {
			out.WriteString("...\n")
		}
		out.WriteString(text[span[2]:span[3]] + "\n\n")
		previousEnd = span[1]
	}
	return out.String()
}
