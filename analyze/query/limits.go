package query

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Limits are the most that a good request may take, in milliseconds, by metric.
type Limits map[string]float64

var limitedMetrics = []string{"ttft", "tpot", "e2e", "ttfo", "ttfb"}

var errLimits = errors.New("give limits in milliseconds on ttft, tpot, e2e, ttfo or ttfb, as in ttft:200,tpot:50")

// Add takes in a list like "ttft:200,e2e:3s".
func (l *Limits) Add(list string) error {
	const maxLimit = 1e18
	items := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	if len(items) == 0 {
		return errLimits
	}
	if *l == nil {
		*l = Limits{}
	}
	for _, item := range items {
		name, text, _ := strings.Cut(item, ":")
		if name == "e2el" { // as vLLM spells it
			name = "e2e"
		}
		ms, err := parseMilliseconds(text)
		inRange := ms >= 0 && ms <= maxLimit
		if err != nil || !inRange || !slices.Contains(limitedMetrics, name) {
			return errLimits
		}
		(*l)[name] = ms
	}
	return nil
}

// parseMilliseconds reads a plain number, or a duration like 3s.
func parseMilliseconds(text string) (float64, error) {
	if d, err := time.ParseDuration(text); err == nil {
		return float64(d) / float64(time.Millisecond), nil
	}
	return strconv.ParseFloat(text, 64)
}
