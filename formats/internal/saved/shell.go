package saved

import (
	"regexp"
	"strings"

	"github.com/tokentape/tokentape/formats/internal/literal"
)

// A shellCommand is the words of one command. Nothing is expanded, so a variable stays as it was typed.
type shellCommand struct {
	words []string
	// input is the text of a here-document.
	input string
	// piped means that the output went through another program.
	piped bool
}

var (
	// continuation matches the end of a line that goes on, in sh, cmd or PowerShell.
	continuation = regexp.MustCompile("^[\\\\^`][ \\t]*\\r?\\n")
	flagLine     = regexp.MustCompile(`^\r?\n[ \t]*--?[a-zA-Z]`)
	hereDocument = regexp.MustCompile(`^<<-? ?['"]?(\w+)['"]?`)
)

// splitCommand reads the command that text starts with. It reports false if a quote is not closed.
func splitCommand(text string) (c shellCommand, rest string, ok bool) {
	rest = text
	delimiter := ""
	for {
		rest = strings.TrimLeft(rest, " \t\u00a0")
		if m := hereDocument.FindStringSubmatch(rest); m != nil {
			delimiter = m[1]
			rest = rest[len(m[0]):]
			continue
		}
		switch {
		case continuation.MatchString(rest), flagLine.MatchString(rest): // Markdown may have eaten the backslash
			_, _, rest = cutLine(rest)
			rest = strings.TrimPrefix(rest, "> ") // the shell's prompt for more
		case rest == "" || strings.IndexByte("\r\n|;&#", rest[0]) >= 0:
			c.piped = strings.HasPrefix(rest, "|")
			_, _, rest = cutLine(rest)
			if delimiter != "" {
				c.input, rest, _ = strings.Cut(rest, "\n"+delimiter)
			}
			return c, rest, true
		default:
			word, after, closed := shellWord(rest)
			if !closed {
				return c, "", false
			}
			c.words = append(c.words, word)
			rest = after
		}
	}
}

func shellWord(text string) (word, rest string, ok bool) {
	var out strings.Builder
	for text != "" && strings.IndexByte(" \t\r\n|", text[0]) < 0 && !continuation.MatchString(text) {
		part := text[:1]
		rest := text[1:]
		ok := true
		switch {
		case text[0] == '\'':
			part, rest, ok = strings.Cut(rest, "'")
		case text[0] == '"':
			part, rest, ok = doubleQuoted(rest)
		case strings.HasPrefix(text, "$'"): // as browsers write it, with escapes like Python's
			parsed := literal.Parse(rest)
			part, rest, ok = parsed.Text, rest[parsed.Length:], !parsed.Unclosed
		case text[0] == '\\' && rest != "":
			part, rest = rest[:1], rest[1:]
		}
		if !ok {
			return "", "", false
		}
		out.WriteString(strings.ReplaceAll(part, "\n> ", "\n"))
		text = rest
	}
	return out.String(), text, true
}

// doubleQuoted reads up to the closing quotation mark.
func doubleQuoted(text string) (content, rest string, ok bool) {
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '"':
			return out.String(), text[i+1:], true
		case text[i] == '\\' && i+1 < len(text) && strings.IndexByte("\"\\$`", text[i+1]) >= 0:
			i++
		}
		out.WriteByte(text[i])
	}
	return "", "", false
}
