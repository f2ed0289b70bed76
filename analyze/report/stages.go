package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze/definitions"
	"github.com/tokentape/tokentape/analyze/query"
	"github.com/tokentape/tokentape/formats/printable"
)

func (s *Summary) hasStages() bool {
	return slices.ContainsFunc(s.Groups, func(g Group) bool { return g.Stage != nil })
}

func (s *Summary) stageMeasures() []measure {
	return s.withGoodput(slices.Concat(
		s.outcomeMeasures(),
		statistics("TTFT", false, s.percentiles(50, 99)),
		statistics("TPOT", false, s.percentiles(50)),
		statistics("E2E", false, s.percentiles(50)),
		[]measure{{"tok/s", func(f *definitions.Figures) string { return figure(f.OutputThroughput) }}},
	))
}

// writeStages sets each stage's load beside what the server made of it.
func (s *Summary) writeStages(out *sheet) {
	measures := s.stageMeasures()
	header := []string{"stage", "load", "at s", "seconds", "n", "offered/s", "achieved/s"}
	for _, m := range measures {
		header = append(header, m.name)
	}
	t := table{align: "ll" + strings.Repeat("r", len(header)-2) + "l"}
	t.add(header...)
	var runStart *int64
	for _, g := range s.Groups {
		stage := g.Stage
		if stage == nil {
			stage = &query.Stage{}
		}
		if runStart == nil {
			runStart = stage.StartUnixNS
		}
		cells := []string{
			groupName(g.Name), loadName(stage), secondsBetween(runStart, stage.StartUnixNS), figure(g.Duration),
			printable.Number(g.Requests.Total), figure(stage.OfferedRate), figure(stage.AchievedRate),
		}
		for _, m := range measures {
			cells = append(cells, m.of(&g.Figures))
		}
		if stage.Saturation != nil {
			cells = append(cells, "saturated")
		}
		t.add(cells...)
	}
	out.table(t)

	notes := []string{"Latencies are in ms. offered/s counts the requests that were sent, and achieved/s those that ended ok."}
	if s.FailedAfter.N+s.CancelledAfter.N > 0 {
		notes = append(notes, "Latencies are of ok requests only; after is how long the others had waited, at the median.")
	}
	out.footnotes(notes...)
	out.notes(s.Saturation())
}

func secondsBetween(from, to *int64) string {
	if from == nil || to == nil {
		return unknown
	}
	return fmt.Sprintf("%.1f", (float64(*to)-float64(*from))/1e9)
}

func loadName(stage *query.Stage) string {
	if stage.Clients != nil {
		return printable.Count(int64(*stage.Clients), "client")
	}
	return word(stage.Load)
}

// Saturation says in which stages the server is saturated. It is "" unless the groups are stages.
func (s *Summary) Saturation() string {
	if !s.hasStages() {
		return ""
	}
	var signs []string
	bySign := map[string][]string{}
	var best *Group
	for i, g := range s.Groups {
		switch {
		case g.Stage == nil || g.Saturated == nil:
		case g.Saturation != nil:
			sign := *g.Saturation
			if bySign[sign] == nil {
				signs = append(signs, sign)
			}
			bySign[sign] = append(bySign[sign], groupName(g.Name))
		case g.AchievedRate != nil && (best == nil || *g.AchievedRate > *best.AchievedRate):
			best = &s.Groups[i]
		}
	}
	var places []string
	for _, sign := range signs {
		places = append(places, stageList(bySign[sign])+" ("+sign+")")
	}
	switch {
	case places == nil && best == nil:
		return "The run cannot show whether the server is saturated: that takes more requests, or stages at several loads."
	case places == nil:
		return fmt.Sprintf("No sign of saturation up to %s.", rateReached(best))
	}
	line := "The server is saturated in " + strings.Join(places, " and ") + "."
	if best != nil {
		line += fmt.Sprintf(" Unsaturated, it reached %s.", rateReached(best))
	}
	return line
}

// rateReached names the failures too, since a server may keep up by refusing requests.
func rateReached(g *Group) string {
	text := fmt.Sprintf("%s requests/s, in stage %s", figure(g.AchievedRate), groupName(g.Name))
	if g.Requests.Failed > 0 {
		text += fmt.Sprintf(", where %s of %s failed", printable.Number(g.Requests.Failed), printable.Count(g.Requests.Total, "request"))
	}
	return text
}

func stageList(names []string) string {
	const most = 4
	switch {
	case len(names) == 1:
		return "stage " + names[0]
	case len(names) > most:
		return fmt.Sprintf("stages %s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
	default:
		return "stages " + strings.Join(names, ", ")
	}
}
