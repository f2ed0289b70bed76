package query

import (
	"slices"
	"testing"
)

// verdicts judges the stages that a rig ran. An unsaturated stage gives "", and one that cannot tell "unknown".
func verdicts(r *rig, isLost func(span) bool) (got []string) {
	var stages []*measuredStage
	spans := r.spans
	for _, size := range r.sizes {
		var samples []sample
		for _, s := range spans[:size] {
			lost := isLost != nil && isLost(s)
			samples = append(samples, sample{start: int64(s.start * 1e9), latency: float32(s.end - s.start), isOK: !lost, isLost: lost})
		}
		stages = append(stages, measureStage(samples))
		spans = spans[size:]
	}
	judgeSaturation(stages)
	for _, stage := range stages {
		switch {
		case stage.Saturated == nil:
			got = append(got, "unknown")
		case stage.Saturation == nil:
			got = append(got, "")
		default:
			got = append(got, *stage.Saturation)
		}
	}
	return got
}

func TestSaturationOfSimulatedRuns(t *testing.T) {
	rates := func(r *rig) {
		for _, rate := range []float64{3, 6, 25} {
			r.pause(2).stage().atRate(int(20*rate), rate, poisson)
		}
	}
	clients := func(r *rig) {
		for _, clients := range []int{1, 2, 4, 16} {
			r.pause(2).stage().fromClients(160, clients, 0.004)
		}
	}
	for _, test := range []struct {
		name   string
		slots  int
		run    func(*rig)
		isLost func(span) bool
		want   []string
	}{
		{"rates beyond 13 a second", 4, rates, nil, []string{"", "", queueGrows}},
		{"rates with room", 64, rates, nil, []string{"", "", ""}},
		{"clients that give up", 4, clients, func(s span) bool { return s.end-s.start > 1.2 }, []string{"", "", "", requestsAreLost}},
		{"more clients than slots", 4, clients, nil, []string{"", "", "", throughputFlat}},
		{"clients with room", 64, clients, nil, []string{"", "", "", ""}},
		{"one number of clients", 4, func(r *rig) { r.stage().fromClients(160, 16, 0.004) }, nil, []string{"unknown"}},
	} {
		for seed := range uint64(20) {
			r := newRig(seed, 0.3, 0.25).withSlots(test.slots)
			test.run(r)
			if got := verdicts(r, test.isLost); !slices.Equal(got, test.want) {
				t.Errorf("%s, seed %d: got %q, want %q", test.name, seed, got, test.want)
			}
		}
	}
}

func TestNamesSortByTheirNumbers(t *testing.T) {
	want := []string{"rate-0.5", "rate-2", "rate-10", "rate-inf"}
	got := slices.SortedFunc(slices.Values([]string{"rate-10", "rate-inf", "rate-2", "rate-0.5"}), CompareNames)
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
