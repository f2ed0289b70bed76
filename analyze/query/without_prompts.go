package query

import (
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze"
)

// WithoutPrompts returns a grouping whose names cannot quote a prompt: errors go by their cause, and URLs lose their query.
func (by GroupBy) WithoutPrompts() GroupBy {
	by = slices.Clone(by)
	for i := range by {
		switch by[i].name {
		case "error":
			by[i].of = func(r *analyze.Request, _ *RunOutline) value { return valueOf(causeOrResult(r)) }
			by[i].hidesValue = true
		case "url":
			by[i].of = func(r *analyze.Request, _ *RunOutline) value { return valueOf(urlWithoutQuery(r)) }
			by[i].hidesValue = true
		}
	}
	return by
}

func causeOrResult(r *analyze.Request) string {
	switch {
	case r.Error == nil:
		return ""
	case r.Result == analyze.Failed:
		return r.FailureCause()
	default:
		return string(r.Result)
	}
}

func urlWithoutQuery(r *analyze.Request) string {
	if r.URL == nil {
		return ""
	}
	url, _, _ := strings.Cut(*r.URL, "?")
	return url
}
