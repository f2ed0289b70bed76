package html

import (
	"github.com/tokentape/tokentape/analyze/explain"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/formats/printable"
)

// maxEpisodes is how many episodes a page tells of and draws.
const maxEpisodes = 8

// explanationData is what a page says of why its run was slow. assets/episodes.js describes it for the scripts.
type explanationData struct {
	Verdict string `json:"verdict"`
	// Episodes are the first of EpisodeCount.
	Episodes     []episodeData `json:"episodes"`
	EpisodeCount int           `json:"episode_count"`
	Notes        []string      `json:"notes"`
}

type episodeData struct {
	Cause    string   `json:"cause"`
	When     string   `json:"when"`
	Harm     string   `json:"harm"`
	Culprit  string   `json:"culprit,omitempty"`
	Evidence []string `json:"evidence"`
	Remedy   string   `json:"remedy"`
	Commands []string `json:"commands"`

	// The drawing's times are milliseconds from its start.
	StartUnixMS int64      `json:"start_unix_ms"`
	Length      float64    `json:"length"`
	During      interval   `json:"during"`
	Lanes       []laneData `json:"lanes"`
	Streams     int        `json:"streams"`
}

type interval [2]float64

type laneData struct {
	ID        string     `json:"id"`
	Waiting   interval   `json:"waiting"`
	Producing interval   `json:"producing"`
	Stalls    []interval `json:"stalls,omitempty"`
	Culprit   bool       `json:"culprit,omitempty"`
	Unserved  bool       `json:"unserved,omitempty"`
}

func explanationOf(timeline *explain.Timeline, suggester run.Suggester) *explanationData {
	x := timeline.Explain(explain.Options{Suggester: suggester, Drawings: maxEpisodes})
	data := &explanationData{Verdict: x.Verdict(), Episodes: []episodeData{}, EpisodeCount: len(x.Episodes), Notes: sentences(x.Notes)}
	for _, e := range x.Episodes[:min(len(x.Episodes), maxEpisodes)] {
		data.Episodes = append(data.Episodes, episodeOf(e))
	}
	return data
}

func episodeOf(e explain.Episode) episodeData {
	data := episodeData{
		Cause:       e.Cause,
		When:        e.When(),
		Harm:        e.Harm(),
		Evidence:    sentences(e.Evidence),
		Remedy:      e.Remedy,
		Commands:    e.Commands,
		StartUnixMS: e.Drawing.StartUnixNS / 1e6,
		Length:      rounded(1000 * e.Drawing.Length),
		During:      intervalOf(e.Drawing.Episode),
		Streams:     e.Drawing.Streams,
	}
	if e.Culprit != nil {
		data.Culprit = label(*e.Culprit)
	}
	for _, lane := range e.Drawing.Lanes {
		drawn := laneData{
			ID:        label(lane.Exchange),
			Waiting:   intervalOf(lane.Waiting),
			Producing: intervalOf(lane.Producing),
			Culprit:   lane.Culprit,
			Unserved:  lane.Unserved,
		}
		for _, stall := range lane.Stalls {
			drawn.Stalls = append(drawn.Stalls, intervalOf(stall))
		}
		data.Lanes = append(data.Lanes, drawn)
	}
	return data
}

func intervalOf(seconds explain.Interval) interval {
	return interval{rounded(1000 * seconds.From), rounded(1000 * seconds.To)}
}

// sentences makes printable what may quote a label or an id.
func sentences(texts []string) []string {
	lines := make([]string, len(texts))
	for i, text := range texts {
		lines[i] = printable.Line(text)
	}
	return lines
}
