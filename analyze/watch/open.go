package watch

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/explain"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/input"
)

// An OpenRequest is one that has not ended.
type OpenRequest struct {
	*analyze.Request
	Age time.Duration
	// Silence is the time since its last output or, if it has had none, its age.
	Silence   time.Duration
	HasOutput bool
}

// An openExchange is what is known of one, as of its last decoding.
type openExchange struct {
	input.OpenExchange
	start time.Time
	// items are its generations that have not ended: one, or any number on a socket.
	items []item
	// given names those that have ended, and were passed on then.
	given []string

	decodedAt      time.Time
	recordsDecoded int
	// recordsSeen is the count at the last look, and isFlowing means that several have come since.
	recordsSeen int
	isFlowing   bool
	// isSession means that it may carry many generations.
	isSession bool
}

const (
	// flowingChunks in one look are more than keep-alives would be, so the last of them is taken for output without decoding.
	flowingChunks = 3
	// decodingBudget bounds each look. What has waited longest is decoded first.
	decodingBudget = 100 * time.Millisecond
)

func (w *Watcher) keep(g analyze.Generation) (k kept) {
	s := stream.Of(g)
	if n := len(s.Outputs); n > 0 {
		k.lastOutput = s.Origin + s.Events[s.Outputs[n-1].Event].At
	}
	if !w.options.ForSnapshots {
		return k
	}
	if r := g.Request; r.Result == analyze.Open && r.StartUnixNS != nil {
		// To explain, a request that is open has lasted until now.
		g.Request = new(*r)
		g.Request.E2E = new(time.Since(time.Unix(0, *r.StartUnixNS)).Seconds() * 1000)
	}
	k.facts = explain.Observe(g)
	return k
}

// takeGiven forgets an exchange that has ended, and returns the names of its generations that were passed on before.
func (w *Watcher) takeGiven(id string) []string {
	x := w.open[id]
	if x == nil {
		return nil
	}
	delete(w.open, id)
	return x.given
}

// Open returns the chosen requests that are open, the longest silence first. It is meant to be called a few times a
// second at most, after a poll. A socket's generations end before it does, so it calls ended for those.
func (w *Watcher) Open(ended func(*analyze.Request)) (requests []OpenRequest) {
	current := w.lookAtOpen()
	deadline := time.Now().Add(decodingBudget)
	for _, x := range current {
		if x.needsDecoding() && time.Now().Before(deadline) {
			w.decode(x, ended)
		}
		requests = append(requests, x.requests()...)
	}
	slices.SortFunc(requests, func(a, b OpenRequest) int { return cmp.Compare(b.Silence, a.Silence) })
	if w.options.Metrics != nil {
		w.options.Metrics.setOpen(requests)
	}
	return requests
}

// lookAtOpen returns the open exchanges, with the one that was decoded longest ago first.
func (w *Watcher) lookAtOpen() (current []*openExchange) {
	for _, open := range w.follower.Open() {
		x := w.open[open.ID]
		if x == nil {
			x = &openExchange{}
			w.open[open.ID] = x
		}
		x.OpenExchange = open
		if open.Records != x.recordsSeen {
			x.isFlowing = open.Records-x.recordsSeen >= flowingChunks
			x.recordsSeen = open.Records
		}
		current = append(current, x)
	}
	w.forgetVanished(current)
	slices.SortFunc(current, func(a, b *openExchange) int { return a.decodedAt.Compare(b.decodedAt) })
	return current
}

// forgetVanished drops the exchanges that will never be heard of again, as when their folder was deleted.
// One that moves to another journal is gone only for a moment.
func (w *Watcher) forgetVanished(current []*openExchange) {
	if len(w.open) < 2*len(current)+1000 {
		return
	}
	clear(w.open)
	for _, x := range current {
		w.open[x.ID] = x
	}
}

func (x *openExchange) needsDecoding() bool {
	hasOutput := len(x.items) > 0 && x.items[0].Kept.lastOutput > 0
	switch {
	case x.decodedAt.IsZero():
		return true
	case x.recordsDecoded == x.recordsSeen:
		return false
	case x.isSession:
		// Each decoding starts from the beginning, so a long session is decoded less often.
		return time.Since(x.decodedAt) >= time.Duration(x.recordsSeen)*100*time.Microsecond
	default:
		return !x.isFlowing || !hasOutput
	}
}

func (w *Watcher) decode(x *openExchange, ended func(*analyze.Request)) {
	entry, err := x.SoFar()
	x.decodedAt = time.Now()
	x.recordsDecoded = x.recordsSeen
	x.items = nil
	if err != nil {
		return // it is reported when the exchange ends
	}
	x.start = entry.Exchange.Start
	x.isSession = entry.Exchange.Response.Status == http.StatusSwitchingProtocols
	for _, item := range w.itemsOf(entry) {
		r := item.Request
		switch {
		case r == nil || r.Dialect == analyze.UnknownDialect || slices.Contains(x.given, r.Name()):
		case r.Result == analyze.Open || !x.isSession:
			r.ITL = nil
			x.items = append(x.items, item)
		default:
			x.given = append(x.given, r.Name())
			if !endOf(r).Before(w.readFrom) {
				w.add(item, ended)
			}
		}
	}
}

func (x *openExchange) requests() (requests []OpenRequest) {
	for _, item := range x.items {
		if !item.Chosen || item.Request.StartUnixNS == nil {
			continue
		}
		open := OpenRequest{Request: item.Request, Age: time.Since(time.Unix(0, *item.Request.StartUnixNS))}
		open.Silence = open.Age
		if last := item.Kept.lastOutput; last > 0 {
			if x.recordsDecoded != x.recordsSeen {
				last = max(last, x.LastChunk)
			}
			open.HasOutput = true
			open.Silence = max(time.Since(x.start.Add(last)), 0)
		}
		requests = append(requests, open)
	}
	return requests
}
