package tokenizer

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"

	"github.com/tokentape/tokentape/formats/printable"
)

// matchTimeout ends a search by a pattern that backtracks without bound.
const matchTimeout = 30 * time.Second

// A span is a range of bytes that a pattern matched, or that lies between matches.
type span struct {
	start, end int
	matched    bool
}

// A pattern returns its matches in a text.
type pattern func(text string) ([]span, error)

// patternSpec is a pattern as tokenizer.json writes it.
type patternSpec struct{ String, Regex string }

func (s patternSpec) compile() (pattern, error) {
	switch {
	case s.String != "":
		return literal(s.String), nil
	case s.Regex != "":
		return regex(s.Regex)
	}
	return nil, unsupported("an empty pattern")
}

func literal(needle string) pattern {
	return func(text string) ([]span, error) {
		var matches []span
		for done := 0; ; {
			i := strings.Index(text[done:], needle)
			if i < 0 {
				return matches, nil
			}
			done += i + len(needle)
			matches = append(matches, span{done - len(needle), done, true})
		}
	}
}

// regex compiles an Oniguruma expression. Package regexp lacks the lookahead that most of them use.
func regex(expression string) (pattern, error) {
	if construct := foreignSyntax(expression); construct != "" {
		return nil, unsupported("%s in the pattern %s", printable.Line(construct), quote(expression))
	}
	compiled, err := regexp2.Compile(expression, regexp2.Multiline)
	if err != nil {
		return nil, unsupported("the pattern %s", quote(expression))
	}
	compiled.MatchTimeout = matchTimeout
	return func(text string) ([]span, error) {
		runes := []rune(text)
		for i, r := range runes {
			runes[i] = standIn(r)
		}
		position, offset := 0, 0
		offsetOf := func(target int) int {
			for ; position < target; position++ {
				_, size := utf8.DecodeRuneInString(text[offset:])
				offset += size
			}
			return offset
		}
		var matches []span
		err := compiled.FindRunesMatches(runes, 0, func(match regexp2.MatchView) bool {
			start, length, _ := match.GroupRange(0)
			matches = append(matches, span{offsetOf(start), offsetOf(start + length), true})
			return true
		})
		if err != nil {
			// regexp2's own message quotes the text, which may be a prompt.
			return nil, errors.New("the pattern " + quote(expression) + " backtracks too much on this text")
		}
		return matches, nil
	}, nil
}

// foreignSyntax returns the first construct that Oniguruma and regexp2 read differently, if any.
func foreignSyntax(expression string) string {
	inClass := false
	for i := 0; i < len(expression); i++ {
		rest := expression[i:]
		switch {
		case rest[0] == '\\' && len(rest) > 1:
			if strings.ContainsRune("wWbBhHQ", rune(rest[1])) {
				return rest[:2]
			}
			i++
			if rest[1] == 'p' || rest[1] == 'P' {
				i += max(strings.IndexByte(rest, '}')-1, 0)
			}
		case inClass && rest[0] == '[':
			return "a nested character class"
		case inClass && strings.HasPrefix(rest, "&&"):
			return "&&"
		case inClass:
			inClass = rest[0] != ']'
		case rest[0] == '[':
			inClass = true
		case strings.HasPrefix(rest, "}+"):
			return "{n,m}+"
		case strings.HasPrefix(rest, "{,"):
			return "{,n}"
		case strings.HasPrefix(rest, "(?m"), strings.HasPrefix(rest, "(?i)") && i > 0:
			return rest[:3] + ")"
		}
	}
	return ""
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf(format+" is not supported, so counts would not be exact", args...)
}

// quote makes text from a file or a tape fit into a message.
func quote(text string) string { return printable.Quote(printable.Head(text, 100)) }
