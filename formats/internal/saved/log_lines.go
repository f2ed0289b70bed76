package saved

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/tokentape/tokentape/formats/internal/literal"
)

// An origin is what is known of where a printed value stands.
type origin struct {
	// label is the words in front of the value, and the keys that lead to it.
	label    string
	notation literal.Notation
	// afterData means that "data:" stands right in front of it.
	afterData bool
	// counter is 1 + the number in a label such as "chunk 7:", or 0.
	counter int64
	// depth counts the objects and strings that hold it.
	depth int
}

// printedLine adds the pieces that stand anywhere in the line that text starts
// with, and reports whether there were any. It consumes that line, and further
// ones if a value goes on in them.
func (s *scanner) printedLine(text string, outer origin) (rest string, found bool) {
	at := outer
	prefixStart := 0 // of the text since the last piece
	position := 0
	for {
		position = nextLiteral(text, position)
		if position == len(text) || text[position] == '\n' || text[position] == '\r' {
			break
		}
		prefix := text[max(prefixStart, position-longestPrefix):position]
		here := at.behind(prefix, outer)
		length, isPiece := s.printedLiteral(text, position, here, prefix)
		position += max(length, 1)
		if isPiece {
			found = true
			at = here
			prefixStart = position
		}
	}
	if found && dotsFirst.MatchString(strings.TrimLeft(text[prefixStart:position], ",")) {
		s.omit()
	}
	_, _, rest = cutLine(text[position:])
	return rest, found
}

// longestPrefix is how much of the text in front of a value makes its label.
const longestPrefix = 200

var countedLabel = regexp.MustCompile(`(?i)\b(?:chunk|event|delta) ?#?(\d{1,6}):?$`)

// behind returns the origin of a value that has prefix in front of it. Where
// that has no words, as between the elements of a list, the label stays.
func (at origin) behind(prefix string, outer origin) origin {
	prefix, at.afterData = strings.CutSuffix(strings.TrimSpace(prefix), "data:")
	if m := countedLabel.FindStringSubmatch(prefix); m != nil {
		number, _ := strconv.ParseInt(m[1], 10, 64)
		at.counter = number + 1
	}
	if words := labelOf(prefix); words != "" {
		at.label = outer.label + words
	}
	return at
}

// printedLiteral reads the literal at a position in text. It returns its length, and whether it held a piece.
func (s *scanner) printedLiteral(text string, position int, at origin, prefix string) (length int, found bool) {
	if strings.HasPrefix(text[position:], done) {
		return len(done), s.printedDone(at)
	}
	parsed, written := parseInLog(text, position)
	if parsed.Kind == literal.String && !endsWord(text[position+parsed.Length:]) {
		return 1, false // a quotation mark of the prefix
	}
	at.notation = max(at.notation, parsed.Notation)
	if parsed.Unclosed {
		after, _, _ := cutLine(text[position+parsed.Length:])
		if strings.TrimSpace(after) != "" && !endsInCutMark(after) {
			return s.misfit(parsed, written+after, at)
		}
	}
	if dotsFirst.MatchString(strings.TrimLeft(prefix, ",")) {
		s.omit()
	}
	if at.afterData && parsed.Notation == literal.JSON && !parsed.Unclosed {
		return parsed.Length, s.loggedEvent("", oneLine(written), at)
	}
	if s.printedValue(parsed.Value, at) {
		return parsed.Length, true
	}
	if parsed.Kind == literal.String {
		return 1, false
	}
	return parsed.Length, false
}

// misfit takes a literal that stops fitting the grammar inside its line, as source code does.
func (s *scanner) misfit(parsed literal.Literal, line string, at origin) (length int, found bool) {
	if at.afterData && parsed.Notation == literal.JSON && s.loggedEvent("", strings.TrimRight(line, " \t"), at) {
		return len(line), true // the server's own bad JSON
	}
	if !isReply(parsed.JSON()) {
		return parsed.Length, parsed.Kind == literal.Object && s.wrapper(parsed.Value, at)
	}
	if len(s.section.pieces) > 0 {
		s.omit() // a chunk that cannot be read is unknown
	}
	return parsed.Length, false
}

func endsWord(after string) bool {
	return after == "" || strings.IndexByte(" \t\r\n,;)]", after[0]) >= 0
}

