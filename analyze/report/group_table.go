package report

import (
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze/definitions"
	"github.com/tokentape/tokentape/formats/printable"
)

// outcomeMeasures count each way in which the run's requests did not succeed, and say how long those waited.
func (s *Summary) outcomeMeasures() []measure {
	measures := []measure{failures}
	if s.FailedAfter.N > 0 {
		measures = append(measures, measure{"after", func(f *definitions.Figures) string { return figure(f.FailedAfter.P50) }})
	}
	if s.Requests.Cancelled > 0 {
		measures = append(measures, cancellations)
	}
	if s.CancelledAfter.N > 0 {
		measures = append(measures, measure{"after", func(f *definitions.Figures) string { return figure(f.CancelledAfter.P50) }})
	}
	if s.Requests.Interrupted+s.Requests.Open > 0 {
		incomplete := func(f *definitions.Figures) string { return printable.Number(f.Requests.Interrupted + f.Requests.Open) }
		measures = append(measures, measure{"incomplete", incomplete})
	}
	return measures
}

func (s *Summary) groupMeasures() []measure {
	return s.withGoodput(slices.Concat(
		s.outcomeMeasures(),
		statistics("TTFT", false, s.percentiles(50, 99)),
		statistics("TPOT", false, s.percentiles(50)),
		statistics("E2E", false, s.percentiles(50)),
		rates,
		[]measure{
			duration,
			{"in", func(f *definitions.Figures) string { return figure(f.InputLength.Mean) }},
			{"out", func(f *definitions.Figures) string { return figure(f.OutputLength.Mean) }},
		},
	))
}

func (s *Summary) writeGroups(out *sheet) {
	if s.hasStages() {
		s.writeStages(out)
		return
	}
	measures := s.groupMeasures()
	byTime := slices.ContainsFunc(s.Groups, func(g Group) bool { return g.ArrivalRate != nil })
	header := []string{printable.Line(strings.Join(s.GroupBy, ", ")), "n"}
	if byTime {
		header = append(header, "arrived/s")
	}
	for _, m := range measures {
		header = append(header, m.name)
	}
	t := table{align: "l" + strings.Repeat("r", len(header)-1)}
	t.add(header...)
	for _, g := range s.Groups {
		cells := []string{groupName(g.Name), printable.Number(g.Requests.Total)}
		if byTime {
			cells = append(cells, figure(g.ArrivalRate))
		}
		for _, m := range measures {
			cells = append(cells, m.of(&g.Figures))
		}
		t.add(cells...)
	}
	out.table(t)

	notes := []string{"Latencies are in ms; in and out are mean lengths in tokens."}
	if s.FailedAfter.N+s.CancelledAfter.N > 0 {
		notes = append(notes, "Latencies are of ok requests only; after is how long the others had waited, at the median.")
	}
	if byTime {
		notes = append(notes, "arrived/s is over the window; req/s and tok/s are over the seconds until its last request ended.")
	}
	out.footnotes(notes...)
}
