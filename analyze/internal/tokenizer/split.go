package tokenizer

import (
	"cmp"
	"strings"
)

// gpt2Words is the pattern of the ByteLevel pre-tokenizer and the older tiktoken encodings.
const gpt2Words = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`

// A splitter is one step of pre-tokenizing. It hands the parts of a piece, none empty, to emit.
type splitter func(p piece, emit func(piece) error) error

func splittersOf(c *component) ([]splitter, error) {
	if c == nil {
		return nil, nil
	}
	switch c.Type {
	case "Sequence":
		return sequence(c.Pretokenizers, splittersOf)
	case "Split":
		return splitBy(c.Pattern, c.Behavior, c.Invert)
	case "Punctuation":
		return splitBy(patternSpec{Regex: "[\\p{P}$+<=>^`|~]"}, cmp.Or(c.Behavior, "Isolated"), false)
	case "Digits":
		if c.IndividualDigits {
			return splitBy(patternSpec{Regex: `\p{N}`}, "Isolated", false)
		}
		return splitBy(patternSpec{Regex: `\p{N}+`}, "Isolated", false)
	case "ByteLevel":
		return byteLevel(c)
	case "Metaspace":
		return metaspace(c)
	}
	return nil, unsupported("the pre-tokenizer %s", quote(c.Type))
}

func splitBy(spec patternSpec, behavior string, invert bool) ([]splitter, error) {
	find, err := spec.compile()
	if err != nil {
		return nil, err
	}
	joins := joinRule(behavior)
	if joins == nil {
		return nil, unsupported("the split behavior %s", quote(behavior))
	}
	return []splitter{func(p piece, emit func(piece) error) error {
		matches, err := find(p.text)
		if err != nil {
			return err
		}
		spans := withGaps(matches, len(p.text))
		start := 0
		for i, s := range spans {
			delimiter := s.matched != invert
			if i+1 < len(spans) && joins(delimiter, spans[i+1].matched != invert) {
				continue
			}
			if start < s.end && (behavior != "Removed" || !delimiter) {
				if err := emit(piece{p.text[start:s.end], p.first && start == 0}); err != nil {
					return err
				}
			}
			start = s.end
		}
		return nil
	}}, nil
}

// joinRule says whether two neighbouring spans stay together, given which of them are delimiters.
func joinRule(behavior string) func(left, right bool) bool {
	switch behavior {
	case "Isolated", "Removed":
		return func(_, _ bool) bool { return false }
	case "MergedWithPrevious":
		return func(left, right bool) bool { return !left && right }
	case "MergedWithNext":
		return func(left, right bool) bool { return left && !right }
	case "Contiguous":
		return func(left, right bool) bool { return left == right }
	}
	return nil
}

// withGaps adds the spans between matches, so that they cover a text of the given length.
func withGaps(matches []span, length int) []span {
	spans := make([]span, 0, len(matches)+1)
	done := 0
	for _, match := range matches {
		if done < match.start {
			spans = append(spans, span{done, match.start, false})
		}
		spans = append(spans, match)
		done = match.end
	}
	if done < length {
		spans = append(spans, span{done, length, false})
	}
	return spans
}

// rewrite is a splitter that changes a piece's text and leaves it whole.
func rewrite(change func(piece) string) splitter {
	return func(p piece, emit func(piece) error) error { return emit(piece{change(p), p.first}) }
}

func withPrefix(text, prefix string) string {
	if strings.HasPrefix(text, prefix) {
		return text
	}
	return prefix + text
}

func byteLevel(c *component) ([]splitter, error) {
	var steps []splitter
	if onByDefault(c.AddPrefixSpace) {
		steps = append(steps, rewrite(func(p piece) string { return withPrefix(p.text, " ") }))
	}
	if onByDefault(c.UseRegex) {
		words, err := splitBy(patternSpec{Regex: gpt2Words}, "Isolated", false)
		if err != nil {
			return nil, err
		}
		steps = append(steps, words...)
	}
	return append(steps, rewrite(spellBytes)), nil
}

func spellBytes(p piece) string {
	if !strings.ContainsFunc(p.text, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return p.text
	}
	var spelled strings.Builder
	spelled.Grow(2 * len(p.text))
	for i := range len(p.text) {
		spelled.WriteRune(byteCharacter(p.text[i]))
	}
	return spelled.String()
}

// byteCharacter is GPT-2's alphabet: visible Latin-1 stands for itself, and
// the other bytes take the characters from U+0100 on, in order.
func byteCharacter(b byte) rune {
	switch {
	case b <= ' ':
		return 0x100 + rune(b)
	case b >= 0x7F && b <= 0xA0:
		return 0x121 + rune(b-0x7F)
	case b == 0xAD:
		return 0x143
	}
	return rune(b)
}

func metaspace(c *component) ([]splitter, error) {
	scheme := cmp.Or(c.PrependScheme, "always")
	if !onByDefault(c.AddPrefixSpace) {
		scheme = "never"
	}
	if scheme != "always" && scheme != "first" && scheme != "never" {
		return nil, unsupported("the prepend_scheme %s", quote(scheme))
	}
	mark := rewrite(func(p piece) string {
		text := strings.ReplaceAll(p.text, " ", c.Replacement)
		if scheme == "always" || scheme == "first" && p.first {
			return withPrefix(text, c.Replacement)
		}
		return text
	})
	words, err := splitBy(patternSpec{String: c.Replacement}, "MergedWithNext", false)
	if !onByDefault(c.Split) {
		words = nil
	}
	return append([]splitter{mark}, words...), err
}

func onByDefault(option *bool) bool { return option == nil || *option }