// nextLiteral returns the position of the next thing on the line that may start a literal, or else of the line's end.
func nextLiteral(text string, from int) int {
	for i := from; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '\n' || c == '\r':
			return i
		case c == '`':
			i += inlineCodeLength(text[i:]) - 1
		case c == '{' || c == '[' && strings.HasPrefix(text[i:], done):
			return i
		case c == '"' || c == '\'':
			if (i == 0 || strings.IndexByte(" \t([,:=", text[i-1]) >= 0) && !isUnescapedJSON(text[i:]) {
				return i
			}
		case isNameByte(c):
			end := i
			for end < len(text) && isNameByte(text[end]) {
				end++
			}
			if !isDigit(c) && startsLiteral(text[i:end], text[end:]) {
				return i
			}
			i = end - 1
		}
	}
	return len(text)
}

func isNameByte(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c == '_' || isDigit(c)
}

// startsLiteral reports whether a name is that of a class or a keyword, or the b of bytes.
func startsLiteral(name, after string) bool {
	switch {
	case after == "":
		return false
	case after[0] == '=':
		return !isUnescapedJSON(after[1:])
	}
	return after[0] == '(' || name == "b" && (after[0] == '\'' || after[0] == '"')
}

// isUnescapedJSON recognises JSON that a logger put in quotation marks as it is.
func isUnescapedJSON(text string) bool {
	return strings.HasPrefix(text, `"{"`) || strings.HasPrefix(text, `"data: {"`)
}

// inlineCodeLength returns the length of the Markdown code that text starts
// with. Code inside a sentence speaks of an event, and is not one.
func inlineCodeLength(text string) int {
	end := strings.IndexAny(text[1:], "`\r\n")
	if end < 0 || text[1+end] != '`' {
		return 1
	}
	return end + 2
}

// parseInLog parses the literal at a position in a line, and returns its text too. Tools
// such as Docker repeat their prefix on every line of a value, and that is taken off.
func parseInLog(text string, position int) (parsed literal.Literal, written string) {
	value := text[position:]
	opening := strings.IndexAny(value[:min(len(value), longestPrefix)], "\r\n")
	if position > 0 && opening > 0 && strings.ContainsAny(value[opening-1:opening], "{(") {
		_, _, rest := cutLine(value)
		margin := text[:commonStart(text[:position], rest)]
		if lines, length := withoutMargin(rest, margin); lines != "" {
			written = value[:opening] + lines
			parsed = literal.Parse(written)
			parsed.Length = len(value) - len(rest) + length
			return parsed, written
		}
	}
	parsed = literal.Parse(value)
	if parsed.Unclosed && position > 0 {
		line, _, following := cutLine(value)
		if parsed.Length > len(line) && indentOf(following) == "" { // the logger cut it, and the next line is another record
			parsed = literal.Parse(line)
		}
	}
	return parsed, value[:parsed.Length]
}

// withoutMargin returns the indented lines that text starts with behind a margin, up
// to the one that closes their value, and how much of text they take.
func withoutMargin(text, margin string) (lines string, length int) {
	if strings.TrimSpace(margin) == "" {
		return "", 0
	}
	var out strings.Builder
	for rest := text; commonStart(rest, margin) == len(margin); {
		line, _, after := cutLine(rest[len(margin):])
		closes := strings.HasPrefix(line, "}") || strings.HasPrefix(line, ")")
		if !closes && !strings.HasPrefix(line, " ") {
			break
		}
		out.WriteString("\n" + line)
		length = len(text) - len(rest) + len(margin) + len(line)
		if closes {
			break
		}
		rest = after
	}
	return out.String(), length
}

var sourceLine = regexp.MustCompile(`^\w+\.[a-z]+:\d+`)

// labelOf returns the words of a prefix that are the same whenever one statement prints it.
// Times, counters and ids have digits. So has the statement's place in its file, which is kept.
func labelOf(prefix string) string {
	var label strings.Builder
	for word := range strings.FieldsFuncSeq(prefix, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("[]()", r) }) {
		switch {
		case strings.ContainsAny(word, "0123456789"):
			label.WriteString(sourceLine.FindString(word))
		case strings.Trim(word, ",.…\"'") != "":
			label.WriteString(word + " ")
		}
	}
	return label.String()
}
