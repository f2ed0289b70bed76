package scrub

import (
	"slices"
	"strings"
	"unicode"
)

const (
	// headLength is how much of a text's start marks a piece as starting it over.
	headLength = 12
	minOverlap = 3
	maxOverlap = 256
	// maxShortTexts bounds the short texts of an exchange that show whether they
	// are equal. Any more might be a list of words.
	maxShortTexts = 64
	// maxRemembered bounds each of an exchange's tables.
	maxRemembered = 1 << 18
)

// A channel is one text that may come in pieces. Its stand-in is the same
// whether it comes as deltas, as snapshots or whole.
type channel struct {
	root chain
	// meant covers the text since it last started over, and joined all the pieces.
	meant, joined chain
	head          []rune
	length        int
	grammar       grammar
	last, lastOut []rune
}

func (s *session) channel(key string, firstPiece []rune) *channel {
	if c := s.channels[key]; c != nil {
		return c
	}
	root := s.text.start(forText, 0)
	if len(firstPiece) < headLength {
		if s.shortTexts++; s.shortTexts > maxShortTexts {
			root = s.freshSalt()
		}
	}
	c := &channel{root: root, meant: root, joined: root}
	remember(s.channels, key, c)
	return c
}

func remember[K comparable, V any](table map[K]V, key K, value V) {
	if len(table) == maxRemembered {
		clear(table)
	}
	table[key] = value
}

// piece replaces the next piece of a channel.
func (s *session) piece(key string, text spelling) {
	if len(text.bytes) > 0 {
		text.rewrite(func(piece []rune) {
			if prompt := s.promptBefore(key, piece); prompt > 0 {
				s.replace(s.channel(key+" prompt", piece), piece[:prompt])
				piece = piece[prompt:]
			}
			s.replace(s.channel(key, piece), piece)
		})
	}
}

// promptBefore returns how much of TGI's closing snapshot comes before the text that was streamed.
func (s *session) promptBefore(key string, snapshot []rune) int {
	if !strings.HasSuffix(key, ".generated_text") || len(s.channels) > maxShortTexts {
		return 0
	}
	for _, c := range s.channels {
		if prompt := len(snapshot) - c.length; prompt > 0 && c.length >= headLength {
			end := c.root
			for _, r := range snapshot[prompt:] {
				end = s.extend(c, end, r)
			}
			if end == c.meant {
				return prompt
			}
		}
	}
	return 0
}

// extend passes over white space at the start of a text, which servers add and trim freely.
func (s *session) extend(c *channel, soFar chain, r rune) chain {
	if soFar == c.root && unicode.IsSpace(r) {
		return soFar
	}
	return s.text.extend(soFar, uint64(r))
}

func (s *session) replace(c *channel, piece []rune) {
	var repeated []rune
	if c.startsOver(piece) {
		if len(c.head) == headLength && len(piece) >= 2*headLength {
			c.joined = c.root // no delta looks like this by chance
		}
		c.meant, c.head, c.length, c.grammar = c.root, c.head[:0], 0, grammar{}
	} else {
		repeated = c.lastOut[len(c.last)-overlap(c.last, piece):]
	}
	c.head = append(c.head, piece[:min(len(piece), headLength-len(c.head))]...)
	c.last, c.length = append(c.last[:0], piece...), c.length+len(piece)

	for i, r := range piece {
		apart := c.joined != c.meant
		c.meant = s.extend(c, c.meant, r)
		switch pinned, isPinned := s.pinned[c.meant.number()]; {
		case unicode.IsSpace(r):
			c.grammar.choose(r, r, true)
		case i < len(repeated):
			piece[i] = c.grammar.choose(r, repeated[i], true)
			remember(s.pinned, c.meant.number(), piece[i])
		case isPinned:
			c.grammar.choose(r, pinned, true) // only to keep it in step
			piece[i] = pinned
		default:
			piece[i] = c.grammar.choose(r, c.grammar.draw(r, c.meant.number()), false)
		}
		if apart {
			// The pieces may be deltas after all, and their join come again whole.
			c.joined = s.extend(c, c.joined, r)
			remember(s.pinned, c.joined.number(), piece[i])
		} else {
			c.joined = c.meant
		}
	}
	c.lastOut = append(c.lastOut[:0], piece...)
}

// startsOver reports whether piece looks like a snapshot of the text so far,
// whose last character may have been provisional.
func (c *channel) startsOver(piece []rune) bool {
	head := c.head
	if n := len(head); n > 1 && (head[n-1] == '}' || head[n-1] == '\ufffd') {
		head = head[:n-1]
	}
	return len(head) > 0 && len(piece) >= len(head) && slices.Equal(piece[:len(head)], head)
}

// overlap returns how much of the end of last is repeated at the start of piece.
func overlap(last, piece []rune) int {
	if len(piece) >= len(last) && slices.Equal(piece[:len(last)], last) {
		return len(last)
	}
	for n := min(len(last), len(piece), maxOverlap); n >= minOverlap; n-- {
		if slices.Equal(last[len(last)-n:], piece[:n]) {
			return n
		}
	}
	return 0
}
