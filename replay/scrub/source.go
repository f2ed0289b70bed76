package scrub

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"unicode"
	"unicode/utf8"
)

// A chain is a secret digest of all the text up to a point. The stand-in for a
// character is drawn from it, so it depends on everything before: a word gets
// different letters each time, and yet equal texts stay equal.
type chain [aes.BlockSize]byte

func (c chain) number() uint64 { return binary.LittleEndian.Uint64(c[:]) }

// Chains with different purposes start apart.
const (
	forText = iota
	forName
	forSalt
)

// A source extends chains under a key that is never stored.
type source struct {
	block   cipher.Block
	scratch *chain
}

func newSource() source {
	key := make([]byte, 16)
	_, _ = rand.Read(key) // it never fails
	block, _ := aes.NewCipher(key)
	return source{block, new(chain)}
}

func (s source) start(purpose byte, n uint64) chain { return s.extend(chain{15: purpose}, n) }

func (s source) extend(c chain, n uint64) chain {
	*s.scratch = c
	binary.LittleEndian.PutUint64(s.scratch[:], c.number()^n)
	s.block.Encrypt(s.scratch[:], s.scratch[:])
	return *s.scratch
}

// scramble replaces text in place, by position alone.
func (s source) scramble(c chain, text []rune) {
	for i, r := range text {
		c = s.extend(c, 0)
		text[i] = standIn(r, c.number())
	}
}

// rename replaces a name in place, by the whole of it and the number of the draw.
func (s source) rename(name []rune, draw uint64) {
	c := s.start(forName, draw)
	for _, r := range name {
		c = s.extend(c, uint64(r))
	}
	s.scramble(c, name)
}

// A kind is a set of characters, and the range that stands in for them.
type kind struct {
	size        int // in UTF-8
	of          []*unicode.RangeTable
	first, last rune
}

// kinds are tried in order. Scripts keep their family, since checks tell those
// that are written with spaces from those that are not.
var kinds = []kind{
	{2, tables(unicode.Cyrillic), 'а', 'я'},
	{2, tables(unicode.Greek), 'α', 'ρ'},
	{2, tables(unicode.Arabic, unicode.Hebrew), 'ب', 'غ'},
	{2, tables(unicode.L, unicode.M), 'à', 'ö'},
	{2, nil, '¢', '¥'},
	{3, tables(unicode.Han), '一', '龥'},
	{3, tables(unicode.Hiragana, unicode.Katakana), 'ぁ', 'ん'},
	{3, tables(unicode.Hangul), '가', '힣'},
	{3, tables(unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar), 'ก', 'ฮ'},
	{3, tables(unicode.L, unicode.M), 'क', 'ह'},
	{3, nil, '☀', '☯'},
	{4, nil, '😀', '🙏'},
}

func tables(t ...*unicode.RangeTable) []*unicode.RangeTable { return t }

// consonants spell no word by chance.
const consonants = "bcdfghjklmnpqrstvwxz"

// standIn returns a character of r's kind and size. White space and punctuation stand for themselves.
func standIn(r rune, random uint64) rune {
	switch {
	case 'a' <= r && r <= 'z':
		return rune(consonants[random%uint64(len(consonants))])
	case 'A' <= r && r <= 'Z':
		return unicode.ToUpper(standIn('a', random))
	case '0' <= r && r <= '9':
		return '1' + rune(random%9) // a leading zero would not be JSON
	case r < 0:
		return -strayByte(-r)
	case 0xd800 <= r && r < 0xdc00:
		return 0xd83d
	case 0xdc00 <= r && r < 0xe000:
		return 0xde00
	case r < utf8.RuneSelf || r == utf8.RuneError || unicode.In(r, unicode.Z, unicode.P, unicode.Cc):
		return r
	}
	for _, k := range kinds {
		if k.size == utf8.RuneLen(r) && (k.of == nil || unicode.In(r, k.of...)) {
			return k.first + rune(random%uint64(k.last-k.first+1))
		}
	}
	return r
}

// strayByte stands in for a part of a character, such that the parts still join.
func strayByte(b rune) rune {
	switch {
	case b < 0xc0:
		return 0xa0
	case b < 0xe0:
		return 0xc3
	case b < 0xf0:
		return 0xe4
	case b < 0xf5:
		return 0xf0
	default:
		return 0xff
	}
}

// blank leaves only the length.
func blank(data []byte) {
	for i := range data {
		data[i] = 'x'
	}
}
