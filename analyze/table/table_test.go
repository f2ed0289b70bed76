package table

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/tape"
)

func written(t *testing.T, format string, add func(*Writer)) []byte {
	t.Helper()
	var out bytes.Buffer
	writer := NewWriter(&out, format, true)
	add(writer)
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func rowsOf(t *testing.T, data []byte) (rows []Row) {
	t.Helper()
	file, err := Open(bytes.NewReader(data), int64(len(data)))
	if file == nil {
		t.Fatalf("not a table: %v", err)
	}
	for row, err := range file.Rows() {
		if err != nil {
			t.Fatal(err)
		}
		rows = append(rows, *row)
	}
	return rows
}

func TestParquetKeepsValuesNullsAndLosses(t *testing.T) {
	full := analyze.Request{
		File: "a.parquet", Exchange: "e1", Dialect: "openai-chat", Result: analyze.OK, StartUnixNS: new(int64(1772323200123456789)),
		Labels: map[string]string{"tenant": "acme", "zone": ""}, TTFT: new(0.0), ITL: []float64{1.5, 0}, Findings: []string{"stall"},
		Server:  &analyze.ServerTimings{Source: "llama.cpp", Prefill: new(2.5)},
		Content: &analyze.Content{Text: "hi", ToolCalls: []analyze.ToolCall{{Name: "f", Arguments: "{}"}}, Tensors: []analyze.Tensor{}},
	}
	bare := analyze.Request{Dialect: "ollama", Result: analyze.Failed, Labels: map[string]string{}, Findings: []string{}}
	data := written(t, Parquet, func(w *Writer) {
		_ = w.Add(&full)
		w.AddLoss(tape.Loss{Exchanges: new(int64(3))})
		w.AddLoss(tape.Loss{})
		_ = w.Add(&bare)
	})
	want := []Row{{Request: full, Losses: 2, LostExchanges: 3}, {Request: bare}}
	if diff := cmp.Diff(want, rowsOf(t, data)); diff != "" {
		t.Error(diff)
	}
}

func TestLossesAloneGetARowWithNoRequest(t *testing.T) {
	rows := rowsOf(t, written(t, Parquet, func(w *Writer) { w.AddLoss(tape.Loss{}) }))
	if len(rows) != 1 || rows[0].HasRequest() || rows[0].Losses != 1 {
		t.Errorf("%+v", rows)
	}
}

func TestCSVCellsCannotRunOrSteerATerminal(t *testing.T) {
	r := analyze.Request{Dialect: "ollama", Model: new(" =1+1"), Error: new("\x1b[2J")}
	text := string(written(t, CSV, func(w *Writer) { _ = w.Add(&r) }))
	if !strings.Contains(text, "' =1+1") || strings.Contains(text, "\x1b") {
		t.Errorf("%q", text)
	}
}
