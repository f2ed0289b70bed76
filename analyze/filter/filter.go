// Package filter chooses requests by time, id, text and fields. It is shared
// between tokentape's folders and is not API.
package filter

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/tape"
)

// A Filter chooses the requests that pass all its parts. The zero value chooses every one.
type Filter struct {
	// Since and Until bound the start of the exchange; Until itself is left out.
	Since, Until time.Time
	// IDs are alternatives: the exchange's, the response's or a request-id header's.
	IDs   []string
	Grep  []Pattern
	Where []Expression
	// Invert chooses the other requests.
	Invert bool
}

// ParseID refuses an empty id, which is more likely an unset shell variable.
func ParseID(text string) (string, error) {
	if text = strings.TrimSpace(text); text == "" {
		return "", errors.New("give the id to look for")
	}
	return text, nil
}

// CheckSpan refuses a span of time that nothing can lie in.
func (f *Filter) CheckSpan() error {
	if !f.Until.IsZero() && !f.Since.Before(f.Until) {
		return errors.New("--since must be earlier than --until")
	}
	return nil
}

// IsZero reports whether nothing was asked for, besides perhaps Invert.
func (f *Filter) IsZero() bool { return f.Since.IsZero() && f.Until.IsZero() && !f.NeedsRequests() }

// NeedsRequests reports whether exchanges must be analysed to be judged.
func (f *Filter) NeedsRequests() bool { return len(f.IDs)+len(f.Grep)+len(f.Where) > 0 }

// NeedsContent reports whether requests must come with their content.
func (f *Filter) NeedsContent() bool {
	return len(f.Grep) > 0 || slices.ContainsFunc(f.Where, Expression.needsContent)
}

// recorderID is the shape of the recorder's ids: a time of this era and five random bytes, in base 32.
var recorderID = regexp.MustCompile(`^[2-4][0-9a-hjkmnp-tv-z]{11}[02468acegjmprtwy][0-9a-hjkmnp-tv-z]{8}$`)

// Hint lets a reader pass over what cannot match. Only an exchange's own id is
// indexed, so one that might be a response's or a header's is no hint.
func (f *Filter) Hint(options input.Options) input.Options {
	if f.Invert || f.IsZero() {
		return options
	}
	if options.Since, options.Until = f.Since, f.Until; len(f.IDs) == 1 && recorderID.MatchString(f.IDs[0]) {
		options.ID = f.IDs[0]
	}
	return options
}

// RulesOut reports whether the start alone shows that none of an exchange's requests is chosen.
func (f *Filter) RulesOut(x *tape.Exchange) bool { return !f.Invert && !f.inSpan(x.Start) }

func (f *Filter) inSpan(start time.Time) bool {
	if start.IsZero() {
		return f.Since.IsZero() && f.Until.IsZero()
	}
	return !start.Before(f.Since) && (f.Until.IsZero() || start.Before(f.Until))
}

// KeepsLoss reports whether a record of lost traffic belongs with what is chosen:
// it does if the traffic might have matched, unless particular requests were looked for.
func (f *Filter) KeepsLoss(x *tape.Exchange) bool {
	if f.Invert {
		return f.NeedsRequests() || !f.inSpan(x.Start)
	}
	return len(f.IDs)+len(f.Grep) == 0 && (x.Start.IsZero() || f.inSpan(x.Start))
}

// Choose returns the chosen ones of an exchange's requests, in their slice.
func (f *Filter) Choose(x *tape.Exchange, requests []analyze.Request) []analyze.Request {
	if f.IsZero() {
		return requests
	}
	matches := f.matcher(x)
	chosen := requests[:0]
	for i := range requests {
		if matches(&requests[i]) != f.Invert {
			chosen = append(chosen, requests[i])
		}
	}
	return chosen
}

// Keeps judges an exchange as a whole: it matches if any of its requests does,
// so that an inverted filter leaves nothing of a match behind.
func (f *Filter) Keeps(x *tape.Exchange, requests []analyze.Request) bool {
	switch {
	case x.OnlyLoss():
		return f.KeepsLoss(x)
	case len(requests) == 0:
		requests = []analyze.Request{{Exchange: x.ID, Labels: x.Request.Labels}}
	}
	matches := f.matcher(x)
	for i := range requests {
		if matches(&requests[i]) {
			return !f.Invert
		}
	}
	return f.Invert
}

func (f *Filter) matcher(x *tape.Exchange) func(*analyze.Request) bool {
	bodies := bodies{exchange: x}
	return func(r *analyze.Request) bool {
		return f.inSpan(x.Start) &&
			(len(f.IDs) == 0 || slices.ContainsFunc(f.IDs, func(id string) bool { return hasID(x, r, id) })) &&
			!slices.ContainsFunc(f.Where, func(e Expression) bool { return !e.holds(r) }) &&
			!slices.ContainsFunc(f.Grep, func(p Pattern) bool { return !p.inContent(r.Content) && !p.inBodies(&bodies) })
	}
}

func hasID(x *tape.Exchange, r *analyze.Request, id string) bool {
	isIDHeader := func(h tape.Header) bool {
		name := strings.ReplaceAll(h.Name, "-", "")
		return h.Value == id && (strings.HasSuffix(name, "requestid") || strings.HasSuffix(name, "correlationid"))
	}
	return r.Exchange == id || r.ResponseID != nil && *r.ResponseID == id || r.RequestID != nil && *r.RequestID == id ||
		slices.ContainsFunc(x.Request.Headers, isIDHeader) || slices.ContainsFunc(x.Response.Headers, isIDHeader)
}
