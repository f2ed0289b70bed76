package scrub

import (
	_ "embed" // for the list of words
	"iter"
	"slices"
	"strings"
)

// words are those from which the APIs build their keys, event types and paths.
//
//go:embed words.txt
var words string

var vocabulary = setOf(words)

type set map[string]bool

func setOf(list string) set {
	s := set{}
	for word := range strings.FieldsSeq(list) {
		s[word] = true
	}
	return s
}

// splitWords yields the spans of a name's words and numbers, whether it is
// snake_case, camelCase or SCREAMING. What is not ASCII counts as a letter.
func splitWords(name string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for start := 0; start < len(name); {
			if classOf(name[start]) == separator {
				start++
				continue
			}
			end := wordEnd(name, start)
			if !yield(start, end) {
				return
			}
			start = end
		}
	}
}

func wordEnd(name string, start int) int {
	isAt := func(i int, c class) bool { return i < len(name) && classOf(name[i]) == c }
	run := classOf(name[start])
	if run == upper && isAt(start+1, lower) {
		run = lower
	}
	end := start + 1
	for isAt(end, run) {
		end++
	}
	if run == upper && isAt(end, lower) {
		end-- // the last capital of "GRPCInference" starts the next word
	}
	return end
}

// A class is a kind of byte in a name.
type class uint8

const (
	separator class = iota
	lower
	upper
	digit
)

func classOf(b byte) class {
	switch {
	case 'a' <= b && b <= 'z' || b >= 0x80:
		return lower
	case 'A' <= b && b <= 'Z':
		return upper
	case '0' <= b && b <= '9':
		return digit
	default:
		return separator
	}
}

// isKnownWord allows for the letters and small numbers in "v1", "top_k" and "FP32".
func isKnownWord(word string) bool {
	if classOf(word[0]) == digit {
		return len(word) <= 3
	}
	return len(word) == 1 || vocabulary[strings.ToLower(word)]
}

// isStructure reports whether name is one word of an API, or several joined without spaces.
func isStructure(name string) bool {
	if len(name) > maxStructure || strings.ContainsAny(name, " \\") {
		return false
	}
	known, short := 0, 0
	for start, end := range splitWords(name) {
		switch word := name[start:end]; {
		case vocabulary[strings.ToLower(word)]:
			known++
		case isKnownWord(word):
			short++
		default:
			return false
		}
	}
	return short <= 3 && (known > 0 || len(name) <= 2) // not a telephone number, or a word spelled out
}

func isDigits(text []byte) bool {
	return len(text) > 0 && !slices.ContainsFunc(text, func(b byte) bool { return classOf(b) != digit })
}
