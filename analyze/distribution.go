package analyze

import (
	"encoding/json"
	"maps"

	"github.com/tokentape/tokentape/analyze/internal/stats"
)

// A Distribution describes N samples. Its percentiles interpolate as numpy's
// do; they are exact up to a million samples and within 0.1% beyond.
type Distribution struct {
	N    int64    `json:"n"`
	Mean *float64 `json:"mean"`
	Std  *float64 `json:"std"`
	Min  *float64 `json:"min"`
	P50  *float64 `json:"p50"`
	P90  *float64 `json:"p90"`
	P95  *float64 `json:"p95"`
	P99  *float64 `json:"p99"`
	Max  *float64 `json:"max"`
	// Percentiles has those that a [Summarizer] was asked for, by names like "p99.9". In JSON they stand beside the others.
	Percentiles map[string]float64 `json:"-"`
}

// MarshalJSON implements [json.Marshaler].
func (d Distribution) MarshalJSON() ([]byte, error) {
	type plain Distribution
	usual, err := json.Marshal(plain(d))
	others := maps.Clone(d.Percentiles)
	for _, name := range [...]string{"p50", "p90", "p95", "p99"} {
		delete(others, name)
	}
	if err != nil || len(others) == 0 {
		return usual, err
	}
	more, err := json.Marshal(others)
	if err != nil {
		return nil, err
	}
	usual[len(usual)-1] = ','
	return append(usual, more[1:]...), nil
}

func distributionOf(d *stats.Distribution, percents ...float64) Distribution {
	return Distribution(d.Describe(percents...))
}
