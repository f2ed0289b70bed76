package scrub

import (
	"strings"
	"unicode"
)

// markers are the special tokens of well-known chat templates. They are no one's words, and faults show by them.
var markers = append(strings.Fields(`<think> </think> <s> </s> <eos> <start_of_turn> <end_of_turn>
	<|im_start|> <|im_end|> <|im_sep|> <|endoftext|> <|eot_id|> <|eom_id|> <|end|> <|begin_of_text|> <|end_of_text|>
	<|start_header_id|> <|end_header_id|> <|python_tag|> <|start|> <|channel|> <|constrain|> <|message|> <|return|> <|call|>
	<|assistant|> <|user|> <|system|> <|observation|> <|END_OF_TURN_TOKEN|>
	<｜begin▁of▁sentence｜> <｜end▁of▁sentence｜> <｜User｜> <｜Assistant｜>
	<｜tool▁calls▁begin｜> <｜tool▁calls▁end｜> <｜tool▁call▁begin｜> <｜tool▁call▁end｜> <｜tool▁sep｜>
	<|tool_calls_section_begin|> <|tool_calls_section_end|> <|tool_call_begin|> <|tool_call_argument_begin|> <|tool_call_end|>
	<tool_call> </tool_call> <function= </function> <function_calls> [TOOL_CALLS]`), "<invoke name=")

// maxMarker is the length of the longest special token, known or not.
const maxMarker = 44

// A markerState follows a text through its special tokens. It cannot look ahead,
// so it also keeps the start of something that only begins like a known one.
type markerState struct {
	// known is the beginning of a known marker that is under way.
	known string
	// barred counts down the characters that may still be in a token like <|this|>.
	barred int
}

// next returns the stand-in for r, if r is in a marker.
func (m *markerState) next(previous, r rune) (out rune, inMarker bool) {
	if m.known != "" {
		m.known = advance(markers, m.known, r)
	}
	if m.known == "" && (r == '<' || r == '[') {
		m.known = string(r)
	}
	switch {
	case previous == '<' && (r == '|' || r == wideBar):
		m.barred = maxMarker
	case m.barred > 0 && r != '|' && r != wideBar && !unicode.IsSpace(r):
		m.barred--
	default:
		m.barred = 0
	}
	switch {
	case m.known != "":
		return r, true
	case m.barred > 0:
		return standIn(r, 0), true // the same everywhere, so that a prompt that mentions the token still does
	default:
		return r, false
	}
}

// advance returns begun with r added, if that begins one of words, and otherwise "".
func advance(words []string, begun string, r rune) string {
	next := string(r)
	for _, word := range words {
		if rest, ok := strings.CutPrefix(word, begun); ok && strings.HasPrefix(rest, next) {
			return word[:len(begun)+len(next)]
		}
	}
	return ""
}
