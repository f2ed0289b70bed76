package tally

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/tokentape/tokentape/analyze"
)

// Limits are the most that a good request may take, in milliseconds, by metric.
type Limits map[string]float64

// Goodput counts the ok requests that kept within every limit.
type Goodput struct {
	Limits   Limits `json:"limits_ms"`
	Requests int64  `json:"requests"`
	// Share is of all requests, failed ones included.
	Share      *float64 `json:"share"`
	Throughput *float64 `json:"throughput"`
	// Unjudged requests broke no limit but lack a metric. They are not counted as good.
	Unjudged int64 `json:"unjudged"`
}

var limited = map[string]func(*analyze.Request) *float64{
	"ttfb": func(r *analyze.Request) *float64 { return r.TTFB },
	"ttft": func(r *analyze.Request) *float64 { return r.TTFT },
	"ttfo": func(r *analyze.Request) *float64 { return r.TTFO },
	"e2e":  func(r *analyze.Request) *float64 { return r.E2E },
	"tpot": func(r *analyze.Request) *float64 {
		if r.OutputTokens != nil && *r.OutputTokens <= 1 {
			return new(0.0) // there was no second token to wait for
		}
		return r.TPOT
	},
}

// Add takes in a list like "ttft:200,e2e:3s".
func (l *Limits) Add(list string) error {
	if *l == nil {
		*l = Limits{}
	}
	for item := range strings.SplitSeq(strings.Join(strings.Fields(strings.ReplaceAll(list, ",", " ")), ","), ",") {
		name, text, _ := strings.Cut(strings.Replace(item, "e2el:", "e2e:", 1), ":")
		ms, err := strconv.ParseFloat(text, 64)
		if d, notDuration := time.ParseDuration(text); notDuration == nil {
			ms, err = float64(d)/float64(time.Millisecond), nil
		}
		if inRange := ms >= 0 && ms <= maxFigure; err != nil || !inRange || limited[name] == nil {
			return errors.New("give limits in milliseconds on ttft, tpot, e2e, ttfo or ttfb, as in ttft:200,tpot:50")
		}
		(*l)[name] = ms
	}
	return nil
}

func (g *Goodput) add(r *analyze.Request, limits Limits) {
	counter := &g.Requests
	for name, limit := range limits {
		if ms := limited[name](r); ms == nil {
			counter = &g.Unjudged
		} else if *ms > limit {
			return
		}
	}
	*counter++
}
