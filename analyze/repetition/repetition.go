// Package repetition judges from the data alone whether the pieces of a channel
// are deltas, and rebuilds the text that was meant when they are not.
//
// A false alarm deletes real output, so repetition counts as evidence only when
// a model is unlikely to have written it. All work is linear in the bytes.
//
// It is shared between tokentape's folders and is not API.
package repetition

import "bytes"

// Pieces are the non-empty strings of one channel, joined.
type Pieces struct {
	Joined []byte
	Ends   []int
}

// Len returns the number of pieces.
func (p Pieces) Len() int { return len(p.Ends) }

// At returns the i'th piece.
func (p Pieces) At(i int) []byte { return p.Joined[p.start(i):p.Ends[i]] }

func (p Pieces) start(i int) int {
	if i == 0 {
		return 0
	}
	return p.Ends[i-1]
}

func (p Pieces) longest() (length int) {
	start := 0
	for _, end := range p.Ends {
		length = max(length, end-start)
		start = end
	}
	return length
}

// A Pattern is how pieces relate to each other.
type Pattern uint8

// The patterns.
const (
	Undecided     Pattern = iota // too few or too slight to tell; read as deltas
	Deltas                       // each piece is new
	Cumulative                   // each piece is all the text so far
	Mixed                        // some are
	RepeatedFinal                // only the last is
	Overlapping                  // each starts with the end of the one before
	Doubled                      // each comes twice
)

// A Verdict is what the pieces turned out to be.
type Verdict struct {
	Pattern Pattern
	// Meant is the text without its repetition. It may share the pieces' bytes.
	Meant []byte
	// Fresh is how many bytes at the end of each piece are new. It is nil if all are.
	Fresh []int
	// Witness is a piece that shows the pattern, where that is a repetition.
	Witness int
}

func asDeltas(p Pieces) Verdict {
	if n := p.Len(); n < 2 || n < 6 && chainEnd(p, 0) == n {
		return Verdict{Pattern: Undecided, Meant: p.Joined}
	}
	return Verdict{Pattern: Deltas, Meant: p.Joined}
}

// OfDeltas judges text that should come as deltas.
func OfDeltas(p Pieces) Verdict {
	if p.Len() >= 3 {
		for _, rule := range [...]func(Pieces) (Verdict, bool){cumulative, doubled, mixed, overlapping} {
			if verdict, found := rule(p); found {
				return verdict
			}
		}
	}
	return asDeltas(p)
}

// OfSnapshots judges text that may come as snapshots, and so needs little
// evidence that it does.
func OfSnapshots(p Pieces) Verdict {
	extending := 0
	for i := 1; i < p.Len(); i++ {
		if linkOf(p, i) != unrelated {
			extending++
		}
	}
	switch {
	case p.Len() < 2:
		return asDeltas(p)
	case extending == p.Len()-1 || 10*extending >= 9*(p.Len()-1) && isEvidence(p.At(p.Len()-1)):
		return asSnapshots(p)
	default:
		return OfDeltas(p)
	}
}

func asSnapshots(p Pieces) Verdict {
	v := Verdict{Pattern: Cumulative, Meant: p.At(p.Len() - 1), Fresh: make([]int, p.Len()), Witness: p.Len() - 1}
	var before []byte
	for i := range v.Fresh {
		v.Fresh[i] = freshIn(p.At(i), before)
		if i < v.Witness && len(p.At(i))-v.Fresh[i] >= solidBytes && v.Fresh[i] > 0 {
			v.Witness = i
		}
		before = p.At(i)
	}
	return v
}

// doubled finds every piece sent twice.
func doubled(p Pieces) (Verdict, bool) {
	if p.Len()%2 != 0 || p.Len() < 8 {
		return Verdict{}, false
	}
	for i := 0; i < p.Len(); i += 2 {
		if !bytes.Equal(p.At(i), p.At(i+1)) {
			return Verdict{}, false
		}
	}
	v := Verdict{Pattern: Doubled, Fresh: make([]int, p.Len()), Witness: 1}
	for i := 0; i < p.Len(); i += 2 {
		v.Meant = append(v.Meant, p.At(i)...)
		v.Fresh[i] = len(p.At(i))
	}
	return v, hasDistinct(p, 4) && isSolid(v.Meant)
}

func hasDistinct(p Pieces, want int) bool {
	seen := map[string]bool{}
	for i := 0; i < p.Len() && len(seen) < want; i++ {
		seen[string(p.At(i))] = true
	}
	return len(seen) >= want
}
