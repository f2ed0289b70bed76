package measured

import "strings"

const (
	// maxGrowthAfterRepeat bounds the search for a longer snapshot, in bytes, where
	// the last one is seen to come again. Only a very short text is ambiguous in that way.
	maxGrowthAfterRepeat = 64
	// maxFirstSnapshots is how many lengths of the first snapshot are tried.
	maxFirstSnapshots = 8
)

// Snapshots returns the text of each event if the server sent all the text so
// far in every event, and otherwise nil.
//
// A tool joins the events, so their borders are lost: " a", " a b", " a b c" is
// saved as " a a b a b c". They can be found again because each starts with the
// one before, and there must be about as many as the row had events.
func (r *Row) Snapshots() []string {
	events := max(r.Events, len(r.ITLMS)+1)
	if events < 3 || isLoop(r.Text) {
		return nil
	}
	// A first event such as "**" looks like two, so longer ones are tried in turn.
	first := ""
	for range maxFirstSnapshots {
		first = nextSnapshot(r.Text, first)
		snapshots := cut(r.Text, first, events)
		// The role and the finish reason may come in events without text.
		if len(snapshots) >= max(3, min(events-2, events*3/4)) {
			return snapshots
		}
		if first == r.Text {
			break
		}
	}
	return nil
}

// cut divides a text into snapshots from the given first one. It returns nil if there are more than most.
func cut(text, first string, most int) []string {
	snapshots := []string{first}
	previous := first
	for rest := text[len(first):]; rest != ""; rest = rest[len(previous):] {
		if len(snapshots) == most {
			return nil
		}
		previous = nextSnapshot(rest, previous)
		snapshots = append(snapshots, previous)
	}
	return snapshots
}

// nextSnapshot returns the start of rest that is the next event's text. That is
// the shortest start which is longer than the previous snapshot and is followed
// by itself; or else the previous snapshot again; or else, as the last, all of rest.
// rest starts with previous.
func nextSnapshot(rest, previous string) string {
	longest := len(rest) / 2
	repeats := previous != "" && strings.HasPrefix(rest[len(previous):], previous)
	if repeats {
		longest = min(longest, len(previous)+maxGrowthAfterRepeat)
	}
	for length := len(previous) + 1; length <= longest; length++ {
		if rest[0] == rest[length] && rest[:length] == rest[length:2*length] {
			return rest[:length]
		}
	}
	if repeats {
		return previous
	}
	return rest
}

// isLoop reports whether a text is one phrase over and over. A model writes that
// at times, and it can be cut into snapshots in any number of ways.
func isLoop(text string) bool {
	return text == "" || strings.Contains(text[1:], text[:len(text)*2/3])
}
