package main

import "testing"

func TestOnlyALargeHeapOfBodiesIsCollectedSooner(t *testing.T) {
	for _, c := range []struct {
		liveMiB, withPointersMiB uint64
		want                     int
	}{{0, 0, 100}, {100, 1, 100}, {400, 1, 8}, {400, 100, 25}, {400, 500, 100}} {
		if got := gcPercent(c.liveMiB<<20, c.withPointersMiB<<20); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
