package query

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze"
)

var grpcStatus = regexp.MustCompile(`^gRPC status \d\d?\b`)

// Cause says why a request failed in words of our own, since the server's may
// quote the prompt: its status, or the id of the finding that shows the failure.
func Cause(r *analyze.Request) string {
	if r.Status != nil && *r.Status >= http.StatusMultipleChoices {
		return strings.TrimSpace(fmt.Sprint("HTTP ", min(*r.Status, 999), " ", http.StatusText(*r.Status)))
	}
	if r.Error != nil && grpcStatus.MatchString(*r.Error) {
		return grpcStatus.FindString(*r.Error)
	}
	for _, id := range [...]string{"stream-error", "truncated-stream", "malformed-event"} {
		if slices.Contains(r.Findings, id) {
			return id
		}
	}
	if r.Status == nil {
		return "no status"
	}
	return "other failure"
}

// WithoutPrompts returns a grouping whose names cannot quote a prompt: errors go by their cause, and URLs lose their query.
func (by GroupBy) WithoutPrompts() GroupBy {
	by = slices.Clone(by)
	for i := range by {
		switch by[i].name {
		case "error":
			by[i].of = func(r *analyze.Request, _ *Outline) value { return valueOf(causeOrResult(r)) }
		case "url":
			by[i].of = func(r *analyze.Request, _ *Outline) value { return valueOf(urlWithoutQuery(r)) }
		}
	}
	return by
}

func causeOrResult(r *analyze.Request) string {
	switch {
	case r.Error == nil:
		return ""
	case r.Result == analyze.Failed:
		return Cause(r)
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
