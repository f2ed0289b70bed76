package html

import (
	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/conversation"
)

// cachingData is what a page says of conversations, caches and cost. assets/caching.js describes it for the scripts.
type cachingData struct {
	HitRate  *float64      `json:"hit_rate"`
	Coverage *float64      `json:"coverage"`
	Cost     *analyze.Cost `json:"cost"`
	// Conversations is nil if every request is a first turn.
	Conversations *analyze.ConversationFigures `json:"conversations"`
	Breaks        []breakData                  `json:"breaks"`
}

type breakData struct {
	Cause    string        `json:"cause"`
	Requests int64         `json:"requests"`
	Tokens   int64         `json:"tokens"`
	Cost     *analyze.Cost `json:"cost"`
	// At is a path in the worst one's body. It has the API's keys and numbers, and no words of the prompt.
	At      string `json:"at,omitempty"`
	Meaning string `json:"meaning"`
	Remedy  string `json:"remedy"`
}

// cachingOf returns nil for a run that has neither conversations nor costs.
func cachingOf(f *analyze.Figures) *cachingData {
	if f.Conversations == nil && f.Cost == nil {
		return nil
	}
	data := &cachingData{HitRate: f.CacheHitRate, Coverage: f.CacheCoverage, Cost: f.Cost, Conversations: f.Conversations, Breaks: []breakData{}}
	for _, b := range f.CacheBreaks {
		explained := conversation.Explain(b.Cause)
		data.Breaks = append(data.Breaks, breakData{label(b.Cause), b.Requests, b.Tokens, b.Cost, optional(b.Worst.At), explained.Meaning, explained.Remedy})
	}
	return data
}
