package tokenizer

import (
	"fmt"
	"unicode/utf8"
)

const noToken int32 = -1

// bpe is a byte-pair encoding: a word starts as one token per character, and
// neighbours merge, the pair of lowest rank first.
type bpe struct {
	characters  map[rune]int32
	merges      map[pair]merge
	wholeWords  map[string]int32 // words that skip merging; nil if none do
	byteTokens  map[byte]int32   // spell a character that has no token
	unknown     int32            // stands for one that they cannot spell, or noToken
	fuseUnknown bool
}

// A pair is two token ids in one word, for which Go's maps are fastest.
type pair uint64

func pairOf(left, right int32) pair { return pair(uint32(left))<<32 | pair(uint32(right)) }

type merge struct{ rank, id int32 }

func newBPE(vocabulary map[string]int32, merges map[pair]merge) *bpe {
	model := &bpe{characters: map[rune]int32{}, merges: merges, unknown: noToken}
	for token, id := range vocabulary {
		if r, size := utf8.DecodeRuneInString(token); size > 0 && size == len(token) {
			model.characters[r] = id
		}
	}
	return model
}

func byteTokensOf(vocabulary map[string]int32) map[byte]int32 {
	tokens := map[byte]int32{}
	for b := range 256 {
		if id, ok := vocabulary[fmt.Sprintf("<0x%02X>", b)]; ok {
			tokens[byte(b)] = id
		}
	}
	return tokens
}

// encode appends the tokens of word to ids.
func (b *bpe) encode(ids []int32, word string, m *merger) []int32 {
	if id, ok := b.wholeWords[word]; ok {
		return append(ids, id)
	}
	start := len(ids)
	ids = b.spell(ids, word)
	return ids[:start+m.merge(ids[start:], b.merges)]
}

// spell appends the tokens of word's characters.
func (b *bpe) spell(ids []int32, word string) []int32 {
	unknownPending := false
	for _, r := range word {
		id, known := b.characters[r]
		if !known {
			if spelled, ok := b.spellBytes(ids, r); ok {
				ids = spelled
				continue
			}
		}
		if unknownPending && (known || !b.fuseUnknown) {
			ids = append(ids, b.unknown)
		}
		unknownPending = !known && b.unknown != noToken
		if known {
			ids = append(ids, id)
		}
	}
	if unknownPending {
		ids = append(ids, b.unknown)
	}
	return ids
}

func (b *bpe) spellBytes(ids []int32, r rune) ([]int32, bool) {
	for _, c := range []byte(string(r)) {
		id, ok := b.byteTokens[c]
		if !ok {
			return nil, false
		}
		ids = append(ids, id)
	}
	return ids, true
}
