package analyze

import (
	"cmp"
	"maps"
	"math"
	"strings"

	"github.com/tokentape/tokentape/analyze/internal/stats"
	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/tape"
)

// A BenchmarkRun sets one run of a benchmark file beside what was recomputed from it.
type BenchmarkRun struct {
	File  string  `json:"file"`
	Tool  string  `json:"tool"`
	Stage *string `json:"stage"`
	// Load names the run after its settings, as "rate-4", also where it is the only one in its file.
	Load *string `json:"load"`
	// RequestRate is how many requests a second the tool was told to send.
	RequestRate *float64 `json:"request_rate"`
	Model       *string  `json:"model"`
	Tokenizer   *string  `json:"tokenizer"`
	// Warning says why the tokenizer seems to be the wrong one.
	Warning *string `json:"warning"`
	// Lacks says what the file cannot support, and why.
	Lacks *string `json:"lacks"`
	// Requests counts those that were read, and StatedRequests those that the run had.
	Requests       int64  `json:"requests"`
	StatedRequests *int64 `json:"stated_requests"`
	// SummaryOnly means that the file has no requests. More then says which file of the tool has.
	SummaryOnly bool    `json:"summary_only"`
	More        *string `json:"more"`
	// Stated has the file's own figures, under their names in a summary: "ok", "failed", "duration_s", "ttft_ms.p50".
	Stated map[string]float64 `json:"stated"`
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

// SummaryOnlyRun returns the run that an exchange stands for, if it comes from a
// benchmark file that has a summary and no requests. Otherwise it returns nil.
// File is left for the caller to fill in.
func SummaryOnlyRun(x *tape.Exchange) *BenchmarkRun {
	if !measured.IsSummaryOnly(x) {
		return nil
	}
	row, _ := measured.Parse(x.Measured) // what cannot be read of it stays unknown
	run := describeRun(&row.Run)
	run.SummaryOnly = true
	run.Warning = nonZero(doubtTokenizer(&row.Run, x.Request.IsScrubbed(), false))
	return &run
}

// AddSummaryOnlyRun lists a run under Benchmarks. What it states enters no other figure.
func (s *Summarizer) AddSummaryOnlyRun(run *BenchmarkRun) {
	if len(s.benchmarks.inOrder) < maxBenchmarkRuns {
		s.benchmarks.inOrder = append(s.benchmarks.inOrder, &runTally{summaryOnly: run})
	}
}

// AddSummaryOnlyRun is as in a [Summarizer].
func (t *Tally) AddSummaryOnlyRun(run *BenchmarkRun) { t.summarizer.AddSummaryOnlyRun(run) }

func describeRun(run *measured.Run) BenchmarkRun {
	stated := map[string]float64{}
	maps.Copy(stated, run.Summary)
	if run.DurationS != nil {
		stated["duration_s"] = *run.DurationS
	}
	return BenchmarkRun{
		Tool:           run.Tool,
		Stage:          nonZero(run.Stage),
		Load:           nonZero(cmp.Or(run.Stage, run.Load)),
		RequestRate:    run.RequestRate,
		Model:          nonZero(run.Model),
		Tokenizer:      nonZero(run.Tokenizer),
		Lacks:          nonZero(run.Lacks),
		StatedRequests: nonZero(int64(run.Requests)),
		More:           nonZero(run.More),
		Stated:         stated,
		Differences:    []Difference{},
	}
}

// maxBenchmarkRuns bounds memory. Further runs are in the figures, but are not listed.
const maxBenchmarkRuns = 1000

// benchmarkRuns follows each run apart from the others.
type benchmarkRuns struct {
	inOrder []*runTally
	byKey   map[runKey]*runTally
}

type runKey struct{ file, id, stage string }

type runTally struct {
	// summaryOnly is set, and nothing else, for a run without requests.
	summaryOnly *BenchmarkRun

	file       string
	benchmark  *Benchmark
	figures    Summarizer
	statedTPOT stats.Distribution
}

func (b *benchmarkRuns) add(r *Request) {
	if r.Benchmark == nil {
		return
	}
	key := runKey{r.File, r.Benchmark.run.ID, r.Benchmark.run.Stage}
	t := b.byKey[key]
	if t == nil {
		if len(b.inOrder) == maxBenchmarkRuns {
			return
		}
		if b.byKey == nil {
			b.byKey = map[runKey]*runTally{}
		}
		t = &runTally{file: r.File, benchmark: r.Benchmark}
		b.byKey[key] = t
		b.inOrder = append(b.inOrder, t)
	}
	plain := *r
	plain.Benchmark = nil // or the run's own summarizer would list the run again
	t.figures.Add(&plain)
	if r.Result == OK {
		t.statedTPOT.AddKnown(r.Benchmark.statedTPOT)
	}
}

// complete lists the runs in a summary. If it has no duration, and its requests
// are whole runs, it gets the sum of the durations that they state.
func (b *benchmarkRuns) complete(s *Summary) {
	var timed int64
	var seconds float64
	for _, t := range b.inOrder {
		if t.summaryOnly != nil {
			s.Benchmarks = append(s.Benchmarks, *t.summaryOnly)
			continue
		}
		own := t.figures.Summary()
		whole := own.Requests.Total == int64(t.benchmark.run.Requests)
		if duration := t.benchmark.run.DurationS; whole && duration != nil {
			timed += own.Requests.Total
			seconds += *duration
			own.assumeDuration(*duration)
		}
		run := describeRun(&t.benchmark.run)
		run.File = t.file
		run.Warning = nonZero(t.benchmark.doubt)
		run.Requests = own.Requests.Total
		run.Differences = t.differences(&own, whole)
		s.Benchmarks = append(s.Benchmarks, run)
	}
	if timed == s.Requests.Total {
		s.assumeDuration(seconds)
	}
}

func (s *Summary) assumeDuration(seconds float64) {
	if s.Duration != nil || seconds < 1e-9 {
		return
	}
	s.Duration = &seconds
	s.RequestThroughput = s.perSecond(&s.Requests.OK)
	s.OutputThroughput = s.perSecond(s.OutputTokens)
}

// differences compares a run's recomputed figures with its file's summary, if all of
// its requests are here, and otherwise only with the TPOT that it states for each.
func (t *runTally) differences(own *Summary, whole bool) []Difference {
	stated := map[string]float64{}
	for _, figure := range latencyFigures("tpot_ms", distributionOf(&t.statedTPOT)) {
		if figure.value != nil {
			stated[figure.name] = *figure.value
		}
	}
	if whole {
		maps.Copy(stated, t.benchmark.run.Summary)
	}
	differences := []Difference{}
	for _, figure := range comparableFigures(own) {
		theirs, isStated := stated[figure.name]
		if isStated && differs(figure.value, theirs) {
			metric, _, _ := strings.Cut(figure.name, ".")
			differences = append(differences, Difference{figure.name, figure.value, theirs, nonZero(t.reason(metric, own))})
		}
	}
	return differences
}

func differs(recomputed *float64, stated float64) bool {
	if recomputed == nil {
		return stated != 0
	}
	return math.Abs(*recomputed-stated) > 0.01*stated
}

// reason says why the file's figure for a metric may differ, or is "".
func (t *runTally) reason(metric string, own *Summary) string {
	restsOnCount := metric == "output_tokens" || metric == "output_throughput" || metric == "tpot_ms"
	wasRecounted := own.TokenSources[measured.FromBenchmark] < own.Requests.OK
	if restsOnCount && wasRecounted && own.Findings[cumulativeText] > 0 {
		return "each event repeated all the text so far, and " + t.benchmark.Tool + " counted the repeats"
	}
	return t.benchmark.run.Reasons[metric]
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
		{"ok", asFloat(&s.Requests.OK)},
		{"input_tokens", asFloat(s.InputTokens)},
		{"output_tokens", asFloat(s.OutputTokens)},
		{"request_throughput", s.RequestThroughput},
		{"output_throughput", s.OutputThroughput},
	}
	figures = append(figures, latencyFigures("ttft_ms", s.TTFT)...)
	figures = append(figures, latencyFigures("tpot_ms", s.TPOT)...)
	figures = append(figures, latencyFigures("itl_ms", s.ITL)...)
	return append(figures, latencyFigures("e2e_ms", s.E2E)...)
}

func latencyFigures(metric string, d Distribution) []namedFigure {
	return []namedFigure{{metric + ".p50", d.P50}, {metric + ".mean", d.Mean}, {metric + ".p99", d.P99}}
}
