package main

import "testing"

func TestHeapGrowsByAsMuchAsHasPointers(t *testing.T) {
	for _, c := range []struct {
		name                     string
		liveMiB, withPointersMiB uint64
		want                     int
	}{
		{"nothing yet", 0, 0, 100},
		{"a small heap grows by 20 MiB", 40, 1, 50},
		{"a huge body", 400, 1, 8},
		{"a mix", 400, 100, 25},
		{"all pointers, as in Go's own rule", 400, 500, 100},
	} {
		if got := gcPercent(c.liveMiB<<20, c.withPointersMiB<<20, 0); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
	if got := gcPercent(128<<20, 1<<20, 1000); got != 50 {
		t.Errorf("a long run grows by %d%%, and not by 64 MiB", got)
	}
}
