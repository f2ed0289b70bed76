package query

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
)

// An Outline is what must be known of a whole run before its requests can be grouped by time.
type Outline struct {
	// Start is that of the run's first request.
	Start time.Time
}

// GroupBy is what requests are divided by. The zero value does not divide them.
type GroupBy []dimension

type dimension struct {
	name string
	// needsOutline means that a request's value depends on the rest of its run.
	needsOutline bool
	of           func(*analyze.Request, *Outline) value
	// width is set if each value is a window of time.
	width time.Duration
}

// A value is a request's place along one dimension. Values sort by order and then by text.
type value struct {
	text  string
	order float64
	known bool
}

// Add takes in the argument of a --group-by.
func (by *GroupBy) Add(text string) error {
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
func (by GroupBy) Names() (names []string) {
	for _, d := range by {
		names = append(names, d.name)
	}
	return names
}

// NeedsOutline reports whether the run must be read once beforehand.
func (by GroupBy) NeedsOutline() bool {
	return slices.ContainsFunc(by, func(d dimension) bool { return d.needsOutline })
}

func newDimension(name, argument string) (dimension, error) {
	if _, err := ParseDuration(name); err == nil {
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
	f, err := FieldNamed(name)
	if err != nil {
		return dimension{}, fmt.Errorf("%w; or time:1h, elapsed:30s or stages:60s,120s", err)
	}
	return dimension{name: f.Name, of: func(r *analyze.Request, _ *Outline) value { return valueOf(f.Of(r)) }}, nil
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

func allLabels(r *analyze.Request, _ *Outline) value {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(r.Labels)) {
		pairs = append(pairs, name+"="+r.Labels[name])
	}
	return valueOf(pairs)
}

// byStart makes a dimension that goes by when a request started.
func byStart(name string, needsOutline bool, of func(start time.Time, run *Outline) value) dimension {
	return dimension{name: name, needsOutline: needsOutline, of: func(r *analyze.Request, run *Outline) value {
		if r.StartUnixNS == nil {
			return value{}
		}
		return of(time.Unix(0, *r.StartUnixNS), run)
	}}
}

func windows(name, argument string) (dimension, error) {
	width, err := ParseDuration(argument)
	if err != nil || width < time.Millisecond {
		return dimension{}, fmt.Errorf("give the length of a window, as in %s:5m", name)
	}
	d := byStart(name, true, func(start time.Time, run *Outline) value {
		from := start.Sub(run.Start).Truncate(width)
		return value{shortDuration(from) + "-" + shortDuration(from+width), float64(from), true}
	})
	if name == "time" {
		d = byStart(name, false, func(start time.Time, _ *Outline) value {
			from := start.UTC().Truncate(width)
			return value{from.Format(time.RFC3339Nano), float64(from.UnixMilli()), true}
		})
	}
	d.width = width
	return d, nil
}

// addStages takes boundaries that are all durations from the start of the run, or all instants.
func (by *GroupBy) addStages(boundaries []string) error {
	_, notDuration := ParseDuration(strings.TrimSpace(boundaries[0]))
	elapsed := notDuration == nil
	epoch := time.Unix(0, 0)
	var offsets []time.Duration
	for i := range boundaries {
		boundaries[i] = strings.TrimSpace(boundaries[i])
		offset, err := ParseDuration(boundaries[i])
		if !elapsed && err != nil {
			var at time.Time
			at, err = ParseTime(boundaries[i], time.Now())
			offset = at.Sub(epoch)
		}
		if err != nil || offset < 0 || i > 0 && offset <= offsets[i-1] {
			return fmt.Errorf("give rising boundaries, all durations from the first request (stages:60s,2m) or all times, not %q", boundaries[i])
		}
		offsets = append(offsets, offset)
	}
	names := slices.Concat([]string{"start"}, boundaries, []string{"end"})
	*by = append(*by, byStart("stage", elapsed, func(start time.Time, run *Outline) value {
		origin := epoch
		if elapsed {
			origin = run.Start
		}
		i := sort.Search(len(offsets), func(i int) bool { return offsets[i] > start.Sub(origin) })
		return value{names[i] + " to " + names[i+1], float64(i), true}
	}))
	return nil
}

// shortDuration writes a duration without its trailing zero units.
func shortDuration(d time.Duration) string {
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}
