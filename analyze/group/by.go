// Package group divides requests by their fields or their start. It is shared
// between tokentape's folders and is not API.
package group

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/field"
	"github.com/tokentape/tokentape/analyze/filter"
)

// By is what requests are divided by. The zero value does not divide them.
type By []dimension

type dimension struct {
	name string
	// elapsed means that it counts from the start of the run.
	elapsed bool
	of      func(r *analyze.Request, runStart time.Time) value
}

// A value is a request's place along one dimension. Values sort by order and then by text.
type value struct {
	text  string
	order float64
	known bool
}

// Add takes in the argument of a --group-by.
func (by *By) Add(text string) error {
	parts := strings.Split(text, ",")
	for i, part := range parts {
		name, argument := strings.TrimSpace(part), ""
		if at := strings.IndexAny(name, ":="); at >= 0 {
			name, argument = name[:at], name[at+1:]
		}
		if name == "stages" || name == "stage" {
			return by.addStages(append([]string{argument}, parts[i+1:]...))
		}
		d, err := newDimension(name, argument)
		if err != nil {
			return err
		}
		*by = append(*by, d)
	}
	return nil
}

// Names returns the name of each dimension.
func (by By) Names() (names []string) {
	for _, d := range by {
		names = append(names, d.name)
	}
	return names
}

// NeedsStart reports whether the start of the run must be known beforehand.
func (by By) NeedsStart() bool {
	return slices.ContainsFunc(by, func(d dimension) bool { return d.elapsed })
}

func newDimension(name, argument string) (dimension, error) {
	if _, err := filter.ParseDuration(name); err == nil {
		name, argument = "elapsed", name
	}
	switch {
	case name == "time" || name == "elapsed":
		return windows(name, argument)
	case (name == "label" || name == "labels") && argument == "":
		return dimension{name: "labels", of: allLabels}, nil
	case argument != "":
		name += "." + argument
	}
	f, err := field.Named(name)
	if err != nil {
		return dimension{}, fmt.Errorf("%w; or time:1h, elapsed:30s or stages:60s,120s", err)
	}
	return dimension{name: f.Name, of: func(r *analyze.Request, _ time.Time) value { return valueOf(f.Of(r)) }}, nil
}

// valueOf sorts numbers as such, so that a sweep's rates come in order.
func valueOf(v any) value {
	text := fmt.Sprint(v)
	if words, isList := v.([]string); isList {
		text = strings.Join(words, ",")
	}
	if v == nil || text == "" {
		return value{}
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(number) {
		return value{text, number, true}
	}
	return value{text, math.Inf(1), true}
}

func allLabels(r *analyze.Request, _ time.Time) value {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(r.Labels)) {
		pairs = append(pairs, name+"="+r.Labels[name])
	}
	return valueOf(pairs)
}

func byStart(name string, elapsed bool, of func(start, runStart time.Time) value) dimension {
	return dimension{name, elapsed, func(r *analyze.Request, runStart time.Time) value {
		if r.StartUnixNS == nil {
			return value{}
		}
		return of(time.Unix(0, *r.StartUnixNS), runStart)
	}}
}

func windows(name, argument string) (dimension, error) {
	width, err := filter.ParseDuration(argument)
	if err != nil || width < time.Millisecond {
		return dimension{}, fmt.Errorf("give the length of a window, as in %s:5m", name)
	}
	if name == "time" {
		return byStart(name, false, func(start, _ time.Time) value {
			from := start.UTC().Truncate(width)
			return value{from.Format(time.RFC3339Nano), float64(from.UnixMilli()), true}
		}), nil
	}
	return byStart(name, true, func(start, runStart time.Time) value {
		from := start.Sub(runStart).Truncate(width)
		return value{span(from) + "-" + span(from+width), float64(from), true}
	}), nil
}

// addStages takes boundaries that are all durations from the start of the run, or all instants.
func (by *By) addStages(boundaries []string) error {
	_, notDuration := filter.ParseDuration(strings.TrimSpace(boundaries[0]))
	elapsed, epoch := notDuration == nil, time.Unix(0, 0)
	var offsets []time.Duration
	for i := range boundaries {
		boundaries[i] = strings.TrimSpace(boundaries[i])
		offset, err := filter.ParseDuration(boundaries[i])
		if !elapsed && err != nil {
			var at time.Time
			at, err = filter.ParseTime(boundaries[i], time.Now())
			offset = at.Sub(epoch)
		}
		if err != nil || offset < 0 || i > 0 && offset <= offsets[i-1] {
			return fmt.Errorf("give rising boundaries, all durations from the first request (stages:60s,2m) or all times, not %q", boundaries[i])
		}
		offsets = append(offsets, offset)
	}
	names := slices.Concat([]string{"start"}, boundaries, []string{"end"})
	*by = append(*by, byStart("stage", elapsed, func(start, origin time.Time) value {
		if !elapsed {
			origin = epoch
		}
		i := sort.Search(len(offsets), func(i int) bool { return offsets[i] > start.Sub(origin) })
		return value{names[i] + " to " + names[i+1], float64(i), true}
	}))
	return nil
}

// span writes a duration without its trailing zero units.
func span(d time.Duration) string {
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}
