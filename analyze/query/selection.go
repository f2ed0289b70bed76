package query

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Selection picks a part of a run: a span of time, or the requests that meet a condition. The zero value picks all.
type Selection struct {
	// Name is the selection as it was written.
	Name         string
	since, until time.Time
	where        Expression
}

// ParseSelection reads FROM..TO, of which one end may be left out, or else a condition as for --where.
func ParseSelection(text string, now time.Time) (s Selection, err error) {
	s.Name = text
	if strings.ContainsAny(text, "=<>~") {
		s.where, err = ParseExpression(text)
		return s, err
	}
	from, to, isSpan := strings.Cut(text, "..")
	if !isSpan || from+to == "" {
		return s, errors.New("give a span of time, like 2h..1h or 2026-03-01T14:00..2026-03-01T15:00, or a condition, like model=small")
	}
	s.since, err = parseEnd(from, now)
	if err != nil {
		return s, err
	}
	s.until, err = parseEnd(to, now)
	if err != nil {
		return s, err
	}
	if !s.until.IsZero() && !s.since.Before(s.until) {
		return s, errors.New("the earlier time comes first, as in 2h..1h")
	}
	return s, nil
}

func parseEnd(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return time.Time{}, nil
	}
	at, err := ParseTime(text, now)
	if err != nil {
		return at, fmt.Errorf("%q: %w", text, err)
	}
	return at, nil
}

// Narrow returns a filter that chooses what both do. The filter must not be inverted.
func (s Selection) Narrow(f Filter) Filter {
	if s.where != nil {
		f.Where = append(slices.Clip(f.Where), s.where)
	}
	if s.since.After(f.Since) {
		f.Since = s.since
	}
	if !s.until.IsZero() && (f.Until.IsZero() || s.until.Before(f.Until)) {
		f.Until = s.until
	}
	return f
}
