package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPercentilesInterpolateAsNumpyDoes(t *testing.T) {
	var d Distribution
	d.Add(40, 10)
	d.Add(30, 20)
	if got := d.Percentiles(50, 0, 100, 90); !slices.Equal(got, []float64{25, 10, 40, 37}) || d.Mean() != 25 || d.Std() != math.Sqrt(125) {
		t.Errorf("percentiles %v, mean %v, std %v", got, d.Mean(), d.Std())
	}
}

func TestMergedShardsAgreeWithSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for n, tolerance := range map[int]float64{1: 0, 2: 0, 1001: 0, 50_000: 0, ExactLimit + 1001: 0.0005} {
		samples := make([]float64, n)
		for i := range samples {
			samples[i] = []float64{0, -random.Float64(), 7, random.ExpFloat64() * 20}[min(random.IntN(8), 3)]
		}
		var all Distribution
		for shard := range slices.Chunk(samples, n/3+1) {
			var d Distribution
			d.Add(shard...)
			all.Merge(&d)
		}
		slices.Sort(samples)
		percents := []float64{1, 20, 50, 90, 99.9}
		for i, got := range all.Percentiles(percents...) {
			below, fraction := math.Modf(percents[i] / 100 * float64(n-1))
			want := samples[int(below)] + fraction*(samples[min(int(below)+1, n-1)]-samples[int(below)])
			if math.Abs(got-want) > tolerance*math.Abs(want) {
				t.Errorf("n=%d: p%v = %v, want %v", n, percents[i], got, want)
			}
		}
	}
}
