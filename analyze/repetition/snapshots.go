package repetition

import (
	"bytes"
	"unicode/utf8"
)

// A link is how a piece follows from the one before, if both are snapshots.
type link uint8

const (
	unrelated link = iota
	unchanged
	grown
	// revised differs only near its end. Decoding all tokens anew can do that: "do n" becomes "don't".
	revised
)

const maxRevision = 8

func linkOf(p Pieces, i int) link {
	before, piece := p.At(i-1), p.At(i)
	switch {
	case bytes.Equal(before, piece):
		return unchanged
	case bytes.HasPrefix(piece, withoutPendingCharacter(before)):
		return grown
	case i == p.Len()-1 && 2*len(piece) > len(before) && bytes.HasPrefix(before, piece):
		return unchanged // a stop string was trimmed
	case i == p.Len()-1 && isStripped(before, piece):
		return unchanged
	}
	if common := CommonPrefix(before, piece); common >= solidBytes && common >= len(before)-maxRevision && len(piece) >= len(before)-1 {
		return revised
	}
	return unrelated
}

// isStripped reports whether piece is text without the white space that it starts and ends with, as a server's last word often is.
func isStripped(text, piece []byte) bool {
	return len(piece) >= solidBytes && len(text) > len(piece) && text[0] <= ' ' && bytes.Equal(bytes.TrimSpace(text), piece)
}

// withoutPendingCharacter drops the replacement characters that stand for a character still being decoded.
func withoutPendingCharacter(text []byte) []byte {
	for bytes.HasSuffix(text, []byte("\ufffd")) {
		text = text[:len(text)-len("\ufffd")]
	}
	return text
}

// chainEnd returns the end of the run of pieces, from first, that each start with the one before.
func chainEnd(p Pieces, first int) int {
	end := first + 1
	for end < p.Len() && (linkOf(p, end) == grown || linkOf(p, end) == unchanged) {
		end++
	}
	return end
}

// cumulative finds that every piece is a snapshot.
func cumulative(p Pieces) (Verdict, bool) {
	var links [revised + 1]int
	var repeated []byte // the most that a piece said again
	for i := 1; i < p.Len(); i++ {
		l := linkOf(p, i)
		if l == unrelated {
			return Verdict{}, false
		}
		links[l]++
		if l == grown {
			repeated = p.At(i - 1)
		}
	}
	if links[grown] < 2 || 4*links[revised] > links[grown] {
		return Verdict{}, false
	}
	// Models have no run of ever longer tokens, so a long chain needs less of its text.
	last := p.At(p.Len() - 1)
	isLong := links[grown] >= 5 && len(last) >= solidBytes && hasVariety(last, isAlphanumeric, solidLetters)
	if isLong && (links[grown] >= 8 || !isLoop(last)) || isEvidence(last) && hasVariety(repeated, isAlphanumeric, 2) {
		return asSnapshots(p), true
	}
	return Verdict{}, false
}

// mixed finds snapshots among deltas: snapshots replace, and deltas append.
func mixed(p Pieces) (Verdict, bool) {
	m := mixture{p: p}
	longest := p.longest()
	for i := 0; i < p.Len(); {
		if m.Fresh == nil && len(m.Meant) > longest+maxRevision {
			break // no piece is long enough to be a snapshot
		}
		if run := m.snapshotsAt(i); run > 0 {
			m.replace(i, i+run)
			i += run
		} else {
			m.extend(i)
			i++
		}
	}
	if m.Fresh == nil {
		return Verdict{}, false
	}
	m.Pattern = Mixed
	if m.Witness == p.Len()-1 && m.snapshots == 1 {
		m.Pattern = RepeatedFinal
	}
	return m.Verdict, true
}

// A mixture rebuilds the text piece by piece, in Meant. Until the first snapshot, Meant
// is a prefix of the pieces' own bytes and Fresh is nil, so healthy text is never copied.
type mixture struct {
	Verdict
	p         Pieces
	snapshots int
	// noChainBefore saves looking at a run of pieces more than once.
	noChainBefore int
}

// snapshotsAt returns how many pieces from i on are snapshots, as far as can be told there.
func (m *mixture) snapshotsAt(i int) int {
	piece, soFar := m.p.At(i), m.Meant
	// After white space, the same words may be a sentence said twice.
	if i >= 2 && i == m.p.Len()-1 && isStripped(soFar, piece) && bytes.HasSuffix(soFar, piece) && isEvidence(piece) {
		return 1
	}
	if len(piece)+maxRevision < len(soFar) || !bytes.HasPrefix(piece, withoutPendingCharacter(soFar)) {
		return 0
	}
	if i >= 2 && (m.snapshots > 0 || m.isSnapshotOnItsOwn(i)) {
		return 1
	}
	// The text so far is too slight to tell, but a run of growing pieces may start here.
	if i < m.noChainBefore {
		return 0
	}
	end := chainEnd(m.p, i)
	m.noChainBefore = end
	growths := 0
	for j := i + 1; j < end; j++ {
		if linkOf(m.p, j) == grown {
			growths++
		}
	}
	if growths >= 2 && isEvidence(m.p.At(end-2)) {
		return end - i
	}
	return 0
}

// isSnapshotOnItsOwn reports whether one piece that starts with all the text so far
// is enough to call it a snapshot, with no other to confirm it.
func (m *mixture) isSnapshotOnItsOwn(i int) bool {
	soFar := m.Meant
	// What is said a third time is the model's own refrain.
	isRefrain := i+1 < m.p.Len() && len(m.p.At(i+1)) < len(soFar)*2 && bytes.HasPrefix(m.p.Joined[min(2*len(soFar), len(m.p.Joined)):], soFar)
	if isRefrain || !isEvidence(soFar) {
		return false
	}
	if utf8.RuneCount(soFar) >= solidBytes || i == m.p.Len()-1 && bytes.Equal(m.p.At(i), soFar) {
		return true
	}
	// Twelve bytes are only a word or two in scripts other than Latin, which one ordinary burst of tokens can say again.
	return len(soFar) >= solidBytes*3/2 && !m.hasDeltaAsLongAfter(i)
}

// hasDeltaAsLongAfter reports whether a later piece that is no snapshot is as long as the text so far.
func (m *mixture) hasDeltaAsLongAfter(i int) bool {
	for i++; i < m.p.Len(); i++ {
		if piece := m.p.At(i); len(piece) >= len(m.Meant) && !bytes.HasPrefix(piece, withoutPendingCharacter(m.Meant)) {
			return true
		}
	}
	return false
}

// freshIn returns how many bytes a snapshot adds to the text before it.
func freshIn(snapshot, before []byte) int {
	if isStripped(before, snapshot) {
		return 0
	}
	return len(snapshot) - CommonPrefix(before, snapshot)
}

func (m *mixture) extend(i int) {
	if m.Fresh == nil {
		m.Meant = m.p.Joined[:m.p.Ends[i]]
	} else {
		m.Meant = append(m.Meant, m.p.At(i)...)
		m.Fresh[i] = len(m.p.At(i))
	}
}

func (m *mixture) replace(first, end int) {
	if m.Fresh == nil {
		m.Meant = bytes.Clone(m.Meant)
		m.Fresh = make([]int, m.p.Len())
		m.Witness = end - 1
		for i := range first {
			m.Fresh[i] = len(m.p.At(i))
		}
	}
	for i := first; i < end; i++ {
		piece := m.p.At(i)
		m.Fresh[i] = freshIn(piece, m.Meant)
		m.Meant = append(m.Meant[:0], piece...)
		m.snapshots++
	}
}
