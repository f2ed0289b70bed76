package run

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/query"
)

// A Skip is a run's warm-up: its first requests by start, or those of its first moments.
type Skip struct {
	Requests int
	Span     time.Duration
}

// ParseSkip reads a count or a duration.
func ParseSkip(text string) (Skip, error) {
	if n, err := strconv.Atoi(text); err == nil && n >= 0 {
		return Skip{Requests: n}, nil
	}
	if d, err := query.ParseDuration(text); err == nil && d >= 0 {
		return Skip{Span: d}, nil
	}
	return Skip{}, errors.New("give a number of requests, like 10, or a duration, like 30s")
}

func (s Skip) String() string {
	if s.Span > 0 {
		return s.Span.String()
	}
	return strconv.Itoa(s.Requests)
}

// A startOrder sorts requests by start. Those with the same start, or none, keep their input order.
type startOrder struct {
	start int64
	// position counts the chosen requests, from 1.
	position int64
}

const noStart = math.MaxInt64

func startOrderOf(r *analyze.Request, position int64) startOrder {
	if r.StartUnixNS == nil {
		return startOrder{noStart, position}
	}
	return startOrder{*r.StartUnixNS, position}
}

func (o startOrder) compare(other startOrder) int {
	return cmp.Or(cmp.Compare(o.start, other.start), cmp.Compare(o.position, other.position))
}

// firstStartAfter returns the earliest time that is past o. Where o is a request, that is a nanosecond
// after its start, so another request with the very same start counts as before it.
func (o startOrder) firstStartAfter() int64 {
	if o.position == 0 || o.start == noStart {
		return o.start
	}
	return o.start + 1
}

// surveyed is a source with what a first reading found out.
type surveyed struct {
	source  Source
	outline *query.RunOutline
	// warmUpEnd is the last request that --skip leaves out.
	warmUpEnd startOrder
}

// survey reads the source once if --skip or the outline needs its first
// requests, which can be anywhere in a tape.
func survey(ctx context.Context, s Source) (*surveyed, error) {
	found := &surveyed{source: s, warmUpEnd: startOrder{start: math.MinInt64}}
	if s.Skip == (Skip{}) && !s.NeedsOutline {
		return found, nil
	}
	stages := s.groupBy.NewStageSurvey()
	earliest, err := earliestRequests(ctx, s.forSurvey(), max(s.Skip.Requests, 1), stages)
	if err != nil || len(earliest) == 0 {
		return found, err
	}
	start := earliest[0].start
	switch {
	case start == noStart && (s.Skip.Span > 0 || s.NeedsOutline && !stages.HasStatedStages()):
		return found, errors.New("the input has no start times, so it cannot be divided by time")
	case s.Skip.Span > 0:
		withoutOverflow := min(int64(s.Skip.Span), noStart-max(start, 0))
		found.warmUpEnd.start = start + withoutOverflow
	case s.Skip.Requests > 0:
		found.warmUpEnd = earliest[len(earliest)-1]
	}
	if s.NeedsOutline {
		found.outline = &query.RunOutline{Start: time.Unix(0, start)}
		stages.Complete(found.outline, found.warmUpEnd.firstStartAfter())
	}
	return found, nil
}

// forSurvey returns the source without what needs the survey, and without notices, which the second reading gives.
func (s Source) forSurvey() Source {
	s.Skip = Skip{}
	s.NeedsOutline = false
	s.NeedsAll = false
	s.NeedsModels = false
	s.Order = nil
	s.Limit = 0
	s.Input.Notify = nil
	s.Input.Progress = nil
	return s
}

// earliestRequests returns the first n generations by start, in order. It passes all of them to stages, unless that is nil.
func earliestRequests(ctx context.Context, s Source, n int, stages *query.StageSurvey) ([]startOrder, error) {
	var earliest []startOrder
	trim := func() {
		slices.SortFunc(earliest, startOrder.compare)
		earliest = earliest[:min(n, len(earliest))]
	}
	var position int64
	for r, err := range Requests(ctx, s) {
		if err != nil {
			return nil, err
		}
		position++
		if r.Dialect == analyze.UnknownDialect {
			continue
		}
		if stages != nil {
			if err := stages.Add(r); err != nil {
				return nil, err
			}
		}
		earliest = append(earliest, startOrderOf(r, position))
		if len(earliest)/2 > n {
			trim()
		}
	}
	trim()
	return earliest, nil
}

// applySurvey leaves out the warm-up, and gives each item the outline.
func applySurvey[T any](items sequence[T], found *surveyed) sequence[T] {
	return func(yield func(Mapped[T], error) bool) {
		var position int64
		for item, err := range items {
			item.Outline = found.outline
			if item.Request != nil && item.Chosen {
				position++
				item.Chosen = startOrderOf(item.Request, position).compare(found.warmUpEnd) > 0
			}
			if err == nil && !item.Chosen && !found.source.NeedsAll {
				continue
			}
			if !yield(item, err) {
				return
			}
		}
	}
}
