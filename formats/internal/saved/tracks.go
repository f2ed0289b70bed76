package saved

import (
	"cmp"
	"slices"
	"strings"
)

// A log may show one stream several times: as it comes in and as it goes out, or
// through two handlers. It may also show several streams at once. A track is the
// pieces that belong to one view of one stream.

// A track has pieces in the order of the text.
type track struct {
	pieces []piece
	// said has what each piece says, if it says anything.
	said     []string
	finishes bool
}

func (t *track) add(p piece, words statement) {
	t.pieces = append(t.pieces, p)
	t.finishes = t.finishes || words.finishes
	if words.text != "" {
		t.said = append(t.said, words.text)
	}
}

// tracksOf returns a section's pieces, one track after another, without those that the log only repeats.
func (p *paste) tracksOf(s *section) []piece {
	if len(s.pieces) == 0 {
		return nil
	}
	if !slices.ContainsFunc(s.pieces, func(p piece) bool { return p.printed }) {
		s.pieces[len(s.pieces)-1].endsTrack = true
		return s.pieces
	}
	var pieces []piece
	for _, t := range p.withoutRepeats(separateTracks(p.withoutAssemblies(s.pieces))) {
		uncut(t.pieces)
		p.oldestFirst(t.pieces)
		for _, stream := range byResponse(p.undoubled(t.pieces)) {
			frameAlike(stream)
			stream[len(stream)-1].endsTrack = true
			pieces = append(pieces, stream...)
		}
	}
	return pieces
}

// separateTracks gives a track of their own to the pieces of a label only if they
// run parallel to those of the commonest label. Other labels, such as "last
// chunk:" or the type of an event, just share a stream out among them.
func separateTracks(pieces []piece) []*track {
	statements := make([]statement, len(pieces))
	byName := map[string]*track{}
	var main *track
	for i, p := range pieces {
		statements[i] = statementOf(p.payload)
		t := byName[p.track]
		if t == nil {
			t = new(track)
			byName[p.track] = t
		}
		t.add(p, statements[i])
		if main == nil || len(t.said) > len(main.said) {
			main = t
		}
	}
	inMain := map[string]bool{}
	for _, p := range main.pieces {
		inMain[p.payload] = true
	}
	for _, words := range main.said {
		inMain[words] = true
	}

	merged := new(track)
	targets := map[string]*track{}
	var tracks []*track
	for i, p := range pieces {
		target := targets[p.track]
		if target == nil {
			target = merged
			if t := byName[p.track]; t != main && (t.finishes && main.finishes || t.isMostlyIn(inMain)) {
				target = new(track)
			}
			targets[p.track] = target
		}
		if len(target.pieces) == 0 {
			tracks = append(tracks, target)
		}
		target.add(p, statements[i])
	}
	return tracks
}

// isMostlyIn reports whether the set has over half of what the track says or, if it says nothing, of its payloads.
func (t *track) isMostlyIn(set map[string]bool) bool {
	items := t.said
	if len(items) == 0 {
		for _, p := range t.pieces {
			items = append(items, p.payload)
		}
	}
	found := 0
	for _, item := range items {
		if set[item] {
			found++
		}
	}
	return 2*found > len(items)
}

// mostCompared bounds the number of tracks that each other one is compared with.
const mostCompared = 8

// withoutRepeats drops each track that says nothing that a fuller one does not.
// Where two differ, both stay, since the fault may lie between them.
func (p *paste) withoutRepeats(tracks []*track) []*track {
	fullest := slices.Clone(tracks)
	slices.SortStableFunc(fullest, func(a, b *track) int { return cmp.Compare(len(b.said), len(a.said)) })
	repeats := map[*track]bool{}
	for i, t := range fullest {
		if slices.ContainsFunc(fullest[:min(i, mostCompared)], t.repeats) {
			repeats[t] = true
			p.mended[repeatedByLog] = true
		}
	}
	return slices.DeleteFunc(tracks, func(t *track) bool { return repeats[t] })
}

func (t *track) repeats(fuller *track) bool {
	if t.finishes && len(t.said) > 1 {
		return slices.Equal(t.said, fuller.said)
	}
	// A statement may print only some of the chunks.
	rest := t.said
	for _, words := range fuller.said {
		if len(rest) > 0 && rest[0] == words {
			rest = rest[1:]
		}
	}
	return len(rest) == 0
}

// undoubled takes every other piece of a log that has every line twice. A server
// that repeats its text sends the start and the end once, and a log does not.
func (p *paste) undoubled(pieces []piece) []piece {
	if len(pieces)%2 != 0 || pieces[0].label == "" {
		return pieces
	}
	var halved []piece
	hasFrame := false
	for pair := range slices.Chunk(pieces, 2) {
		if pair[0].payload != pair[1].payload {
			return pieces
		}
		halved = append(halved, pair[0])
		hasFrame = hasFrame || pair[0].opens || pair[0].finishes || pair[0].ends
	}
	if !hasFrame {
		return pieces
	}
	p.mended[repeatedByLog] = true
	return halved
}

// byResponse parts the chat streams that a server's log shows interleaved. It
// goes by their ids, and only if several ids each start with a role.
func byResponse(pieces []piece) [][]piece {
	var streams [][]piece
	positions := map[string]int{}
	current, starts := 0, 0
	interleaved := false
	for _, p := range pieces {
		position, known := positions[p.id]
		switch {
		case p.id == "" && len(streams) > 0:
		case known:
			interleaved = interleaved || position != current
			current = position
		default:
			current = len(streams)
			positions[p.id] = current
			streams = append(streams, nil)
			if p.hasRole {
				starts++
			}
		}
		streams[current] = append(streams[current], p)
	}
	if !interleaved || starts < 2 {
		return [][]piece{pieces}
	}
	return streams
}

// frameAlike makes SSE of a track's printed objects, if the track shows that it was SSE.
func frameAlike(pieces []piece) {
	if !slices.ContainsFunc(pieces, func(p piece) bool { return p.sse || p.payload == done }) {
		return
	}
	for i := range pieces {
		if p := &pieces[i]; p.printed && !p.sse && !p.whole {
			p.sse = true
			p.raw = "data: " + strings.TrimSpace(p.payload) + "\n\n"
		}
	}
}
