package check

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tokentape/tokentape/analyze/stream"
)

var lostSpaces = &Check{
	ID:      "lost-spaces",
	Level:   Warning,
	Summary: "the words have no spaces between them",
	Explanation: "The pieces look like whole words of a language that has spaces, and the text has none: 40 characters or " +
		"more in a row, or a short stream with several of English's commonest words. The text that was meant " +
		"cannot be recovered. Chinese, Japanese, Thai, base64, URLs and code do not count.",
	Blame: server,
	Remedy: "The server decodes each token alone, which drops its leading space. Use an incremental detokenizer; for " +
		"TensorRT-LLM, decode the ids in the client or accumulate on the server.",
	Run: func(s *stream.Stream) *Evidence {
		for _, c := range s.Channels {
			if isWords(c.Type) && c.Fresh == nil && c.Pieces.Len() >= 6 && bytes.IndexByte(c.Meant, ' ') < 0 && lacksSpaces(c) {
				return inText(c, 0, "%d pieces of %s, most of them words, have no space between them", c.Pieces.Len(), c.Type)
			}
		}
		return nil
	},
}

var commonestWords = strings.Fields("a an and are as at be by for i in is it of on or that the this to was with you")

func lacksSpaces(c *stream.Channel) bool {
	if bytes.ContainsAny(c.Meant, "/=_{}<>\\@") {
		return false // an address, an identifier or code
	}
	words := 0
	common := map[string]bool{}
	for i := range c.Pieces.Len() {
		if 10*(i-words) > 3*c.Pieces.Len() {
			return false // too many pieces are not words
		}
		piece := string(c.Pieces.At(i))
		if !looksLikeWord(piece) {
			continue
		}
		words++
		if word := strings.ToLower(piece); slices.Contains(commonestWords, word) {
			common[word] = true
		}
	}
	text := string(c.Meant)
	var characters, letters, capitals, run, longestRun int
	for _, r := range text {
		if unicode.IsSpace(r) {
			run = 0
			continue
		}
		characters++
		run++
		longestRun = max(longestRun, run)
		if unicode.IsLetter(r) {
			letters++
		}
		if unicode.IsUpper(r) {
			capitals++
		}
	}
	if 100*capitals > 15*characters || 10*words < 7*c.Pieces.Len() {
		return false
	}
	isLong := longestRun >= 40 && 10*letters >= 9*characters && words >= 12 && distinctRunes(text) >= 10
	isPlainEnglish := run == characters && 10*words >= 8*c.Pieces.Len() && len(common) >= 3
	return isLong || isPlainEnglish
}

func looksLikeWord(piece string) bool {
	piece = strings.TrimRight(piece, ".,;:!?")
	for i, r := range piece {
		if !unicode.In(r, unicode.Latin, unicode.Cyrillic, unicode.Greek, unicode.Arabic, unicode.Hebrew) && r != '\'' || i > 0 && unicode.IsUpper(r) {
			return false
		}
	}
	isASCII := len(piece) == utf8.RuneCountInString(piece)
	return piece != "" && (!isASCII || strings.ContainsAny(piece, "aeiouyAEIOUY"))
}

func distinctRunes(text string) int {
	runes := []rune(text)
	slices.Sort(runes)
	return len(slices.Compact(runes))
}
