package report

import (
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/definitions"
	"github.com/tokentape/tokentape/analyze/internal/stats"
	"github.com/tokentape/tokentape/formats/printable"
)

// percentiles returns those that were asked for, or else the usual ones.
func (s *Summary) percentiles(usual ...float64) []float64 {
	if s.options.Percentiles != nil {
		return s.options.Percentiles
	}
	return usual
}

func percentile(d analyze.Distribution, percent float64) *float64 {
	if value, ok := d.Percentiles[stats.PercentileName(percent)]; ok {
		return &value
	}
	return map[float64]*float64{50: d.P50, 90: d.P90, 95: d.P95, 99: d.P99}[percent]
}

type namedDistribution struct {
	name, meaning string
	analyze.Distribution
}

// distributions puts what the server claims under what was observed.
func (s *Summary) distributions() (rows []namedDistribution) {
	add := func(name, meaning string, d analyze.Distribution) {
		if d.N > 0 {
			rows = append(rows, namedDistribution{name, meaning, d})
		}
	}
	addClaim := func(name string, all analyze.Distribution, claim analyze.Claim) {
		if all.N == 0 {
			add(name+" claimed", "by the server", claim.Claimed)
			return
		}
		add("  claimed", "by the server", claim.Claimed)
		if claim.Observed.N != all.N {
			add("  observed", "the same requests", claim.Observed)
		}
	}
	var server analyze.ServerFigures
	if s.Server != nil {
		server = *s.Server
	}
	add("TTFB", "to the headers", s.TTFB)
	add("TTFT", "to the first token", s.TTFT)
	if server.Prefill.N < server.TTFT.Claimed.N || s.TTFT.N == 0 {
		addClaim("TTFT", s.TTFT, server.TTFT)
	}
	add("  prefill", "as claimed", server.Prefill)
	add("  the rest", "queue and network", server.Wait)
	add("  queue", "as claimed", server.Queue)
	add("  model load", "as claimed", server.Load)
	add("  grammar", "set-up, as claimed", server.GrammarInit)
	if s.TTFO.N > 0 && (s.TTFO.N != s.TTFT.N || *s.TTFO.Mean != *s.TTFT.Mean) && s.choice.Tools == nil {
		add("TTFO", "after reasoning", s.TTFO)
	}
	if s.Audio != nil {
		add("TTFA", "to the first audio", s.Audio.TTFA)
		add("Dry", "gaps in playback", s.Audio.Dry)
	}
	add("TPOT", "per later token", s.TPOT)
	addClaim("TPOT", s.TPOT, server.TPOT)
	add("  grammar", "as claimed", server.GrammarPerToken)
	add("ITL", "between outputs", s.ITL)
	add("E2E", "to the end", s.E2E)
	addClaim("E2E", s.E2E, server.E2E)
	return rows
}

// unfinished are the waits of the requests that the latencies leave out.
func (s *Summary) unfinished() []namedDistribution {
	rows := []namedDistribution{
		{"Failed", "wait, not in above", s.FailedAfter},
		{"Cancelled", "wait, not in above", s.CancelledAfter},
	}
	return slices.DeleteFunc(rows, func(row namedDistribution) bool { return row.N == 0 })
}

