package analyze

import (
	"math"
	"strings"

	"github.com/tokentape/tokentape/analyze/internal/stats"
)

// A BenchmarkRun sets one run of a benchmark file beside what was recomputed from it.
type BenchmarkRun struct {
	File      string  `json:"file"`
	Tool      string  `json:"tool"`
	Stage     *string `json:"stage"`
	Model     *string `json:"model"`
	Tokenizer *string `json:"tokenizer"`
	// Warning says why the tokenizer seems to be the wrong one.
	Warning *string `json:"warning"`
	// Lacks says what the file cannot support, and why.
	Lacks *string `json:"lacks"`
	// Requests counts those that were read, and StatedRequests those that the run had.
	Requests       int64  `json:"requests"`
	StatedRequests *int64 `json:"stated_requests"`
	// Differences are the file's own figures that are over 1% from the recomputed ones.
	Differences []Difference `json:"differences"`
}

// A Difference is a figure on which a benchmark file and the analysis disagree.
type Difference struct {
	// Figure is its name in a summary, as "tpot_ms.p50".
	Figure     string   `json:"figure"`
	Recomputed *float64 `json:"recomputed"`
	Stated     float64  `json:"stated"`
	Reason     *string  `json:"reason"`
}

// maxBenchmarkRuns bounds memory. Further runs are in the figures, but are not listed.
const maxBenchmarkRuns = 1000

// benchmarkRuns follows each run apart from the others.
type benchmarkRuns struct {
	inOrder []*runTally
	byKey   map[[2]string]*runTally
}

type runTally struct {
	file       string
	benchmark  *Benchmark
	figures    Summarizer
	statedTPOT stats.Distribution
}

func (b *benchmarkRuns) add(r *Request) {
	if r.Benchmark == nil {
		return
	}
	key := [2]string{r.File, r.Benchmark.run.ID + r.Benchmark.run.Stage}
	t := b.byKey[key]
	if t == nil {
		if len(b.inOrder) == maxBenchmarkRuns {
			return
		}
		if b.byKey == nil {
			b.byKey = map[[2]string]*runTally{}
		}
		t = &runTally{file: r.File, benchmark: r.Benchmark}
		b.byKey[key], b.inOrder = t, append(b.inOrder, t)
	}
	plain := *r
	plain.Benchmark = nil
	if t.figures.Add(&plain); r.Result == OK {
		t.statedTPOT.AddKnown(r.Benchmark.statedTPOT)
	}
}

// complete lists the runs in a summary. If it has no duration, and its requests
// are whole runs, it gets the sum of the durations that they state.
func (b *benchmarkRuns) complete(s *Summary) {
	var timed int64
	var seconds float64
	for _, t := range b.inOrder {
		own := t.figures.Summary()
		whole := own.Requests.Total == int64(t.benchmark.run.Requests)
		if duration := t.benchmark.run.DurationS; whole && duration != nil {
			timed, seconds = timed+own.Requests.Total, seconds+*duration
			own.assumeDuration(*duration)
		}
		s.Benchmarks = append(s.Benchmarks, t.describe(&own, whole))
	}
	if timed == s.Requests.Total {
		s.assumeDuration(seconds)
	}
}

func (s *Summary) assumeDuration(seconds float64) {
	if s.Duration != nil || seconds < 1e-9 {
		return
	}
	s.Duration, s.RequestThroughput = &seconds, new(float64(s.Requests.OK)/seconds)
	if s.OutputTokens != nil {
		s.OutputThroughput = new(float64(*s.OutputTokens) / seconds)
	}
}

func (t *runTally) describe(own *Summary, whole bool) BenchmarkRun {
	run := &t.benchmark.run
	out := BenchmarkRun{
		File: t.file, Tool: run.Tool, Stage: nonZero(run.Stage), Model: nonZero(run.Model), Tokenizer: nonZero(run.Tokenizer),
		Warning: nonZero(t.benchmark.doubt), Lacks: nonZero(run.Lacks),
		Requests: own.Requests.Total, StatedRequests: nonZero(int64(run.Requests)), Differences: []Difference{},
	}
	byRequest := comparableFigures(&Summary{TPOT: distributionOf(&t.statedTPOT)})
	for i, figure := range comparableFigures(own) {
		stated, inSummary := run.Summary[figure.name]
		if !inSummary || !whole {
			if !strings.HasPrefix(figure.name, "tpot_ms.") || byRequest[i].value == nil {
				continue
			}
			stated = *byRequest[i].value
		}
		if figure.value == nil && stated != 0 || figure.value != nil && math.Abs(*figure.value-stated) > 0.01*stated {
			metric, _, _ := strings.Cut(figure.name, ".")
			reason := run.Reasons[metric]
			out.Differences = append(out.Differences, Difference{figure.name, figure.value, stated, nonZero(reason)})
		}
	}
	return out
}

type namedFigure struct {
	name  string
	value *float64
}

// comparableFigures lists what a benchmark file may state too.
func comparableFigures(s *Summary) []namedFigure {
	asFloat := func(n *int64) *float64 {
		if n == nil {
			return nil
		}
		return new(float64(*n))
	}
	figures := []namedFigure{
		{"ok", asFloat(&s.Requests.OK)}, {"input_tokens", asFloat(s.InputTokens)}, {"output_tokens", asFloat(s.OutputTokens)},
		{"request_throughput", s.RequestThroughput}, {"output_throughput", s.OutputThroughput},
	}
	add := func(name string, d Distribution) {
		figures = append(figures, namedFigure{name + ".p50", d.P50}, namedFigure{name + ".mean", d.Mean}, namedFigure{name + ".p99", d.P99})
	}
	add("ttft_ms", s.TTFT)
	add("tpot_ms", s.TPOT)
	add("itl_ms", s.ITL)
	add("e2e_ms", s.E2E)
	return figures
}
