package scrub

import (
	"slices"
	"unicode"

	"github.com/tokentape/tokentape/formats/dialect"
)

// In characters.
const (
	// headLength is how much of a text's start marks a piece as starting it over.
	headLength = 12
	minOverlap = 3
	maxOverlap = 256
	// maxLastPiece is the most that is remembered of a piece, to see whether the next repeats it.
	maxLastPiece = 4096
	// maxDoubt is how long a piece that looked like a snapshot is also taken for a delta.
	maxDoubt = 1 << 17
)

// maxShortTexts bounds the short texts of an exchange that show whether they are
// equal, among its outputs and again among the rest. Any more might be a list of words.
const maxShortTexts = 64

// A channel is one text that may come in pieces. Its stand-in is the same
// whether it comes as deltas, as snapshots or whole.
//
// The recorder cannot wait for the end of a stream to learn which the pieces are.
// So a piece that looks like a snapshot is taken as one, and in case it was a
// delta, its stand-ins are also pinned for the join of all the pieces.
type channel struct {
	root chain
	// meant covers the text since it last started over, and joined all the pieces.
	meant, joined chain
	// doubted counts the characters since those two parted.
	doubted int
	// head is the start of the meant text, and length counts its characters.
	head    []rune
	length  int
	grammar grammar
	// last is the end of the last piece, and lastOut what stood in for it.
	last, lastOut []rune
}

func newChannel(root chain) *channel { return &channel{root: root, meant: root, joined: root} }

// rootFor returns where the chain of a new text starts. It counts the short ones.
func (s *session) rootFor(firstPiece spelling, shortTexts *int) chain {
	if len(firstPiece.appendHead(s.scratch[:0], headLength)) == headLength {
		return s.textRoot
	}
	*shortTexts++
	if *shortTexts > maxShortTexts {
		return s.freshSalt()
	}
	return s.textRoot
}

// output replaces a string that the dialect knows as a piece or a closing snapshot.
func (s *session) output(fact *dialect.Fact, text spelling) {
	c := s.outputs[fact.Channel]
	if c == nil {
		c = newChannel(s.rootFor(text, &s.shortOutputs))
		remember(s.outputs, fact.Channel, c)
	}
	if fact.Kind == dialect.Piece {
		s.replace(c, text)
		return
	}
	if fact.N == dialect.LooseEdges {
		prompt, rest := text.cut(s.promptLength(c, text))
		s.replace(newChannel(s.textRoot), prompt)
		text = rest
	}
	s.replace(newChannel(c.root), text)
}

// textAt replaces any other text. It is taken to continue the last one at its path.
func (s *session) textAt(at path, text spelling) {
	c := s.texts[at]
	if c == nil {
		c = newChannel(s.rootFor(text, &s.shortTexts))
		if len(s.texts) < maxTexts {
			s.texts[at] = c
		}
	}
	s.replace(c, text)
}

// maxTexts bounds the texts that are followed by their paths. A request may have a great many, none of which continues.
const maxTexts = 256

// promptLength returns how much of a closing snapshot comes before the text that was streamed.
func (s *session) promptLength(c *channel, snapshot spelling) int {
	extra := -c.length
	for range snapshot.characters() {
		extra++
	}
	if extra <= 0 || c.length < headLength {
		return 0
	}
	_, ending := snapshot.cut(extra)
	end := c.root
	for _, r := range ending.characters() {
		end = s.extend(c.root, end, r)
	}
	if end != c.meant {
		return 0
	}
	return extra
}

// extend passes over white space at the start of a text, which servers add and trim freely.
func (s *session) extend(root, soFar chain, r rune) chain {
	if unicode.IsSpace(r) && soFar == root {
		return soFar
	}
	return s.source.extend(soFar, uint64(r))
}

// replace replaces the next piece of a channel.
func (s *session) replace(c *channel, piece spelling) {
	s.scratch = piece.appendHead(s.scratch[:0], max(len(c.last), 2*headLength))
	start := s.scratch
	s.repeated = s.repeated[:0]
	if c.startsOver(start) {
		c.restart(start)
	} else {
		s.repeated = append(s.repeated, c.lastOut[len(c.last)-overlap(c.last, start):]...)
	}
	c.head = append(c.head, start[:min(len(start), headLength-len(c.head))]...)
	c.last, c.lastOut = c.last[:0], c.lastOut[:0]

	repeated := s.repeated
	piece.replace(func(r rune) rune {
		out := s.next(c, r, repeated)
		repeated = repeated[min(1, len(repeated)):]
		c.note(r, out)
		return out
	})
}

func (c *channel) restart(start []rune) {
	if len(c.head) == headLength && len(start) >= 2*headLength {
		c.joined = c.root // no delta looks like this by chance
		c.doubted = 0
	}
	c.meant = c.root
	c.head = c.head[:0]
	c.length = 0
	c.grammar = grammar{}
}

// next returns the stand-in for a channel's next character. If the piece repeats
// the last one here, repeated starts with the stand-in that it had.
func (s *session) next(c *channel, r rune, repeated []rune) rune {
	inDoubt := c.joined != c.meant && c.doubted < maxDoubt
	c.meant = s.extend(c.root, c.meant, r)
	var out rune
	switch pinned, isPinned := s.pinned[c.meant.number()]; {
	case unicode.IsSpace(r):
		out = c.grammar.choose(r, r, true)
	case isPinned:
		c.grammar.choose(r, pinned, true) // only to keep it in step
		out = pinned
	case len(repeated) > 0:
		out = c.grammar.choose(r, repeated[0], true)
		s.pin(c.meant, out)
	default:
		out = c.grammar.choose(r, c.grammar.draw(r, c.meant.number()), false)
	}
	if inDoubt {
		c.joined = s.extend(c.root, c.joined, r)
		c.doubted++
		s.pin(c.joined, out)
	} else {
		c.joined = c.meant
	}
	return out
}

const maxPinned = 2 * maxDoubt

// pin fixes the stand-in for the last character of a text, wherever that text comes again.
func (s *session) pin(text chain, standIn rune) {
	if len(s.pinned) < maxPinned {
		s.pinned[text.number()] = standIn
	}
}

func (c *channel) note(r, out rune) {
	if len(c.last) == maxLastPiece {
		c.last = slices.Delete(c.last, 0, maxLastPiece-maxOverlap)
		c.lastOut = slices.Delete(c.lastOut, 0, maxLastPiece-maxOverlap)
	}
	c.last = append(c.last, r)
	c.lastOut = append(c.lastOut, out)
	c.length++
}

// startsOver reports whether a piece that starts like this looks like a snapshot
// of the text so far, whose last character may have been provisional.
func (c *channel) startsOver(start []rune) bool {
	head := c.head
	if n := len(head); n > 1 && (head[n-1] == '}' || head[n-1] == '\ufffd') {
		head = head[:n-1]
	}
	return len(head) > 0 && len(start) >= len(head) && slices.Equal(start[:len(head)], head)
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
