// Package explain says why a run was slow, and who caused it. docs/explain.md
// describes the method. It is shared between tokentape's folders and is not API.
//
// [Observe] reduces each request to a few facts, and a [Timeline] collects them.
// The timeline learns what is normal for each server, and how late each request
// was. Each cause, in a file of its own, then claims the delays that it can
// prove, and claims that lie close together become an episode.
package explain

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/tokentape/tokentape/analyze/run"
)

// An Explanation is what a timeline shows.
type Explanation struct {
	Version int `json:"version"`
	// Requests counts the chosen requests, Judged those of them that had a normal
	// to be held against, and Unserved those that failed or were given up.
	Requests int `json:"requests"`
	Judged   int `json:"judged"`
	Unserved int `json:"failed_or_cancelled"`
	// Episodes are in order of the waiting that they added.
	Episodes []Episode `json:"episodes"`
	// Notes say what is slow without being an episode, and what the tape cannot show.
	Notes []string `json:"notes"`
	// Stories tell of the chosen requests one by one, if [Options] asked for it.
	Stories []Story `json:"stories,omitzero"`
}

// An Episode is a stretch of a run in which one cause delayed many requests.
type Episode struct {
	Cause       string `json:"cause"`
	StartUnixNS int64  `json:"start_unix_ns"`
	EndUnixNS   int64  `json:"end_unix_ns"`
	// Culprit is a --where condition that picks the requests or the server to blame.
	Culprit *string `json:"culprit"`
	Model   *string `json:"model"`
	// Affected counts the chosen requests that were delayed, and Unserved those of them that failed or were given up.
	Affected int     `json:"affected"`
	Unserved int     `json:"failed_or_cancelled"`
	Added    float64 `json:"added_s"`
	// Exchanges are the ids of the affected requests, the most delayed first.
	Exchanges []string `json:"exchanges"`
	Evidence  []string `json:"evidence"`
	Remedy    string   `json:"remedy"`
	// Commands list the requests behind the evidence.
	Commands []string `json:"commands"`
	// Drawing is nil unless [Options] asked for it.
	Drawing *Drawing `json:"-"`
}

// Options adjust an explanation.
type Options struct {
	// Suggester spells the printed commands. [Run] sets it.
	Suggester run.Suggester
	// Stories asks for the story of each chosen request.
	Stories bool
	// Drawings is how many of the first episodes get a drawing.
	Drawings int
}

// Run reads a whole source and explains it.
func Run(ctx context.Context, source run.Source, options Options) (*Explanation, error) {
	source.NeedsAll = true
	source.NeedsConversations = true
	options.Suggester = source.Suggester()
	var timeline Timeline
	for item, err := range run.Map(ctx, source, Observe) {
		if err != nil {
			return nil, err
		}
		timeline.Add(item.Item, item.Kept)
	}
	return timeline.Explain(options), nil
}

// Explain finds the episodes. It can be called once, after the last request was added.
func (t *Timeline) Explain(options Options) *Explanation {
	t.arrange()
	for _, f := range t.fleets {
		for _, c := range causes {
			c.find(f)
		}
	}
	var episodes []*episode
	for _, f := range t.fleets {
		episodes = append(episodes, f.episodes()...)
	}

	type reported struct {
		Episode
		source *episode
	}
	var ranked []reported
	for _, e := range episodes {
		if report, concerns := e.report(options.Suggester); concerns {
			ranked = append(ranked, reported{report, e})
		}
	}
	slices.SortStableFunc(ranked, func(a, b reported) int { return cmp.Compare(b.Added, a.Added) })

	chosen := those(t.requests, func(r *request) bool { return r.chosen })
	x := &Explanation{
		Version:  1,
		Requests: len(chosen),
		Judged:   countOf(chosen, func(r *request) bool { return r.server.normal.known }),
		Unserved: countOf(chosen, (*request).isUnserved),
		Episodes: make([]Episode, len(ranked)),
		Notes:    t.notes(chosen, episodes, options),
	}
	for i, r := range ranked {
		x.Episodes[i] = r.Episode
		if i < options.Drawings {
			x.Episodes[i].Drawing = r.source.draw()
		}
	}
	if options.Stories {
		x.Stories = t.stories(chosen, episodes)
	}
	return x
}

// sayBystanders tells how much of the harm of a burst fell on others than its sender.
func (e *episode) sayBystanders(all []hit) {
	if e.burstSender == nil {
		return
	}
	others := those(all, func(h hit) bool { return !h.has(*e.burstSender) })
	if len(others) == 0 {
		e.say("Only that sender's own requests were delayed.")
		return
	}
	e.say("Of other senders, %s lost %s in all.", count(len(requestsOf(others)), "request"), seconds(addedBy(others)))
}

// report words an episode for the chosen requests, and says whether any of them suffered from it or caused it.
func (e *episode) report(suggest run.Suggester) (Episode, bool) {
	t := e.fleet.timeline
	all := e.allHits()
	hits := those(all, func(h hit) bool { return h.chosen })
	if len(hits) == 0 && !slices.ContainsFunc(e.marked, func(r *request) bool { return r.chosen }) {
		return Episode{}, false
	}
	e.sayFollowers()
	e.sayBystanders(all)
	affected := requestsOf(hits)
	if len(hits) < len(all) {
		e.say("Counting those that were not asked about, it delayed %s by %s in all.", count(len(requestsOf(all)), "request"), seconds(addedBy(all)))
	}
	delays := delaysOf(hits)
	slices.SortStableFunc(affected, func(a, b *request) int { return cmp.Compare(delays[b], delays[a]) })

	whole := spanOf(all)
	report := Episode{
		Cause:       e.cause.id,
		StartUnixNS: t.unixNS(whole.from),
		EndUnixNS:   t.unixNS(whole.to),
		Culprit:     unlessEmpty(e.culprit),
		Model:       unlessEmpty(e.fleet.model),
		Affected:    len(affected),
		Unserved:    countOf(affected, (*request).isUnserved),
		Added:       toMilliseconds(addedBy(hits)),
		Exchanges:   make([]string, len(affected)),
		Evidence:    e.evidence,
		Remedy:      e.cause.remedy,
	}
	for i, r := range affected {
		report.Exchanges[i] = r.id
	}
	for _, l := range e.lookups {
		report.Commands = append(report.Commands, e.command(l, suggest))
	}
	return report, true
}

func toMilliseconds(seconds float64) float64 { return math.Round(seconds*1000) / 1000 }

func unlessEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
