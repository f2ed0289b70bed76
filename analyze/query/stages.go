package query

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"sort"
	"strconv"
	"time"

	"github.com/tokentape/tokentape/analyze"
)

// A Stage is a stretch of a sweep under one load. docs/stages.md defines its figures.
type Stage struct {
	// StartUnixNS is that of its first request.
	StartUnixNS *int64 `json:"start_unix_ns"`
	// Load is AtRate, FromClients or AllAtOnce.
	Load    *string `json:"load"`
	Clients *int    `json:"clients"`
	// OfferedRate counts all requests, and AchievedRate the ok ones, in a second.
	OfferedRate  *float64 `json:"offered_rate"`
	AchievedRate *float64 `json:"achieved_rate"`
	// Saturated is nil if the run cannot tell. Saturation says what shows it.
	Saturated  *bool   `json:"saturated"`
	Saturation *string `json:"saturation"`

	name string
	// position is its place among the run's stages.
	position int
}

// The ways in which a stage's requests were sent.
const (
	AtRate      = "rate"
	FromClients = "clients"
	AllAtOnce   = "burst"
)

// maxSurveyed bounds the memory of a survey, which is about 150 bytes a request.
const maxSurveyed = 2_000_000

// A StageSurvey takes in a run's requests, and divides it into stages.
type StageSurvey struct {
	// boundaries count from the run's start. Without any, the stages are to be found.
	boundaries []time.Duration

	samples []sample
	stated  map[string]*statedStage
	count   int
}

// A statedStage is one that a benchmark's file sets apart itself.
type statedStage struct {
	analyze.BenchmarkStage
	appearance
	samples []sample
}

// NewStageSurvey returns nil unless the grouping is by stages that need one.
func (by GroupBy) NewStageSurvey() *StageSurvey {
	for _, d := range by {
		if d.needsStages {
			return &StageSurvey{boundaries: d.boundaries, stated: map[string]*statedStage{}}
		}
	}
	return nil
}

// statedStageOf returns what a benchmark's file says of a request's stage, if that settles it.
func statedStageOf(r *analyze.Request) (stage analyze.BenchmarkStage, key string, ok bool) {
	if r.Benchmark == nil {
		return stage, "", false
	}
	stage = r.Benchmark.Stage()
	return stage, r.File + "\n" + stage.ID, stage.InSweep || r.StartUnixNS == nil
}

// Add takes in a request. It fails if there are too many to find stages in.
func (s *StageSurvey) Add(r *analyze.Request) error {
	s.count++
	if s.count > maxSurveyed && s.boundaries == nil {
		return fmt.Errorf("--group-by stages takes at most %d requests; narrow the run with --since and --until, or list the boundaries, as in stages:60s,120s", maxSurveyed)
	}
	if s.count > maxSurveyed {
		s.samples = nil // the groups need no survey, and go without its figures
		return nil
	}
	stated, key, isStated := statedStageOf(r)
	if !isStated || s.boundaries != nil {
		if r.StartUnixNS != nil {
			s.samples = append(s.samples, sampleOf(r))
		}
		return nil
	}
	stage := s.stated[key]
	if stage == nil {
		name := cmp.Or(stated.Name, filepath.Base(r.File))
		stage = &statedStage{BenchmarkStage: stated, appearance: newAppearance(name, r, len(s.stated))}
		s.stated[key] = stage
	}
	stage.note(r)
	stage.samples = append(stage.samples, sampleOf(r))
	return nil
}

// HasStatedStages reports whether some requests have a stage that needs no start times.
func (s *StageSurvey) HasStatedStages() bool { return s != nil && len(s.stated) > 0 }

// Complete adds the stages to a run's outline. Requests that started before from are in none of their figures.
func (s *StageSurvey) Complete(run *RunOutline, from int64) {
	if s == nil {
		return
	}
	samples := inOrderFrom(s.samples, from)
	var all []*measuredStage
	if s.boundaries != nil {
		all = s.addListed(run, samples)
	} else {
		all = append(addFound(run, samples), s.addStated(run, from)...)
	}
	slices.SortStableFunc(all, func(a, b *measuredStage) int { return cmp.Compare(a.startOrLast(), b.startOrLast()) })
	for i, m := range all {
		m.position = i
	}
	judgeSaturation(all)
}

func (s *StageSurvey) addListed(run *RunOutline, samples []sample) (all []*measuredStage) {
	run.stages = make([]*Stage, len(s.boundaries)+1)
	for i := range run.stages {
		n := len(samples)
		if i < len(s.boundaries) {
			n = sort.Search(n, func(j int) bool { return time.Unix(0, samples[j].start).Sub(run.Start) >= s.boundaries[i] })
		}
		if n > 0 {
			m := measureStage(samples[:n])
			run.stages[i] = &m.Stage
			all = append(all, m)
		}
		samples = samples[n:]
	}
	return all
}

func addFound(run *RunOutline, samples []sample) (all []*measuredStage) {
	edges := append(findBoundaries(arrivalsOf(spansOf(samples))), len(samples))
	for i := range edges[1:] {
		m := measureStage(samples[edges[i]:edges[i+1]])
		m.name = strconv.Itoa(i + 1)
		run.stages = append(run.stages, &m.Stage)
		all = append(all, m)
	}
	return all
}

func (s *StageSurvey) addStated(run *RunOutline, from int64) (all []*measuredStage) {
	appearances := map[string]*appearance{}
	for key, stage := range s.stated {
		appearances[key] = &stage.appearance
	}
	run.statedStages = map[string]*Stage{}
	uses := map[string]int{}
	for _, key := range inOrderOfTime(appearances) {
		stated := s.stated[key]
		m := measureStated(stated, from)
		m.name = stated.name
		uses[m.name]++
		if n := uses[m.name]; n > 1 {
			m.name += "." + strconv.Itoa(n)
		}
		run.statedStages[key] = &m.Stage
		all = append(all, m)
	}
	return all
}
