package measured

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func rowOf(events []string) *Row {
	return &Row{Text: strings.Join(events, ""), ITLMS: make([]float64, len(events)-1)}
}

func TestSnapshotsAreFoundAgain(t *testing.T) {
	for _, events := range [][]string{
		{" a", " a b", " a b c"},
		{"**", "**Hi", "**Hi**", "**Hi** there"},
		{"海", "海の", "海の色", "海の色は"},
		{"One", "One two", "One two", "One two three"},
	} {
		if got := rowOf(events).Snapshots(); !slices.Equal(got, events) {
			t.Errorf("got %q, want %q", got, events)
		}
	}
}

func TestDeltasAreNoSnapshots(t *testing.T) {
	for _, events := range [][]string{
		{"Hello", ",", " world", "."},
		{" ha", " ha", " ha", " ha", " ha", " ha"},
		{" a", " a b"},
		{"", "", ""},
	} {
		if got := rowOf(events).Snapshots(); got != nil {
			t.Errorf("%q was taken for the snapshots %q", events, got)
		}
	}
}

func TestSnapshotsOfRandomReplies(t *testing.T) {
	words := strings.Fields("the a boat harbour is in and of tide light north , . we see")
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var deltas, snapshots []string
		for _, i := range random.Perm(len(words))[:5+random.IntN(10)] {
			deltas = append(deltas, " "+words[i])
			snapshots = append(snapshots, strings.Join(deltas, ""))
		}
		if got := rowOf(snapshots).Snapshots(); !slices.Equal(got, snapshots) {
			t.Fatalf("got %q, want %q", got, snapshots)
		}
		if got := rowOf(deltas).Snapshots(); got != nil {
			t.Fatalf("%q was taken for the snapshots %q", deltas, got)
		}
	}
}
