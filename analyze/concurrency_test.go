package analyze

import (
	"math/rand/v2"
	"testing"
)

func TestPeakConcurrencyIsExactInBoundedMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		flight, level, want := inFlight{limit: 64}, map[int64]int64{}, int64(0)
		for i := range int64(1000) {
			start, length := i+random.Int64N(10), random.Int64N(40)
			flight.add(&Request{StartUnixNS: new(start * 1e6), E2E: new(float64(length))})
			for ms := range length {
				level[start+ms]++
				want = max(want, level[start+ms])
			}
		}
		if held := len(flight.ends); held > 200 {
			t.Fatalf("%d ends are held", held)
		}
		if got := flight.concurrency().Peak; got == nil || *got != want {
			t.Fatalf("the peak is %v, want %d", got, want)
		}
	}
}

func TestPeakConcurrencyIsUnknownFarOutOfOrder(t *testing.T) {
	flight := inFlight{limit: 64}
	for i := range int64(200) {
		flight.add(&Request{StartUnixNS: new(i % 100 * 1e6), E2E: new(1.0)})
	}
	if got := flight.concurrency(); got.Peak != nil || *got.Mean != 2 {
		t.Errorf("got a peak of %v and a mean of %v, want none and 2", got.Peak, *got.Mean)
	}
}
