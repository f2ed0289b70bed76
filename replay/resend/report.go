package resend

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/tape"
)

// A Report tells how sending went.
type Report struct {
	// Statuses counts the responses by HTTP status, with 0 for those that did not arrive whole.
	Statuses map[int]int
	// Broken exchanges were refused or cut by the server; Lost ones could not be recorded.
	Broken, Lost int64
	// Skipped exchanges held no whole request; Unsent ones were still to come when the run was stopped.
	Skipped, Unsent, Scrubbed int
	// Untimed means that the tape had no arrival times to keep.
	Untimed bool

	mu   sync.Mutex
	sent int
	late []time.Duration
}

// choose picks the exchanges to send, and counts those that the report mentions.
func (r *Report) choose(x *tape.Exchange) (note struct{}, wanted bool) {
	wanted = sendable(x)
	switch {
	case !wanted && !x.OnlyLoss():
		r.Skipped++
	case wanted && x.Request.IsScrubbed():
		r.Scrubbed++
	}
	return note, wanted
}

func (r *Report) add(status int, late time.Duration, scheduled bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sent++
	r.Statuses[status]++
	if scheduled {
		r.late = append(r.late, late)
	}
}

// Unreached reports whether no request got an answer from the server.
func (r *Report) Unreached() bool {
	return r.sent > 0 && r.Broken == int64(r.sent) && r.Statuses[http.StatusBadGateway] == r.sent
}

// Write renders the report as text.
func (r *Report) Write(w io.Writer) {
	var results []string
	for _, status := range slices.Sorted(maps.Keys(r.Statuses)) {
		result := fmt.Sprint("with status ", status)
		if status == 0 {
			result = "cut, stopped or timed out"
		}
		results = append(results, printable.Number(r.Statuses[status])+" "+result)
	}
	fmt.Fprintf(w, "Sent %s: %s.\n", printable.Count(r.sent, "request"), strings.Join(results, ", "))
	if n := len(r.late); n > 0 {
		slices.Sort(r.late)
		ms := func(d time.Duration) float64 { return d.Seconds() * 1000 }
		median := (r.late[(n-1)/2] + r.late[n/2]) / 2
		fmt.Fprintf(w, "They left late by a median of %.1f ms, and %.1f ms at worst.\n", ms(median), ms(r.late[n-1]))
	}
	note := func(n int, text string) {
		if n > 0 {
			fmt.Fprintf(w, text+"\n", printable.Count(n, "exchange"))
		}
	}
	if r.Untimed {
		fmt.Fprintln(w, "The tape has no arrival times, so there were no waits.")
	}
	note(r.Skipped, "Skipped %s with no whole request.")
	note(r.Unsent, "Stopped with %s unsent.")
	note(r.Scrubbed, "The prompts of %s were scrubbed, and random text has more tokens than words do.")
	note(int(r.Lost), "Could not record %s.")
	note(r.Statuses[http.StatusUnauthorized], "The server wanted credentials for %s: set TOKENTAPE_API_KEY or pass --header.")
}
