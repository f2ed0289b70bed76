package report

import (
	"encoding/csv"
	"io"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/stats"
	tables "github.com/tokentape/tokentape/analyze/table"
)

// WriteCSV writes a row for each group, or one for the whole run. The columns are named by their paths in JSON.
func (s *Summary) WriteCSV(w io.Writer) error {
	groups := s.Groups
	if s.GroupBy == nil {
		groups = []Group{{Figures: s.Figures}}
	}
	var header []string
	for _, name := range s.GroupBy {
		header = append(header, tables.Cell(name))
	}
	for _, c := range s.csvCells(&Group{}) {
		header = append(header, c.name)
	}
	rows := [][]string{header}
	for i := range groups {
		var row []string
		for _, name := range s.GroupBy {
			row = append(row, tables.Cell(orNil(groups[i].Key[name])))
		}
		for _, c := range s.csvCells(&groups[i]) {
			row = append(row, tables.Cell(c.value))
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(w).WriteAll(rows)
}

type csvCell struct {
	name  string
	value any
}

func orNil[T any](value *T) any {
	if value == nil {
		return nil
	}
	return *value
}

// csvCells has the same columns for every group.
func (s *Summary) csvCells(g *Group) []csvCell {
	var usd, covered, goodShare *float64
	if g.Cost != nil {
		usd, covered = &g.Cost.USD, &g.Cost.Coverage
	}
	if g.Goodput != nil {
		goodShare = g.Goodput.Share
	}
	stage := valueOrZero(g.Stage)
	cells := []csvCell{
		{"requests.total", g.Requests.Total}, {"requests.ok", g.Requests.OK}, {"requests.failed", g.Requests.Failed},
		{"requests.cancelled", g.Requests.Cancelled}, {"requests.interrupted", g.Requests.Interrupted}, {"requests.open", g.Requests.Open},
		{"duration_s", orNil(g.Duration)}, {"arrival_rate", orNil(g.ArrivalRate)},
		{"offered_rate", orNil(stage.OfferedRate)}, {"achieved_rate", orNil(stage.AchievedRate)},
		{"request_throughput", orNil(g.RequestThroughput)}, {"output_throughput", orNil(g.OutputThroughput)}, {"goodput.share", orNil(goodShare)},
		{"input_tokens", orNil(g.InputTokens)}, {"output_tokens", orNil(g.OutputTokens)}, {"token_coverage", orNil(g.TokenCoverage)},
		{"cache_hit_rate", orNil(g.CacheHitRate)}, {"cache_coverage", orNil(g.CacheCoverage)},
		{"cost.usd", orNil(usd)}, {"cost.coverage", orNil(covered)},
	}
	add := func(name string, d analyze.Distribution) {
		cells = append(cells, csvCell{name + ".n", d.N}, csvCell{name + ".mean", orNil(d.Mean)})
		for _, percent := range s.percentiles(50, 90, 95, 99) {
			cells = append(cells, csvCell{name + "." + stats.PercentileName(percent), orNil(percentile(d, percent))})
		}
		cells = append(cells, csvCell{name + ".max", orNil(d.Max)})
	}
	add("ttft_ms", g.TTFT)
	add("tpot_ms", g.TPOT)
	add("itl_ms", g.ITL)
	add("e2e_ms", g.E2E)
	add("failed_after_ms", g.FailedAfter)
	add("cancelled_after_ms", g.CancelledAfter)
	return cells
}
