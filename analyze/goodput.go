package analyze

// Goodput counts the OK requests that kept within every limit.
type Goodput struct {
	Limits   map[string]float64 `json:"limits_ms"`
	Requests int64              `json:"requests"`
	// Share is of all requests, failed ones included.
	Share      *float64 `json:"share"`
	Throughput *float64 `json:"throughput"`
	// Unjudged requests broke no limit but lack a metric. They are not counted as good.
	Unjudged int64 `json:"unjudged"`
}

func (g *Goodput) add(r *Request, limits map[string]float64) {
	lacksMetric := false
	for name, limit := range limits {
		ms := limitedMetric(r, name)
		if ms != nil && *ms > limit {
			return
		}
		lacksMetric = lacksMetric || ms == nil
	}
	if lacksMetric {
		g.Unjudged++
	} else {
		g.Requests++
	}
}

func limitedMetric(r *Request, name string) *float64 {
	switch name {
	case "ttfb":
		return r.TTFB
	case "ttft":
		return r.TTFT
	case "ttfo":
		return r.TTFO
	case "e2e":
		return r.E2E
	case "tpot":
		if r.OutputTokens != nil && *r.OutputTokens <= 1 {
			return new(0.0) // there was no second token to wait for
		}
		return r.TPOT
	default:
		return nil
	}
}
