package scrub

import (
	"unicode"
	"unicode/utf8"
)

// A characterSet is a set of characters, and the range that stands in for them.
type characterSet struct {
	size        int // in UTF-8
	of          []*unicode.RangeTable
	first, last rune
}

// characterSets are tried in order. Scripts keep their family, since checks tell those
// that are written with spaces from those that are not.
var characterSets = []characterSet{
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

// These are the punctuation of special tokens such as <｜end▁of▁sentence｜>.
const (
	wideBar   = '｜'
	spaceMark = '▁'
)

// consonants spell no word by chance.
const consonants = "bcdfghjklmnpqrstvwxz"

// standIn returns a character of r's kind and size. White space and punctuation stand for themselves.
func standIn(r rune, random uint64) rune {
	switch {
	case 'a' <= r && r <= 'z':
		return rune(consonants[random%uint64(len(consonants))])
	case 'A' <= r && r <= 'Z':
		return standIn('a', random) - 'a' + 'A'
	case '0' <= r && r <= '9':
		return '1' + rune(random%9) // a leading zero would not be JSON
	case r < 0:
		return -strayByte(-r)
	case r < utf8.RuneSelf:
		return r
	case 0xd800 <= r && r < 0xdc00: // the halves of a surrogate pair still join, to an emoji
		return 0xd83d
	case 0xdc00 <= r && r < 0xe000:
		return 0xde00
	case r == utf8.RuneError || r == wideBar || r == spaceMark || unicode.In(r, unicode.Z, unicode.P, unicode.Cc):
		return r
	}
	for _, k := range characterSets {
		if k.size == utf8.RuneLen(r) && (k.of == nil || unicode.In(r, k.of...)) {
			return k.first + rune(random%uint64(k.last-k.first+1))
		}
	}
	return r
}

// strayByte stands in for a byte of a character that was cut in two. It keeps the
// byte's role in UTF-8, so that the parts still join.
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
