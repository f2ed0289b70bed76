package repetition

import (
	"bytes"
	"cmp"
	"slices"
	"unicode"
	"unicode/utf8"
)

// In characters.
const (
	leastOverlap = 3
	widestWindow = 32
)

// overlapping finds pieces that keep starting with the end of the one before.
func overlapping(p Pieces) (Verdict, bool) {
	if p.Len() < 5 {
		return Verdict{}, false
	}
	v := Verdict{Pattern: Overlapping, Witness: 1}
	// First try the fixed rules that servers follow: resend the last delta, or the last few characters.
	// The longest overlap is the last resort, as it also deletes a word that was really said twice.
	if mayOverlap(p.At(0), p.At(1)) {
		v.Fresh = freshAfter(p, func(before []byte, fresh int) []byte { return before[len(before)-fresh:] })
		for window := leastOverlap; window <= widestWindow && v.Fresh == nil; window++ {
			v.Fresh = freshAfter(p, func(before []byte, _ int) []byte { return lastCharacters(before, window) })
		}
	}
	if v.Fresh == nil {
		v.Witness = firstOfMostlyOverlapping(p)
		if v.Witness == 0 || !hasVariety(p.Joined, unicode.IsLetter, solidLetters) {
			return Verdict{}, false
		}
		v.Fresh = append(v.Fresh, len(p.At(0)))
		for i := 1; i < p.Len(); i++ {
			v.Fresh = append(v.Fresh, len(p.At(i))-longestOverlap(p.At(i-1), p.At(i)))
		}
	}
	repeatsWords := false // indentation and ruled lines overlap by themselves
	for i, fresh := range v.Fresh {
		v.Meant = append(v.Meant, p.Joined[p.Ends[i]-fresh:p.Ends[i]]...)
		repeatsWords = repeatsWords || bytes.ContainsFunc(p.Joined[p.start(i):p.Ends[i]-fresh], isAlphanumeric)
	}
	// A loop overlaps itself everywhere, whatever leads into it and out of it.
	return v, repeatsWords && hasDistinct(p, 5) && isEvidence(v.Meant) && !isLoop(p.Joined[p.Ends[0]:p.start(p.Len()-1)])
}

// mayOverlap quickly rules out most pieces that do not start with the end of the one before.
func mayOverlap(before, piece []byte) bool {
	return bytes.IndexByte(before, piece[0]) >= 0 && bytes.IndexByte(piece, before[len(before)-1]) >= 0
}

// freshAfter returns each piece's new bytes if every piece starts with what
// resent picks from the one before, and adds to it. Otherwise it returns nil.
func freshAfter(p Pieces, resent func(before []byte, fresh int) []byte) (all []int) {
	fresh := len(p.At(0))
	for i := 1; i < p.Len(); i++ {
		again := resent(p.At(i-1), fresh)
		if len(p.At(i)) == len(again) || !bytes.HasPrefix(p.At(i), again) {
			return nil
		}
		all = append(all, fresh)
		fresh = len(p.At(i)) - len(again)
	}
	return append(all, fresh)
}

func lastCharacters(text []byte, n int) []byte {
	start := len(text)
	for ; n > 0 && start > 0; n-- {
		_, size := utf8.DecodeLastRune(text[:start])
		start -= size
	}
	return text[start:]
}

// firstOfMostlyOverlapping returns the first piece that overlaps the one before, if four in five do, or else 0.
func firstOfMostlyOverlapping(p Pieces) (first int) {
	// In prose, the lengths alone tell.
	if 5*countTooShortToOverlap(p) > p.Len()-1 {
		return 0
	}
	misses := 0
	for i := 1; i < p.Len(); i++ {
		if overlaps(p.At(i-1), p.At(i)) {
			first = cmp.Or(first, i)
			continue
		}
		misses++
		if 5*misses > p.Len()-1 {
			return 0
		}
	}
	return first
}

func countTooShortToOverlap(p Pieces) (count int) {
	start := p.Ends[0]
	for _, end := range p.Ends[1:] {
		if end-start <= leastOverlap {
			count++
		}
		start = end
	}
	return count
}

func overlaps(before, piece []byte) bool {
	if len(piece) <= leastOverlap || len(before) < leastOverlap || !bytes.Contains(before, piece[:leastOverlap]) {
		return false
	}
	n := longestOverlap(before, piece)
	return n < len(piece) && utf8.RuneCount(piece[:n]) >= leastOverlap && !isLoop(slices.Concat(before, piece))
}

// longestOverlap returns the length of the longest end of before that piece starts with.
func longestOverlap(before, piece []byte) (matched int) {
	piece = piece[:min(len(piece), len(before))]
	table := borders(piece)
	for _, b := range before[len(before)-len(piece):] {
		matched = advance(piece, table, matched, b)
	}
	return matched
}
