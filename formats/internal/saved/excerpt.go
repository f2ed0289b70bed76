package saved

import (
	"slices"
	"strings"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
)

// gapsIn returns the positions of the pieces before which something is left out.
// len(r) stands for the end. last is the response's last piece in the text, and
// stopped means that a client's error shows where it ended.
func (p *paste) gapsIn(r response, last piece, stopped bool) (gaps []int) {
	// A saved body is evidence as it is. Only what a person cut out of something larger may be incomplete.
	isCutOut := p.mended[surroundingText] || slices.ContainsFunc(r, func(p piece) bool { return p.printed || p.hidden != hidesNothing })
	if !isCutOut {
		return nil
	}
	add := func(position int, what string) {
		gaps = append(gaps, position)
		p.unknown = appendNew(p.unknown, what)
	}
	if r.lacksStart() {
		add(0, "its start")
	}
	for i, piece := range r {
		if i > 0 && isGapBetween(r[i-1], piece) {
			add(i, "some events")
		}
		if piece.isNameAlone() {
			add(i, "some events")
		}
		if hasShortenedString(piece.payload) {
			piece.hidden = hidesOutput
		}
		switch piece.hidden {
		case hidesOutput:
			add(i, "some values")
			add(i+1, "some values")
		case hidesDetails:
			add(len(r), "some values")
		}
	}
	if r.lacksEnd(last, stopped) {
		add(len(r), "its end")
	}
	if gaps != nil {
		p.excerpts++
	}
	return gaps
}

// isNameAlone recognises an event of which a person kept only the name. A server sends pings that way.
func (p piece) isNameAlone() bool {
	return p.payload == "" && strings.HasPrefix(p.raw, "event:") && !strings.Contains(p.raw, "ping")
}

func isGapBetween(a, b piece) bool {
	skipsNumbers := a.sequence > 0 && b.sequence > a.sequence+1 || a.counter > 0 && b.counter > a.counter+1
	return a.section != b.section || a.omissions != b.omissions || skipsNumbers
}

func (r response) lacksStart() bool {
	first := r[max(slices.IndexFunc(r, func(p piece) bool { return p.payload != "" }), 0)]
	switch {
	case first.opens:
		return false
	case first.omissions > 0:
		return true
	case first.section.showsStart:
		return false
	}
	// A start that comes late is the server's fault.
	startsLater := slices.ContainsFunc(r, func(p piece) bool { return p.opens || p.hasRole })
	return (first.continues || first.lacksRole && first.hidden != hidesOutput || first.trails) && !startsLater
}

func (r response) lacksEnd(last piece, stopped bool) bool {
	switch {
	case last.ends:
		return false
	case last.endsTrack && last.omissions < last.section.omissions:
		return true
	case stopped || r.hasEnding():
		return false
	}
	// A program that prints events may well leave out [DONE].
	mayHideDone := last.printed && slices.ContainsFunc(r, func(p piece) bool { return p.finishes })
	return !last.endsTrack || !last.section.showsEnd || mayHideDone
}

// markExcerpt records the gaps on x, which counts them in events and not in pieces.
func markExcerpt(x *tape.Exchange, r response, gaps []int) {
	if len(gaps) == 0 {
		return
	}
	offsets := make([]int64, len(r)+1)
	for i, piece := range r {
		offsets[i+1] = offsets[i] + int64(len(piece.raw))
	}
	starts := eventStarts(x.Body())
	var eventGaps []int
	for _, gap := range gaps {
		eventsBefore, _ := slices.BinarySearch(starts, offsets[gap])
		if gap == len(r) {
			eventsBefore = len(starts)
		}
		eventGaps = append(eventGaps, eventsBefore)
	}
	framing.MarkExcerpt(x, eventGaps)
}

func eventStarts(body []byte) (starts []int64) {
	var splitter framing.Splitter
	splitter.Write(body)
	splitter.Close()
	for e := splitter.Next(); e != nil; e = splitter.Next() {
		starts = append(starts, e.Start)
	}
	return starts
}
