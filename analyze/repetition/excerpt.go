package repetition

import "bytes"

// OfExcerpt judges deltas of which only some are shown. followsGap reports whether pieces
// may be left out before the i'th. It finds a last piece that holds all the others in their
// places, which the gaps hide from [OfDeltas].
func OfExcerpt(p Pieces, followsGap func(i int) bool) (Verdict, bool) {
	last := p.Len() - 1
	if last < 2 || !isEvidence(p.Joined[:p.start(last)]) {
		return Verdict{}, false
	}
	rest := p.At(last)
	for first := 0; first < last; {
		end := first + 1
		for end < last && !followsGap(end) {
			end++
		}
		run := p.Joined[p.start(first):p.start(end)]
		before, after, found := bytes.Cut(rest, run)
		if !found || len(before) > 0 && !followsGap(first) {
			return Verdict{}, false
		}
		rest = after
		first = end
	}
	v := Verdict{Pattern: RepeatedFinal, Meant: p.At(last), Fresh: make([]int, p.Len()), Witness: last}
	for i := range last {
		v.Fresh[i] = len(p.At(i))
	}
	return v, true
}
