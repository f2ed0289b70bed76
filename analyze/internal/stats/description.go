package stats

import "strconv"

// A Description has the fields of an analyze.Distribution, and converts to one.
type Description struct {
	N                                  int64
	Mean, Std, Min, P50, P90, P95, P99 *float64
	Max                                *float64
	Percentiles                        map[string]float64
}

// Describe gives the usual figures, and any further percentiles.
func (d *Distribution) Describe(percents ...float64) Description {
	if d.n == 0 {
		return Description{}
	}
	p := d.Percentiles(append([]float64{50, 90, 95, 99}, percents...)...)
	out := Description{d.n, new(d.Mean()), new(d.Std()), new(d.min), &p[0], &p[1], &p[2], &p[3], new(d.max), nil}
	if len(percents) > 0 {
		out.Percentiles = map[string]float64{}
	}
	for i, percent := range percents {
		out.Percentiles[PercentileName(percent)] = p[4+i]
	}
	return out
}

// PercentileName returns a name like "p99.9".
func PercentileName(percent float64) string { return "p" + strconv.FormatFloat(percent, 'f', -1, 64) }

// AddKnown takes in a sample that is not nil.
func (d *Distribution) AddKnown(sample *float64) {
	if sample != nil {
		d.Add(*sample)
	}
}