func (s *Summary) writeDistributions(out *sheet) {
	percents := s.percentiles(50, 90, 95, 99)
	t := table{align: "lrrr" + strings.Repeat("r", len(percents)) + "l"}
	addHeader := func(unit string) {
		header := []string{unit, "n", "mean"}
		for _, p := range percents {
			header = append(header, stats.PercentileName(p))
		}
		t.add(append(header, "max")...)
	}
	addRow := func(row namedDistribution, format func(*float64) string) {
		if out.markdown {
			row.name = strings.Replace(row.name, "  ", "↳ ", 1)
		}
		cells := []string{row.name, printable.Number(row.N), figure(row.Mean)}
		for _, p := range percents {
			cells = append(cells, format(percentile(row.Distribution, p)))
		}
		cells = append(cells, format(row.Max))
		if s.choice.Tools == nil {
			cells = append(cells, row.meaning)
		}
		t.add(cells...)
	}
	latencies := s.distributions()
	addHeader("ms")
	if len(latencies) == 0 && len(s.unfinished()) == 0 {
		t.rows[0][0] = ""
	}
	for _, row := range latencies {
		addRow(row, figure)
	}
	for _, row := range s.unfinished() {
		addRow(row, figure)
	}
	for _, row := range []namedDistribution{{"Prompt", "length, in tokens", s.InputLength}, {"Output", "length, in tokens", s.OutputLength}} {
		if row.N > 1 {
			addRow(row, func(n *float64) string { return strings.TrimSuffix(strings.TrimSuffix(figure(n), ".00"), ".0") })
		}
	}
	if len(t.rows) > 1 {
		out.table(t)
	}
	switch {
	case s.Requests.OK == 0:
		out.notes("No latencies: they come from ok requests, and there are none.")
	case s.TTFB.N+s.TTFT.N+s.E2E.N > 0:
	case len(latencies) > 0:
		out.notes("These are the server's claims: the input has no times of its own. Tapes from tokentape record do.")
	default:
		out.notes("No latencies: the input has no times. Tapes from tokentape record do.")
	}
}

// A measure is one number of a set of figures, for a table that has several sets.
type measure struct {
	name string
	of   func(*definitions.Figures) string
}

var (
	failures      = measure{"failed", func(f *definitions.Figures) string { return printable.Number(f.Requests.Failed) }}
	cancellations = measure{"cancelled", func(f *definitions.Figures) string { return printable.Number(f.Requests.Cancelled) }}
	duration      = measure{"seconds", func(f *definitions.Figures) string { return figure(f.Duration) }}
	rates         = []measure{
		{"req/s", func(f *definitions.Figures) string { return figure(f.RequestThroughput) }},
		{"tok/s", func(f *definitions.Figures) string { return figure(f.OutputThroughput) }},
	}
)

func (s *Summary) withGoodput(measures []measure) []measure {
	if s.Goodput == nil {
		return measures
	}
	return append(measures, measure{"good", func(f *definitions.Figures) string { return percent(f.Goodput.Share) }})
}

// statistics returns percentiles of a latency, after its mean if withMean is set.
func statistics(name string, withMean bool, percents []float64) (measures []measure) {
	of := func(f *definitions.Figures) analyze.Distribution {
		return map[string]analyze.Distribution{"TTFT": f.TTFT, "TPOT": f.TPOT, "ITL": f.ITL, "E2E": f.E2E}[name]
	}
	if withMean {
		measures = append(measures, measure{name + " mean", func(f *definitions.Figures) string { return figure(of(f).Mean) }})
	}
	for _, p := range percents {
		label := name + " " + stats.PercentileName(p)
		measures = append(measures, measure{label, func(f *definitions.Figures) string { return figure(percentile(of(f), p)) }})
	}
	return measures
}

func (s *Summary) writeDefinitions(out *sheet) {
	measures := s.withGoodput(slices.Concat([]measure{
		{"ok", func(f *definitions.Figures) string { return printable.Number(f.Requests.OK) }}, failures, cancellations, duration,
		{"output tokens", func(f *definitions.Figures) string { return count(f.OutputTokens) }},
		{"ok with a count", func(f *definitions.Figures) string { return printable.Number(f.OutputLength.N) }},
	}, rates))
	for _, name := range []string{"TTFT", "TPOT", "ITL", "E2E"} {
		measures = append(measures, statistics(name, true, s.percentiles(50, 99))...)
	}
	header := []string{"By the rules of", s.Definitions}
	columns := []definitions.Figures{s.Figures}
	rules := []string{"Latencies are in ms."}
	for _, tool := range s.choice.Tools {
		header = append(header, tool.Name)
		columns = append(columns, s.ByDefinitions[tool.Name])
		rules = append(rules, tool.Name+" "+tool.Version+": "+tool.Rules+".")
		for _, line := range countDifferences(&columns[len(columns)-1]) {
			rules = append(rules, out.indent(line))
		}
	}
	t := table{align: "l" + strings.Repeat("r", len(columns))}
	t.add(header...)
	for _, m := range measures {
		cells := []string{m.name}
		for i := range columns {
			cells = append(cells, m.of(&columns[i]))
		}
		t.add(cells...)
	}
	out.table(t)
	out.notes(rules...)
}
