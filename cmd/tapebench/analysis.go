package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/tokentape/tokentape/analyze"
)

func (b *bench) analyzeCommand(g generated, env ...string) program {
	return program{[]string{b.tokentape, "analyze", g.path, "--format", "json"}, env}
}

func (b *bench) analysis() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	duckdb := installed("duckdb")
	var rows []string
	for _, w := range workloads {
		g, err := b.chatTape(w, 2e6)
		if err != nil {
			return err
		}
		programs := []program{b.analyzeCommand(g), command(self, "-scan", g.path)}
		if duckdb != "" {
			programs = append(programs, command(duckdb, "-json", "-c", w.query(g.path)))
		}
		results, err := inTurn(b.runs, programs...)
		if err != nil {
			return err
		}
		summary, err := checkSummary(results[0].output, g)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		perChunk := func(m measurement) int64 { return m.cpu.Nanoseconds() / int64(g.chunks) }
		row := fmt.Sprintf("| %s | %d | %d |", w.name, perChunk(results[1]), perChunk(results[0]))
		if duckdb != "" {
			if err := checkAgreement(summary, results[2].output); err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
			share := ratio(results[0].cpu, results[2].cpu)
			row += fmt.Sprintf(" %d | %.2f | %s |", perChunk(results[2]), share, b.atMost(share, w.target))
		}
		rows = append(rows, row)
	}
	startTable("analyze, CPU time in ns a chunk", "workload", "page scan", "tokentape", "DuckDB", "ratio", "target")
	fmt.Println(strings.Join(rows, "\n"))
	return nil
}

// query computes only the median TTFT and TPOT. It parses each event once, and counts on one event to a chunk.
func (w workload) query(path string) string {
	return fmt.Sprintf(`SET autoinstall_known_extensions = false;
		WITH chunks AS (SELECT exchange, offset_ns, decode(data) AS body FROM '%s' WHERE kind = 'chunk'),
		events AS (
			SELECT exchange, offset_ns, json_extract_string(substr(body, strpos(body, '{')), ['%s', '%s']) AS found
			FROM chunks WHERE contains(body, '{')),
		requests AS (
			SELECT min(offset_ns) FILTER (found[1] <> '') AS first, max(offset_ns) FILTER (found[1] <> '') AS last, max(found[2]::INT) AS tokens
			FROM events GROUP BY exchange)
		SELECT median(first / 1e6) AS ttft, median((last - first) / 1e6 / (tokens - 1)) AS tpot FROM requests`,
		strings.ReplaceAll(path, "'", "''"), w.textPath, w.countPath)
}

func checkSummary(output []byte, g generated) (summary analyze.Summary, err error) {
	if err := json.Unmarshal(output, &summary); err != nil {
		return summary, err
	}
	if summary.TPOT.N != int64(g.exchanges) {
		return summary, fmt.Errorf("tokentape measured %d of %d requests", summary.TPOT.N, g.exchanges)
	}
	return summary, nil
}

func checkAgreement(summary analyze.Summary, duckdbOutput []byte) error {
	var rows []struct{ TTFT, TPOT float64 }
	if err := json.Unmarshal(duckdbOutput, &rows); err != nil || len(rows) != 1 {
		return fmt.Errorf("DuckDB printed %q", duckdbOutput)
	}
	if math.Abs(rows[0].TTFT-*summary.TTFT.P50) > 1e-6 || math.Abs(rows[0].TPOT-*summary.TPOT.P50) > 1e-6 {
		return fmt.Errorf("DuckDB's medians are %v, and tokentape's %v and %v", rows[0], *summary.TTFT.P50, *summary.TPOT.P50)
	}
	return nil
}

// scanPages decodes the pages of the columns that any analysis needs, and does nothing with them.
func scanPages(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	tape, err := parquet.OpenFile(file, info.Size())
	if err != nil {
		return err
	}
	for _, group := range tape.RowGroups() {
		for _, name := range []string{"exchange", "kind", "offset_ns", "data"} {
			column, _ := tape.Schema().Lookup(name)
			pages := group.ColumnChunks()[column.ColumnIndex].Pages()
			page, err := pages.ReadPage()
			for ; err == nil; page, err = pages.ReadPage() {
				parquet.Release(page)
			}
			_ = pages.Close()
			if !errors.Is(err, io.EOF) {
				return err
			}
		}
	}
	return nil
}
