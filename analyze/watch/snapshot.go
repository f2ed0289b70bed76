package watch

import (
	"slices"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/explain"
	"github.com/tokentape/tokentape/analyze/internal/stats"
	"github.com/tokentape/tokentape/analyze/query"
)

const (
	// Window is the time that the figures cover.
	Window = time.Minute
	// history is the time from which explain learns what is normal, and findings are shown.
	history = 10 * time.Minute
	// mostRecent bounds the memory, to about 150 MB. On a busier server the times above get shorter.
	mostRecent = 100_000
)

// A Snapshot is all that a terminal shows at one moment.
type Snapshot struct {
	At time.Time
	// Covers is the window, or less if not that much has been seen.
	Covers  time.Duration
	All     Figures
	GroupBy []string
	// Groups has the one with the most trouble first.
	Groups []Figures
	Open   []OpenRequest
	// Findings are errors and warnings, the latest first.
	Findings []Finding
	// Episodes are those that reach into the last two minutes.
	Episodes []explain.Episode
	// Lost counts the gaps in recording within the window.
	Lost     int
	HasFiles bool
}

// Figures are of the requests that ended within the window. The latencies are of the ok ones.
type Figures struct {
	Name         string
	Requests     analyze.Counts
	OutputTokens *int64
	TTFT, TPOT   analyze.Distribution

	ttft, tpot stats.Distribution
}

// A Finding counts the recent requests that failed one check.
type Finding struct {
	analyze.Check
	Count int
	Last  *analyze.Request
	At    time.Time
}

// recent holds the items of the history, in the order in which they came.
type recent struct {
	items []recentItem
	// isFull means that items were dropped before their time.
	isFull bool
}

type recentItem struct {
	item
	ended time.Time
}

// endOf takes a request without times for one that ended just now.
func endOf(r *analyze.Request) time.Time {
	if r == nil || r.StartUnixNS == nil || r.E2E == nil {
		return time.Now()
	}
	return time.Unix(0, *r.StartUnixNS+int64(*r.E2E*1e6))
}

func (r *recent) add(item item) {
	if item.Request != nil {
		item.Request.ITL = nil
		item.Request.Content = nil
	}
	r.items = append(r.items, recentItem{item, endOf(item.Request)})
	for len(r.items) > 0 && (len(r.items) > mostRecent || time.Since(r.items[0].ended) > history) {
		r.isFull = len(r.items) > mostRecent
		r.items[0] = recentItem{}
		r.items = r.items[1:]
	}
}

// covered returns how much of the window has been seen.
func (r *recent) covered(now time.Time) time.Duration {
	earliest := now
	for _, item := range r.items {
		at := item.ended
		if !r.isFull && item.Request != nil && item.Request.StartUnixNS != nil {
			at = time.Unix(0, *item.Request.StartUnixNS)
		}
		if at.Before(earliest) {
			earliest = at
		}
		if r.isFull || now.Sub(earliest) >= Window {
			break
		}
	}
	return min(max(now.Sub(earliest), time.Second), Window)
}

// Snapshot describes the last minute. It takes the place of [Watcher.Open].
func (w *Watcher) Snapshot() *Snapshot {
	open := w.Open(func(*analyze.Request) {})
	now := time.Now()
	s := &Snapshot{At: now, Covers: w.recent.covered(now), GroupBy: w.options.GroupBy.Names(), Open: open, HasFiles: w.HasFiles()}
	groups := query.Groups[Figures]{By: w.options.GroupBy}
	for _, item := range w.recent.items {
		r := item.Request
		if !item.Chosen || now.Sub(item.ended) > s.Covers {
			continue
		}
		s.Lost += len(item.Losses)
		if r == nil || r.Dialect == analyze.UnknownDialect {
			continue
		}
		s.All.add(r)
		// Beyond the limit on groups, a request counts only among all.
		if g, err := groups.Of(r, &w.outline); err == nil {
			g.Value.add(r)
		}
	}
	s.All.finish("all")
	for _, g := range groups.Sorted() {
		g.Value.finish(g.Identity().Name)
		s.Groups = append(s.Groups, g.Value)
	}
	slices.SortStableFunc(s.Groups, func(a, b Figures) int {
		if trouble := (b.Requests.Total - b.Requests.OK) - (a.Requests.Total - a.Requests.OK); trouble != 0 {
			return int(trouble)
		}
		return int(b.Requests.Total - a.Requests.Total)
	})
	s.Findings = w.recent.findings(now)
	s.Episodes = w.currentEpisodes(now)
	return s
}

func (f *Figures) add(r *analyze.Request) {
	f.Requests.Add(r.Result)
	if r.Result != analyze.OK {
		return
	}
	f.ttft.AddKnown(r.TTFT)
	f.tpot.AddKnown(r.TPOT)
	if r.OutputTokens == nil {
		return
	}
	if f.OutputTokens == nil {
		f.OutputTokens = new(int64)
	}
	*f.OutputTokens += *r.OutputTokens
}

func (f *Figures) finish(name string) {
	f.Name = name
	f.TTFT = analyze.Distribution(f.ttft.Describe())
	f.TPOT = analyze.Distribution(f.tpot.Describe())
}

func (r *recent) findings(now time.Time) (findings []Finding) {
	byID := map[string]*Finding{}
	for _, c := range analyze.Checks() {
		byID[c.ID] = &Finding{Check: c}
	}
	for _, item := range r.items {
		if !item.Chosen || item.Request == nil || now.Sub(item.ended) > history {
			continue
		}
		for _, id := range item.Request.Findings {
			byID[id].Count++
			byID[id].Last = item.Request
			byID[id].At = item.ended
		}
	}
	for _, c := range analyze.Checks() {
		if f := byID[c.ID]; f.Count > 0 && f.Level != "note" {
			findings = append(findings, *f)
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return b.At.Compare(a.At) })
	return findings
}
