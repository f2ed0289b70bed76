package scrub

import (
	_ "embed" // for the list of words
	"iter"
	"strings"
)

// words are those from which the APIs build their keys, event types and paths.
//
//go:embed words.txt
var words string

var vocabulary = setOf(words)

// measures are the words that make a key's number a count, a time or a setting.
var measures = setOf(`tokens count n index length size total num number sequence created at duration time ms ns seconds
	second latency ttft tpot itl cost code status temperature top penalty predict processed cache max min limit
	remaining reset retry timeout reason shape width version seed`)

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
			first, end := classOf(name[start]), start+1
			if first != 0 {
				run := first
				if first == 'A' && end < len(name) && classOf(name[end]) == 'a' {
					run = 'a'
				}
				for end < len(name) && classOf(name[end]) == run {
					end++
				}
				if run == 'A' && end-start > 1 && end < len(name) && classOf(name[end]) == 'a' {
					end-- // the last capital of "GRPCInference" starts the next word
				}
				if !yield(start, end) {
					return
				}
			}
			start = end
		}
	}
}

func classOf(b byte) byte {
	switch {
	case 'a' <= b && b <= 'z' || b >= 0x80:
		return 'a'
	case 'A' <= b && b <= 'Z':
		return 'A'
	case '0' <= b && b <= '9':
		return '0'
	default:
		return 0
	}
}

// isKnownWord allows for the letters and small numbers in "v1", "top_k" and "FP32".
func isKnownWord(word string) bool {
	if classOf(word[0]) == '0' {
		return len(word) <= 3
	}
	return len(word) == 1 || vocabulary[strings.ToLower(word)]
}

// isStructure reports whether name is one word of an API, or several joined without spaces.
func isStructure(name string) bool {
	if len(name) > 80 || strings.ContainsAny(name, " \\") {
		return false
	}
	known, short := 0, 0
	for start, end := range splitWords(name) {
		if !isKnownWord(name[start:end]) {
			return false
		}
		if vocabulary[strings.ToLower(name[start:end])] {
			known++
		} else {
			short++
		}
	}
	return short <= 3 && (known > 0 || len(name) <= 2) // not a telephone number, or spelled out
}

func isMeasure(name string) bool {
	found := false
	for start, end := range splitWords(name) {
		word := strings.ToLower(name[start:end])
		if word == "id" || word == "ids" {
			return false
		}
		found = found || measures[word]
	}
	return found && name != "number"
}
