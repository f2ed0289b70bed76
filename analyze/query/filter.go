package query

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
	text = strings.TrimSpace(text)
	if text == "" {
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
	return len(f.Grep) > 0 || slices.ContainsFunc(f.Fields(), func(field Field) bool { return field.IsContent })
}

// Fields returns those that --where looks at.
func (f *Filter) Fields() (fields []Field) {
	for _, expression := range f.Where {
		fields = append(fields, expression.fields()...)
	}
	return fields
}

// recorderID is the shape of the recorder's ids: a time of this era and five random bytes, in base 32.
var recorderID = regexp.MustCompile(`^[2-4][0-9a-hjkmnp-tv-z]{11}[02468acegjmprtwy][0-9a-hjkmnp-tv-z]{8}$`)

// Hint lets a reader pass over what cannot match. Only an exchange's own id is
// indexed, so one that might be a response's or a header's is no hint.
func (f *Filter) Hint(options input.Options) input.Options {
	if f.Invert || f.IsZero() {
		return options
	}
	options.Since = f.Since
	options.Until = f.Until
	if len(f.IDs) == 1 && recorderID.MatchString(f.IDs[0]) {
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

// A Candidate is an exchange whose requests are to be judged.
type Candidate struct {
	exchange *tape.Exchange
	// bodies are the searchable bytes, once --grep has needed them.
	bodies [][]byte
	// mayHideText means that some frames of a socket cannot be read. It then matches
	// any text, so that a request to erase someone's words leaves none behind.
	mayHideText bool
	// found tells, by pattern, whether they have it.
	found map[string]bool
}

// NewCandidate prepares an exchange for [Filter.MatchesExchange].
func NewCandidate(x *tape.Exchange) *Candidate { return &Candidate{exchange: x} }

// MatchesExchange applies the parts of the filter that need the exchange: time, ids and text.
func (f *Filter) MatchesExchange(c *Candidate, r *analyze.Request) bool {
	if !f.inSpan(c.exchange.Start) {
		return false
	}
	if len(f.IDs) > 0 && !slices.ContainsFunc(f.IDs, func(id string) bool { return hasID(c.exchange, r, id) }) {
		return false
	}
	for _, pattern := range f.Grep {
		if !pattern.inContent(r.Content) && !pattern.inBodies(c) {
			return false
		}
	}
	return true
}

// Chooses applies the rest of the filter, given what MatchesExchange said. It
// needs only the request, so it can wait until that has its final numbers and findings.
func (f *Filter) Chooses(r *analyze.Request, matchesExchange bool) bool {
	if f.IsZero() {
		return true
	}
	matches := matchesExchange && f.matchesFields(r)
	return matches != f.Invert
}

func (f *Filter) matchesFields(r *analyze.Request) bool {
	for _, expression := range f.Where {
		if !expression.holds(r) {
			return false
		}
	}
	return true
}

// Keeps judges an exchange as a whole: it matches if any of its requests does,
// so that an inverted filter leaves nothing of a match behind.
func (f *Filter) Keeps(x *tape.Exchange, requests []*analyze.Request) bool {
	switch {
	case x.OnlyLoss():
		return f.KeepsLoss(x)
	case len(requests) == 0:
		requests = []*analyze.Request{{Exchange: x.ID, Labels: x.Request.Labels}}
	}
	candidate := NewCandidate(x)
	matches := slices.ContainsFunc(requests, func(r *analyze.Request) bool {
		return f.MatchesExchange(candidate, r) && f.matchesFields(r)
	})
	return matches != f.Invert
}

func hasID(x *tape.Exchange, r *analyze.Request, id string) bool {
	isIDHeader := func(h tape.Header) bool {
		name := strings.ReplaceAll(h.Name, "-", "")
		return h.Value == id && (strings.HasSuffix(name, "requestid") || strings.HasSuffix(name, "correlationid"))
	}
	return r.Exchange == id || r.ResponseID != nil && *r.ResponseID == id || r.RequestID != nil && *r.RequestID == id ||
		slices.ContainsFunc(x.Request.Headers, isIDHeader) || slices.ContainsFunc(x.Response.Headers, isIDHeader)
}
