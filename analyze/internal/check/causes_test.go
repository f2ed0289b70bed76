package check_test

import (
	"testing"

	"github.com/tokentape/tokentape/analyze/internal/check"
)

func TestCauseOfGoesToTheRoot(t *testing.T) {
	findings := []string{"duplicate-event", "event-order", "unclosed-item", "missing-role", "of-a-later-release"}
	for id, want := range map[string]string{
		"unclosed-item": "duplicate-event", "duplicate-event": "duplicate-event", "missing-role": "missing-role", "of-a-later-release": "of-a-later-release",
	} {
		if got := check.CauseOf(id, findings); got != want {
			t.Errorf("%s: want %s, got %s", id, want, got)
		}
	}
}

func TestNoFaultIsFoldedUnderANote(t *testing.T) {
	for _, c := range check.All {
		for _, cause := range c.FollowsFrom {
			if cause.Level == check.Note {
				t.Errorf("%s follows from %s", c.ID, cause.ID)
			}
		}
	}
}
