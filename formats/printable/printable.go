// Package printable makes text from a tape safe to print on a terminal. It is
// shared between tokentape's folders and is not API.
package printable

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line returns s on one line, with control characters, direction overrides and
// invalid bytes spelled as Go escapes.
func Line(s string) string { return escape(s, "") }

// Lines is like [Line] but keeps line feeds and tabs.
func Lines(s string) string { return escape(s, "\n\t") }

// Quote returns s as by [Line], in double quotes, with its quotes and backslashes escaped.
func Quote(s string) string { return `"` + Line(quoter.Replace(s)) + `"` }

var quoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func escape(s, keep string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case steersTerminal(r) && !strings.ContainsRune(keep, r):
			out.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		default:
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	if inWorkflow {
		return workflowCommand.ReplaceAllString(out.String(), `$1$3\$2$4`)
	}
	return out.String()
}

// inWorkflow means that GitHub's runner reads the output. It obeys a line that starts
// with "::" or has "##[" in it, and any word may come to start a line, so both get a backslash.
var (
	inWorkflow      = os.Getenv("GITHUB_ACTIONS") == "true"
	workflowCommand = regexp.MustCompile(`((?:^|\s):)(:)|(##)(\[)`)
)

func steersTerminal(r rune) bool {
	return unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) || r == '\ufeff'
}

// Head returns the first limit characters of s, and "…" if there were more.
func Head(s string, limit int) string {
	for i := range s {
		if limit == 0 {
			return s[:i] + "…"
		}
		limit--
	}
	return s
}

// Tail returns the last limit characters of s, after "…" if there were more.
func Tail(s string, limit int) string {
	start := len(s)
	for ; limit > 0 && start > 0; limit-- {
		_, size := utf8.DecodeLastRuneInString(s[:start])
		start -= size
	}
	if start == 0 {
		return s
	}
	return "…" + s[start:]
}

// Argument returns s as one word of a shell command that is safe both to print and to run.
func Argument(s string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%"
	switch {
	case s != "" && strings.Trim(s, plain) == "":
		return s
	case Line(s) == s:
		return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
	}
	var out strings.Builder
	for _, b := range []byte(s) {
		if strings.IndexByte(plain, b) >= 0 {
			out.WriteByte(b)
		} else {
			fmt.Fprintf(&out, `\x%02x`, b)
		}
	}
	return "$'" + out.String() + "'"
}

// Paths returns paths as words of a shell command, so that none is taken for a flag.
func Paths(paths ...string) string {
	words := make([]string, len(paths))
	for i, path := range paths {
		if path != "-" && strings.HasPrefix(path, "-") {
			path = "./" + path
		}
		words[i] = Argument(path)
	}
	return strings.Join(words, " ")
}

// Count returns n with its noun: "1 request", "1,200 requests".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Number returns n with commas between thousands.
func Number[N int | int64](n N) string {
	digits := fmt.Sprint(n)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}
