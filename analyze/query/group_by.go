package query

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/measured"
)

// A RunOutline is what must be known of a whole run before its requests can be grouped by time.
type RunOutline struct {
	// Start is that of the run's first request.
	Start time.Time
	// Models is learnt as the run goes by.
	Models Models

	// stages are those told apart by time, in order. One between listed boundaries is nil if it is empty.
	stages []*Stage
	// statedStages are those that benchmarks' files set apart, by file and run.
	statedStages map[string]*Stage
}

// GroupBy is what requests are divided by. The zero value does not divide them.
type GroupBy []dimension

type dimension struct {
	name string
	// needsOutline means that a request's value depends on the rest of its run.
	needsOutline bool
	of           func(*analyze.Request, *RunOutline) value
	// field is set if the values are those of one of the request's fields.
	field *Field
	// width is set if each value is a window of time.
	width time.Duration
	// needsStages asks for a [StageSurvey], with these boundaries.
	needsStages bool
	boundaries  []time.Duration
	// sortsByTime puts the values in the order of their first requests.
	sortsByTime bool
	// hidesValue means that the values only stand in for those of the field.
	hidesValue bool
}

// A value is a request's place along one dimension. Values sort by order and then by text.
type value struct {
	text  string
	order float64
	known bool
	// stage is set for one that was surveyed.
	stage *Stage
}

func (v value) compare(other value) int {
	return cmp.Or(cmp.Compare(v.order, other.order), cmp.Compare(v.text, other.text))
}

func knownValue(text string, order float64) value {
	return value{text: text, order: order, known: true}
}

// Add takes in the argument of a --group-by.
func (by *GroupBy) Add(text string) error {
	parts := strings.Split(text, ",")
	for i, part := range parts {
		name, argument := strings.TrimSpace(part), ""
		if at := strings.IndexAny(name, ":="); at >= 0 {
			name, argument = name[:at], name[at+1:]
		}
		isStages := name == "stages" || name == "stage"
		if isStages && name == strings.TrimSpace(part) {
			*by = append(*by, foundStages())
			continue
		}
		if isStages {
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

// ValuesOf returns a request's value along each dimension, or "" where it has none.
func (by GroupBy) ValuesOf(r *analyze.Request, run *RunOutline) (values []string) {
	for _, d := range by {
		values = append(values, d.of(r, run).text)
	}
	return values
}

// Fields returns those of the request's fields that are dimensions.
func (by GroupBy) Fields() (fields []Field) {
	for _, d := range by {
		if d.field != nil {
			fields = append(fields, *d.field)
		}
	}
	return fields
}

const modelField = "model"

// HasModel reports whether the outline's Models must be learnt.
func (by GroupBy) HasModel() bool { return slices.Contains(by.Names(), modelField) }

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
		return dimension{}, fmt.Errorf("%w; or time:1h, elapsed:30s, stages or stages:60s,120s", err)
	}
	if f.Name == modelField {
		return dimension{name: f.Name, field: &f, of: modelOf}, nil
	}
	return dimension{
		name:        f.Name,
		field:       &f,
		of:          func(r *analyze.Request, _ *RunOutline) value { return valueOf(f.Of(r)) },
		sortsByTime: f.Name == "labels."+measured.StageLabel,
	}, nil
}

func modelOf(r *analyze.Request, run *RunOutline) value {
	if run == nil {
		run = &RunOutline{}
	}
	return valueOf(run.Models.Of(r))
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
		return knownValue(text, number)
	}
	return knownValue(text, math.Inf(1))
}

func allLabels(r *analyze.Request, _ *RunOutline) value {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(r.Labels)) {
		pairs = append(pairs, name+"="+r.Labels[name])
	}
	return valueOf(pairs)
}

// byStart makes a dimension that goes by when a request started.
func byStart(name string, needsOutline bool, of func(start time.Time, run *RunOutline) value) dimension {
	return dimension{name: name, needsOutline: needsOutline, of: func(r *analyze.Request, run *RunOutline) value {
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
	d := byStart(name, true, func(start time.Time, run *RunOutline) value {
		from := start.Sub(run.Start).Truncate(width)
		return knownValue(shortDuration(from)+"-"+shortDuration(from+width), float64(from))
	})
	if name == "time" {
		d = byStart(name, false, func(start time.Time, _ *RunOutline) value {
			from := start.UTC().Truncate(width)
			return knownValue(from.Format(time.RFC3339Nano), float64(from.UnixMilli()))
		})
	}
	d.width = width
	return d, nil
}

// shortDuration writes a duration without its trailing zero units.
func shortDuration(d time.Duration) string {
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}
