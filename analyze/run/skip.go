package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/filter"
	"github.com/tokentape/tokentape/formats/store"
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
	if d, err := filter.ParseDuration(text); err == nil && d >= 0 {
		return Skip{Span: d}, nil
	}
	return Skip{}, errors.New("give a number of requests, like 10, or a duration, like 30s")
}

// A place orders requests by start. Those with the same start, or none, keep their input order.
type place struct{ start, position int64 }

const noStart = math.MaxInt64

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(p.start, other.start), cmp.Compare(p.position, other.position))
}

// A numbering gives places to requests as they come.
type numbering int64

func (n *numbering) next(r *analyze.Request) place {
	if *n++; r.StartUnixNS == nil {
		return place{noStart, int64(*n)}
	}
	return place{*r.StartUnixNS, int64(*n)}
}

// survey reads the source once, since a tape is in no order, to find its start
// and the last place in its warm-up. The source can then be read again, until release is called.
func (s *Source) survey(ctx context.Context) (warmUp place, release func(), err error) {
	warmUp = place{math.MinInt64, 0}
	if s.Skip == (Skip{}) && s.Start == nil {
		return warmUp, func() {}, nil
	}
	quiet := *s
	if release, err = s.rewindable(&quiet); err != nil {
		return warmUp, release, err
	}
	quiet.Observe, quiet.Input.Notify, quiet.Input.Progress = nil, nil, nil
	first, err := quiet.firstPlaces(ctx, max(s.Skip.Requests, 1))
	switch {
	case err != nil || len(first) == 0:
		return warmUp, release, err
	case first[0].start == noStart && (s.Skip.Span > 0 || s.Start != nil):
		return warmUp, release, errors.New("the input has no start times, so it cannot be divided by time")
	case s.Skip.Span > 0:
		warmUp.start = first[0].start + min(int64(s.Skip.Span), noStart-max(first[0].start, 0))
	case s.Skip.Requests > 0:
		warmUp = first[len(first)-1]
	}
	if s.Start != nil {
		*s.Start = time.Unix(0, first[0].start)
	}
	return warmUp, release, nil
}

func (s Source) firstPlaces(ctx context.Context, n int) (first []place, err error) {
	trim := func() {
		slices.SortFunc(first, place.compare)
		first = first[:min(n, len(first))]
	}
	var places numbering
	err = s.each(ctx, place{math.MinInt64, 0}, func(next turn) error {
		if p := places.next(next.request); next.request.Dialect != analyze.UnknownDialect {
			if first = append(first, p); len(first)/2 > n {
				trim()
			}
		}
		return nil
	}, nil)
	trim()
	return first, err
}

// rewindable gives a source and its twin a copy each of standard input.
func (s *Source) rewindable(twin *Source) (release func(), err error) {
	release = func() {}
	for _, path := range s.Paths {
		if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
			return release, fmt.Errorf("%s: --skip and groups by elapsed time read their input twice; give a file, or - for standard input", path)
		}
	}
	if !slices.Contains(s.Paths, "-") {
		return release, nil
	}
	file, err := store.Spool(s.Input.Stdin)
	if err != nil {
		return release, err
	}
	s.Input.Stdin, twin.Input.Stdin = io.NewSectionReader(file, 0, file.Size()), io.NewSectionReader(file, 0, file.Size())
	return func() { _ = file.Close() }, nil
}
