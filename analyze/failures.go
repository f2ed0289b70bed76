package analyze

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// A Failure counts the requests that failed for one cause.
type Failure struct {
	// Cause is as [Request.FailureCause] gives it.
	Cause string `json:"cause"`
	Count int64  `json:"count"`
}

var grpcStatus = regexp.MustCompile(`^gRPC status \d\d?\b`)

// FailureCause says why a request failed in words of our own, since the server's may
// quote the prompt: its status, or the id of the finding that shows the failure.
// There are under a thousand causes.
func (r *Request) FailureCause() string {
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
	switch {
	case r.Benchmark != nil:
		return "error that the benchmark saw"
	case r.Status == nil:
		return "no response"
	default:
		return "other failure"
	}
}

// failureCounts are failed requests by cause.
type failureCounts map[string]int64

func (counts *failureCounts) add(r *Request) {
	if *counts == nil {
		*counts = failureCounts{}
	}
	(*counts)[r.FailureCause()]++
}

// ranked puts the commonest cause first.
func (counts failureCounts) ranked() []Failure {
	failures := []Failure{}
	for cause, count := range counts {
		failures = append(failures, Failure{cause, count})
	}
	slices.SortFunc(failures, func(a, b Failure) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Cause, b.Cause))
	})
	return failures
}
