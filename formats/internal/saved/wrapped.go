package saved

import (
	"regexp"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/tokentape/tokentape/formats/internal/literal"
)

// A terminal breaks every long line at the same column, even inside a string. A
// server that leaves a line feed in a string breaks a line too, but then other
// events are longer than that line. So the two can be told apart.

const (
	narrowestTerminal = 40
	// leastWraps is how many lines must be broken at one column.
	leastWraps = 2
	// startSize is how many bytes tell one kind of line from another.
	startSize = 6
)

// payloadStart matches where JSON or a printed object starts.
var payloadStart = regexp.MustCompile(`\{ ?["']|\w\(\w+=|\w='|\bb'`)

var columns = runewidth.Condition{StrictEmojiNeutral: true}

// wrapWidth returns the column at which a terminal broke the lines of text, or 0.
func wrapWidth(text string) int {
	// wraps counts, by width, the lines that stop inside a payload and go on in the next.
	wraps := map[int]int{}
	// example has the start of one such payload's first line.
	example := map[int]string{}
	first := "" // the line on which the present payload started
	for rest := text; rest != ""; {
		line, _, after := cutLine(rest)
		rest = after
		if first == "" {
			first = line
		}
		if len(line) < narrowestTerminal || startsAnew(rest, first) || endsValue(line) && (!startsWithCloser(rest) || line == first && holdsWholeValue(line)) {
			first = ""
			continue
		}
		width := columns.StringWidth(line)
		if width < narrowestTerminal || len(first) == len(line) && !mayBeWrapped(first, rest) {
			first = ""
			continue
		}
		// A printer that lays out a value also ends its lines in these, but it does not write compact JSON.
		isLaidOut := strings.ContainsAny(line[len(line)-1:], ",{[(") && !strings.Contains(line, `":"`)
		if !isLaidOut {
			wraps[width]++
			example[width] = first
		}
	}
	width := 0
	for w, count := range wraps {
		if count > wraps[width] || count == wraps[width] && w > width {
			width = w
		}
	}
	if wraps[width] < leastWraps || hasLongerLine(text, example[width], width) {
		return 0
	}
	return width
}

// mayBeWrapped reports whether a payload starts in line, or in the next if a logger's prefix fills it.
func mayBeWrapped(line, rest string) bool {
	if strings.HasPrefix(strings.TrimSpace(line), `"`) { // a member of indented JSON
		return false
	}
	next, _, _ := cutLine(rest)
	return payloadStart.MatchString(line) || startsWithTime(line) && payloadStart.MatchString(next)
}

func endsValue(line string) bool {
	line = strings.TrimRight(line, " ")
	return strings.HasSuffix(line, "}") || strings.HasSuffix(line, ")")
}

// holdsWholeValue reports whether the payload that starts in a line also ends with it.
func holdsWholeValue(line string) bool {
	start := payloadStart.FindStringIndex(line)
	if start == nil {
		return false
	}
	parsed := literal.Parse(line[start[0]:])
	return !parsed.Unclosed && start[0]+parsed.Length == len(line)
}

func startsWithCloser(text string) bool { return strings.IndexByte("}]),", text[0]) >= 0 }

// startsAnew reports whether the line that text starts with cannot be the rest of the line first.
func startsAnew(text, first string) bool {
	next := strings.TrimLeft(text, " \t")
	if next == "" || next[0] == '\n' || next[0] == '\r' {
		return true
	}
	return startsEvent(next) || strings.HasPrefix(next, "```") || startsAlike(text, first)
}

func startsAlike(a, b string) bool {
	a = strings.TrimLeft(a, " \t")
	b = strings.TrimLeft(b, " \t")
	return commonStart(a, b[:min(len(b), startSize)]) == startSize
}

// commonStart returns how many bytes a and b start with alike, taking all digits for the same.
func commonStart(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && (a[n] == b[n] || isDigit(a[n]) && isDigit(b[n])) {
		n++
	}
	return n
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func hasLongerLine(text, like string, width int) bool {
	for line := range strings.Lines(text) {
		if len(line) > width && startsAlike(line, like) && columns.StringWidth(strings.TrimRight(line, " \r\n")) > width {
			return true
		}
	}
	return false
}

// joinWrapped joins each line that fills the width to the next.
func joinWrapped(text string, width int) string {
	var out strings.Builder
	first := ""
	open := 0 // brackets, since the start of first
	for text != "" {
		line, ending, rest := cutLine(text)
		text = rest
		spare := width - columns.StringWidth(line)
		if first == "" {
			first = line
			open = 0
		} else {
			line = strings.TrimPrefix(line, indentOf(first))
		}
		out.WriteString(line)
		open += strings.Count(line, "{") + strings.Count(line, "(") - strings.Count(line, "}") - strings.Count(line, ")")

		isWhole := open == 0 && endsValue(line)
		if spare < 0 || spare > 1 || isWhole || startsAnew(rest, first) || !mayBeWrapped(first, rest) && open == 0 {
			out.WriteString(ending)
			first = ""
			continue
		}
		// Copying drops a space at the end of a line. But a wide character that did not fit leaves a column free too.
		if spare == 1 && !startsWide(rest) {
			out.WriteByte(' ')
		}
	}
	return out.String()
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

func startsWide(text string) bool {
	for _, r := range text {
		return columns.RuneWidth(r) == 2
	}
	return false
}
