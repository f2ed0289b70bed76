package query

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// This file writes filters out again, for commands that are suggested and for links.

// Flags returns the filter as the words of a command. Without withText, what it looks for in prompts and replies is left out.
func (f *Filter) Flags(withText bool) (words []string) {
	const leftOut = "…"
	add := func(flag, value string, mayBePrivate bool) {
		if mayBePrivate && !withText {
			value = leftOut
		}
		words = append(words, flag, value)
	}
	if !f.Since.IsZero() {
		add("--since", f.Since.UTC().Format(time.RFC3339Nano), false)
	}
	if !f.Until.IsZero() {
		add("--until", f.Until.UTC().Format(time.RFC3339Nano), false)
	}
	for _, id := range f.IDs {
		add("--id", id, false)
	}
	for _, pattern := range f.Grep {
		add("--grep", string(pattern.text), true)
	}
	for _, expression := range f.Where {
		mayQuote := func(field Field) bool { return field.IsContent || field.Name == "error" || field.Name == "url" }
		add("--where", expression.String(), slices.ContainsFunc(expression.fields(), mayQuote))
	}
	if f.Invert {
		words = append(words, "--invert")
	}
	return words
}

func (e Expression) String() string {
	alternatives := make([][]string, len(e))
	for i, conditions := range e {
		for _, c := range conditions {
			alternatives[i] = append(alternatives[i], c.text)
		}
	}
	return conditionText(alternatives)
}

// conditionText returns "" if any of the conditions is.
func conditionText(alternatives [][]string) string {
	var parts []string
	for _, conditions := range alternatives {
		if slices.Contains(conditions, "") {
			return ""
		}
		parts = append(parts, strings.Join(conditions, " and "))
	}
	return strings.Join(parts, " or ")
}

var plainValue = regexp.MustCompile(`^[\w./:@+-]+$`)

// equals returns the condition that a field has a value, or "" if no quotation marks can hold that.
func equals(field, value string) string {
	switch {
	case plainValue.MatchString(value) && value != "null":
		return field + "=" + value
	case !strings.Contains(value, `"`):
		return field + `="` + value + `"`
	case !strings.Contains(value, "'"):
		return field + "='" + value + "'"
	default:
		return ""
	}
}

// Condition returns a --where condition that picks the group's requests, or "" if none can be written.
func (g *Group[T]) Condition() string {
	alternatives := [][]string{nil}
	for i, d := range g.by {
		var both [][]string
		for _, before := range alternatives {
			for _, conditions := range g.alternativesOf(d, g.values[i]) {
				both = append(both, slices.Concat(before, conditions))
			}
		}
		alternatives = both
	}
	return conditionText(alternatives)
}

func (g *Group[T]) alternativesOf(d dimension, v value) [][]string {
	switch {
	case d.field == nil && d.name != "labels" && !g.starts.isEmpty():
		// These go by time. The bounds are whole milliseconds, which a page's numbers can hold.
		from := time.Unix(0, g.starts.first).Truncate(time.Millisecond)
		to := time.Unix(0, g.starts.last).Truncate(time.Millisecond).Add(time.Millisecond)
		return [][]string{{fmt.Sprint("start_unix_ns>=", from.UnixNano()), fmt.Sprint("start_unix_ns<", to.UnixNano())}}
	case d.field == nil || d.hidesValue || d.field.Kind == Texts && v.known:
		return [][]string{{""}}
	case !v.known:
		return [][]string{{d.name + "=null"}}
	case d.name == modelField && g.outline != nil:
		return g.outline.Models.alternatives(v.text)
	default:
		return [][]string{{equals(d.name, v.text)}}
	}
}

// A startSpan is the first and the last start of some requests.
type startSpan struct{ first, last int64 }

func (s startSpan) isEmpty() bool { return s == startSpan{} }

func (s *startSpan) add(start *int64) {
	switch {
	case start == nil:
	case s.isEmpty():
		*s = startSpan{*start, *start}
	default:
		*s = startSpan{min(s.first, *start), max(s.last, *start)}
	}
}
