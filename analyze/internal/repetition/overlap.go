package repetition

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// overlapping finds pieces that keep starting with the end of the one before.
func overlapping(p Pieces) (Verdict, bool) {
	boundaries := p.Len() - 1
	if boundaries < 4 {
		return Verdict{}, false
	}
	misses, witness := 0, 0
	for i := 1; i < p.Len(); i++ {
		if !overlaps(p.At(i-1), p.At(i)) {
			if misses++; 5*misses > boundaries {
				return Verdict{}, false
			}
		} else if witness == 0 {
			witness = i
		}
	}
	v := Verdict{Pattern: Overlapping, Fresh: afterResentPiece(p), Witness: witness}
	if v.Fresh == nil {
		v.Fresh = append(v.Fresh, len(p.At(0)))
		for i := 1; i < p.Len(); i++ {
			v.Fresh = append(v.Fresh, len(p.At(i))-longestOverlap(p.At(i-1), p.At(i)))
		}
	}
	for i, fresh := range v.Fresh {
		v.Meant = append(v.Meant, p.Joined[p.Ends[i]-fresh:p.Ends[i]]...)
	}
	return v, hasDistinct(p, 5) && isEvidence(v.Meant) && !isLoop(p.Joined)
}

func overlaps(before, piece []byte) bool {
	const least = 3
	if len(piece) <= least || len(before) < least || !bytes.Contains(before, piece[:least]) {
		return false
	}
	n := longestOverlap(before, piece)
	return n < len(piece) && utf8.RuneCount(piece[:n]) >= least && !isLoop(slices.Concat(before, piece))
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

// afterResentPiece returns each piece's new bytes if every piece starts with
// exactly the new bytes of the last. The longest overlap would then take too
// much from a word that is really said twice.
func afterResentPiece(p Pieces) []int {
	fresh := []int{len(p.At(0))}
	for i := 1; i < p.Len(); i++ {
		resent := p.Joined[p.Ends[i-1]-fresh[i-1] : p.Ends[i-1]]
		if len(p.At(i)) == len(resent) || !bytes.HasPrefix(p.At(i), resent) {
			return nil
		}
		fresh = append(fresh, len(p.At(i))-len(resent))
	}
	return fresh
}
