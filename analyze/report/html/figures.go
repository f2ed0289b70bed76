package html

import (
	"slices"

	"github.com/tokentape/tokentape/analyze"
)

// figures is the part of a summary that a page shows. Nothing else of it gets
// there, so that a field added later cannot carry text in unasked.
type figures struct {
	Requests   analyze.Counts `json:"requests"`
	Unknown    int64          `json:"unknown"`
	Lost       int64          `json:"lost"`
	Losses     int64          `json:"losses"`
	SampleRate *float64       `json:"sample_rate"`
	Duration   *float64       `json:"duration_s"`

	InputTokens       *int64           `json:"input_tokens"`
	OutputTokens      *int64           `json:"output_tokens"`
	TokenSources      map[string]int64 `json:"token_sources"`
	RequestThroughput *float64         `json:"request_throughput"`
	OutputThroughput  *float64         `json:"output_throughput"`

	TTFT analyze.Distribution `json:"ttft_ms"`
	TPOT analyze.Distribution `json:"tpot_ms"`
	ITL  analyze.Distribution `json:"itl_ms"`
	E2E  analyze.Distribution `json:"e2e_ms"`

	FailedAfter    analyze.Distribution `json:"failed_after_ms"`
	CancelledAfter analyze.Distribution `json:"cancelled_after_ms"`

	Findings map[string]int64 `json:"findings"`
	// Cost is set only for a group.
	Cost *analyze.Cost `json:"cost,omitempty"`
}

func groupFigures(f *analyze.Figures) figures {
	group := figuresOf(&f.Summary)
	group.Cost = f.Cost
	return group
}

func figuresOf(s *analyze.Summary) figures {
	return figures{
		s.Requests, s.Unknown, s.Lost, s.Losses, s.SampleRate, s.Duration,
		s.InputTokens, s.OutputTokens, s.TokenSources, s.RequestThroughput, s.OutputThroughput,
		s.TTFT, s.TPOT, s.ITL, s.E2E, s.FailedAfter, s.CancelledAfter, s.Findings, nil,
	}
}

func benchmarkCaveats(runs []analyze.BenchmarkRun) (caveats []string) {
	const most = 8
	for _, b := range runs {
		notes := []*string{b.Warning, b.Lacks}
		if len(b.Differences) > 0 {
			notes = append(notes, new("some of its own figures differ from those recomputed here; tokentape analyze says which, and why"))
		}
		for _, note := range notes {
			if note != nil {
				caveats = append(caveats, label(b.File)+": "+passage(*note, messageLength))
			}
		}
	}
	caveats = slices.Compact(caveats)
	if len(caveats) > most {
		return append(caveats[:most], "There are more notes on these files; tokentape analyze --format json has them all.")
	}
	return caveats
}
