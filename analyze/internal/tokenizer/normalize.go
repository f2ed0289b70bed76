package tokenizer

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// A normalizer rewrites text before it is split.
type normalizer func(text string) (string, error)

func normalizersOf(c *component) ([]normalizer, error) {
	if c == nil {
		return nil, nil
	}
	switch c.Type {
	case "Sequence":
		return sequence(c.Normalizers, normalizersOf)
	case "NFC":
		return []normalizer{unicodeForm(norm.NFC, norm.NFD)}, nil
	case "NFD":
		return []normalizer{unicodeForm(norm.NFD, norm.NFD)}, nil
	case "NFKC":
		return []normalizer{unicodeForm(norm.NFKC, norm.NFKD)}, nil
	case "NFKD":
		return []normalizer{unicodeForm(norm.NFKD, norm.NFKD)}, nil
	case "Prepend":
		return []normalizer{prepend(c.Prepend)}, nil
	case "Replace":
		find, err := c.Pattern.compile()
		return []normalizer{replace(find, c.Content)}, err
	}
	return nil, unsupported("the normalizer %s", quote(c.Type))
}

func prepend(prefix string) normalizer {
	return func(text string) (string, error) {
		if text == "" {
			return "", nil
		}
		return prefix + text, nil
	}
}

func replace(find pattern, content string) normalizer {
	return func(text string) (string, error) {
		matches, err := find(text)
		var result strings.Builder
		done := 0
		for _, match := range matches {
			result.WriteString(text[done:match.start])
			result.WriteString(content)
			done = match.end
		}
		result.WriteString(text[done:])
		return result.String(), err
	}
}

// unicodeForm normalizes to form. Package norm breaks up a run of over 30
// combining marks with a joiner, which Hugging Face does not, so such text takes a slower way.
func unicodeForm(form, decomposed norm.Form) normalizer {
	return func(text string) (string, error) {
		result := form.String(text)
		if strings.Count(result, norm.GraphemeJoiner) == strings.Count(text, norm.GraphemeJoiner) {
			return result, nil
		}
		runes := decompose(text, decomposed)
		if form != decomposed {
			runes = compose(runes)
		}
		return string(runes), nil
	}
}

func combiningClass(r rune) int { return int(norm.NFD.PropertiesString(string(r)).CCC()) }

func decompose(text string, form norm.Form) []rune {
	var runes []rune
	for _, r := range text {
		runes = append(runes, []rune(form.String(string(r)))...)
	}
	marksFrom := 0
	for i := 0; i <= len(runes); i++ {
		if i == len(runes) || combiningClass(runes[i]) == 0 {
			slices.SortStableFunc(runes[marksFrom:i], func(a, b rune) int { return cmp.Compare(combiningClass(a), combiningClass(b)) })
			marksFrom = i + 1
		}
	}
	return runes
}

func compose(runes []rune) []rune {
	var result []rune
	starter := -1
	for _, r := range runes {
		last, class := len(result)-1, combiningClass(r)
		if starter >= 0 && (starter == last || combiningClass(result[last]) < class) {
			if joined := []rune(norm.NFC.String(string([]rune{result[starter], r}))); len(joined) == 1 {
				result[starter] = joined[0]
				continue
			}
		}
		if class == 0 {
			starter = len(result)
		}
		result = append(result, r)
	}
	return result
}
