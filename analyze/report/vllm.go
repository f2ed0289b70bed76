package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/definitions"
	"github.com/tokentape/tokentape/analyze/internal/stats"
	"github.com/tokentape/tokentape/formats/printable"
)

// WriteVLLM writes the summary, and then each group, in the layout of vllm bench serve.
func (s *Summary) WriteVLLM(w io.Writer) {
	out := vllmLayout{w, s.percentiles(99)}
	out.result(&s.Figures)
	for _, tool := range s.choice.Tools {
		if figures, ok := s.ByDefinitions[tool.Name]; ok {
			fmt.Fprintf(w, "\ndefinitions: %s\n", tool.Name)
			out.result(&figures)
		}
	}
	for _, g := range s.Groups {
		fmt.Fprintf(w, "\n%s\n", printable.Line(strings.Join(s.GroupBy, ", ")+": "+g.Name))
		out.result(&g.Figures)
	}
}

type vllmLayout struct {
	w           io.Writer
	percentiles []float64
}

func (l vllmLayout) result(f *definitions.Figures) {
	l.rule(" Serving Benchmark Result ", "=")
	l.whole("Successful requests", &f.Requests.OK)
	l.whole("Failed requests", new(f.Requests.Total-f.Requests.OK))
	l.number("Benchmark duration (s)", f.Duration)
	l.whole("Total input tokens", f.InputTokens)
	l.whole("Total generated tokens", f.OutputTokens)
	l.number("Request throughput (req/s)", f.RequestThroughput)
	if f.Goodput != nil {
		l.number("Request goodput (req/s)", f.Goodput.Throughput)
	}
	l.number("Input token throughput (tok/s)", f.InputThroughput)
	l.number("Output token throughput (tok/s)", f.OutputThroughput)
	l.number("Peak output token throughput (tok/s)", f.PeakOutput)
	var peak, total *float64
	if f.Concurrency.Peak != nil {
		peak = new(float64(*f.Concurrency.Peak))
	}
	if f.InputThroughput != nil && f.OutputThroughput != nil {
		total = new(*f.InputThroughput + *f.OutputThroughput)
	}
	l.number("Peak concurrent requests", peak)
	l.number("Total token throughput (tok/s)", total)
	l.metric("Time to First Token", "TTFT", f.TTFT)
	l.metric("Time per Output Token (excl. 1st token)", "TPOT", f.TPOT)
	l.metric("Inter-token Latency", "ITL", f.ITL)
	l.metric("End-to-end Latency", "E2EL", f.E2E)
	l.rule("", "=")
	writeCountDifferences(l.w, f)
}

func (l vllmLayout) metric(title, name string, d analyze.Distribution) {
	l.rule(title, "-")
	l.number("Mean "+name+" (ms)", d.Mean)
	l.number("Median "+name+" (ms)", d.P50)
	for _, p := range l.percentiles {
		l.number(strings.ToUpper(stats.PercentileName(p))+" "+name+" (ms)", percentile(d, p))
	}
}

func (l vllmLayout) rule(title, fill string) {
	room := 50 - len(title)
	fmt.Fprintln(l.w, strings.Repeat(fill, room/2)+title+strings.Repeat(fill, room-room/2))
}

func (l vllmLayout) whole(label string, n *int64)    { vllmRow(l.w, label, "%d", n) }
func (l vllmLayout) number(label string, n *float64) { vllmRow(l.w, label, "%.2f", n) }

func vllmRow[N any](w io.Writer, label, format string, value *N) {
	text := "n/a"
	if value != nil {
		text = fmt.Sprintf(format, *value)
	}
	fmt.Fprintf(w, "%-40s %-10s\n", label+":", text)
}
