package saved

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/literal"
)

var printedObject = regexp.MustCompile(`^(\w+\(|\w+=|\w+ \{|b['"])`)

// editedData consumes a data line that is not valid because a person formatted,
// shortened or annotated it. If the fault may be the server's, it reports false.
func (s *scanner) editedData(text string) (rest string, ok bool) {
	data := strings.TrimLeft(strings.TrimPrefix(text, "data:"), " ")
	line, _, rest := cutLine(data)
	remark, isDone := strings.CutPrefix(line, done)
	switch {
	case isDone && (isAnnotation(remark) || isEscapedEnding(remark)):
		s.addEdited(done, hidesNothing)
		return s.afterPayload(data[len(done):]), true
	case dotsFirst.MatchString(line) && !strings.Contains(line, ":"):
		s.omit()
		return rest, true
	case strings.HasPrefix(data, `{\"`): // copied from inside a string
		s.endBlock("")
		s.mended[quotationMarks] = true
		s.printedLine(`"data: `+strings.TrimRight(line, `", `)+`"`, origin{})
		return rest, true
	case !strings.HasPrefix(data, "{"):
		// "data:" may be just what a program printed in front of an object.
		if !printedObject.MatchString(line) {
			return "", false
		}
		s.endBlock("")
		return s.printedLine(data, origin{})
	}

	parsed := literal.Parse(data[:len(data)-len(rest)+eventLength(rest)])
	after, _, following := cutLine(data[parsed.Length:])
	nextLine, _, _ := cutLine(following)
	spread := parsed.Length > len(line)
	hidden := hiddenIn(parsed.Value)
	payload := parsed.JSON()
	switch {
	case parsed.Unclosed:
		if !endsInCutMark(data[:parsed.Length+len(after)]) && (after != "" || !dotsFirst.MatchString(nextLine)) {
			return "", false
		}
		s.addEdited(payload, hidesOutput)
		return following, true
	case strings.HasPrefix(after, " ") && startsEvent(strings.TrimSpace(after)):
		// A web page shows line breaks as spaces. A server that forgets them sends no space.
		s.addEdited(data[:parsed.Length], hidden)
		return strings.TrimLeft(data[parsed.Length:], " "), true
	case isEscapedEnding(after) && following != "":
		s.addEdited(data[:parsed.Length], hidden)
		return following, true
	case strings.TrimSpace(after) != "" && !s.isRemark(after):
		return "", false
	case parsed.Notation == literal.JSON:
		if !spread && !s.isRemark(after) {
			return "", false
		}
		payload = gjson.Get(data[:parsed.Length], "@ugly").Raw // which keeps a NaN, as evidence
	case parsed.Notation == literal.Python && !spread && hidden == hidesNothing:
		if following != "" && strings.TrimSpace(nextLine) == "" {
			return "", false // framed as an event, so the server sent Python's str() of a dict
		}
		s.endBlock("")
		return s.printedLine(data, origin{})
	}
	s.mended[spreadEvents] = s.mended[spreadEvents] || spread
	s.addEdited(payload, hidden)
	return s.afterPayload(data[parsed.Length:]), true
}

// isRemark reports whether a person wrote the text after a payload. Words with no mark
// in front count only in a report, since in a saved body they are the server's.
func (s *scanner) isRemark(text string) bool {
	isWords := strings.HasPrefix(text, " ") && strings.ContainsFunc(text, unicode.IsLetter) && !strings.ContainsAny(text, "{}")
	return isAnnotation(text) || isWords && s.mended[surroundingText]
}

// isEscapedEnding recognises line endings that are spelt out. If a real one follows, a person
// or a logger spelt them. A server that escapes them by mistake sends all on one line.
func isEscapedEnding(text string) bool { return text == `\n` || text == `\n\n` || text == `\r\n\r\n` }

// eventLength returns the length of the lines that come before the next blank line, event or fence.
func eventLength(text string) int {
	rest := text
	for rest != "" {
		line, _, after := cutLine(rest)
		line = strings.TrimSpace(line)
		if line == "" || startsEvent(line) || isFence(line) {
			break
		}
		rest = after
	}
	return len(text) - len(rest)
}

func (s *scanner) addEdited(payload string, hidden hidden) {
	f := newField("data: "+payload, "\n")
	f.hidden = hidden
	s.block = append(s.block, f)
}

// afterPayload consumes what is left of a payload's line, and returns the rest.
func (s *scanner) afterPayload(text string) string {
	remark, _, rest := cutLine(text)
	if strings.TrimSpace(remark) != "" {
		s.mended[surroundingText] = true
	}
	if dotsFirst.MatchString(remark) {
		s.omit()
	}
	return rest
}
