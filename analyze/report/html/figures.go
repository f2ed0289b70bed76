package html

import "github.com/tokentape/tokentape/analyze"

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

	Findings map[string]int64 `json:"findings"`
}

func figuresOf(s *analyze.Summary) figures {
	return figures{
		s.Requests, s.Unknown, s.Lost, s.Losses, s.SampleRate, s.Duration,
		s.InputTokens, s.OutputTokens, s.TokenSources, s.RequestThroughput, s.OutputThroughput,
		s.TTFT, s.TPOT, s.ITL, s.E2E, s.Findings,
	}
}
