package analyze

import (
	"cmp"
	"encoding/json"

	"github.com/tokentape/tokentape/analyze/internal/check"
	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/tape"
)

// A Benchmark is the origin of a request whose bytes were not kept.
type Benchmark struct {
	// Tool is the program that measured it.
	Tool string

	run        measured.Run
	statedTPOT *float64
	// doubt says why the run's tokenizer seems to be the wrong one, if it does.
	doubt string
}

// A BenchmarkStage is what a benchmark's file says of the run that a request is from.
type BenchmarkStage struct {
	// ID tells the runs in one file apart. Name, such as "rate-4", may be empty.
	ID, Name string
	// InSweep means that the file sets the run apart as a stage.
	InSweep bool
	// The load that the tool was told to make. Clients is 0 if there was no limit.
	RequestRate *float64
	Clients     int
	AllAtOnce   bool
	// Requests is how many the run had, or 0, and Duration its length in seconds.
	Requests int
	Duration *float64
}

// Stage describes the request's run.
func (b *Benchmark) Stage() BenchmarkStage {
	return BenchmarkStage{
		ID:          b.run.ID + " " + b.run.Stage,
		Name:        cmp.Or(b.run.Stage, b.run.Load),
		InSweep:     b.run.Stage != "",
		RequestRate: b.run.RequestRate,
		Clients:     b.run.Clients,
		AllAtOnce:   b.run.AllAtOnce,
		Requests:    b.run.Requests,
		Duration:    b.run.DurationS,
	}
}

// storedBenchmark is a Benchmark in a table of requests.
type storedBenchmark struct {
	Run        measured.Run `json:"run"`
	StatedTPOT *float64     `json:"stated_tpot_ms,omitzero"`
	Doubt      string       `json:"warning,omitzero"`
}

// MarshalJSON keeps all that a [Summarizer] needs of b.
func (b *Benchmark) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedBenchmark{b.run, b.statedTPOT, b.doubt})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (b *Benchmark) UnmarshalJSON(data []byte) error {
	var stored storedBenchmark
	err := json.Unmarshal(data, &stored)
	*b = Benchmark{stored.Run.Tool, stored.Run, stored.StatedTPOT, stored.Doubt}
	return err
}

// measuredRequest analyses an exchange that has a benchmark's figures in place of bytes.
func (a *Analyzer) measuredRequest(x *tape.Exchange) *Request {
	row, err := measured.Parse(x.Measured)
	result := Result(row.Result)
	if err != nil || result != OK && result != Failed && result != Cancelled {
		row = &measured.Row{Result: string(Interrupted), Error: "its measured row is unreadable"}
	}
	r := describeMeasured(x, row)
	faults := faultsOf(row)
	if faults.cumulative != nil {
		r.Mode = "cumulative"
		row.Text = string(faults.cumulative.Meant)
		a.recountSnapshots(row, faults.cumulative, x.Request.IsScrubbed())
	}
	r.takeFigures(row)
	if a.options.Text {
		r.Content = &Content{Text: row.Text, Reasoning: row.Reasoning, ToolCalls: []ToolCall{}, Tensors: []Tensor{}}
	}

	r.Benchmark.doubt = doubtTokenizer(&row.Run, x.Request.IsScrubbed(), faults.cumulative != nil)
	switch {
	case r.Benchmark.doubt != "" && r.Result == OK:
		faults.evidence = append(faults.evidence, Evidence{Check: check.TokenizerMismatch.ID, Message: r.Benchmark.doubt})
	case row.TokenizerTokens != nil && row.OutputTokens != nil:
		server, counted := *row.OutputTokens, *row.TokenizerTokens
		r.Recount = &Recount{row.Run.Tool + "'s tokenizer", server, counted, countsDiffer(float64(server), float64(counted), 1)}
	}
	for _, evidence := range faults.evidence {
		r.Findings = append(r.Findings, evidence.Check)
	}
	if a.options.Evidence {
		r.Evidence = faults.evidence
	}
	return r
}

// describeMeasured fills in all but the tokens, the row's times and the findings.
func describeMeasured(x *tape.Exchange, row *measured.Row) *Request {
	r := &Request{
		Exchange:    x.ID,
		StartUnixNS: ifKnown(x.Start.UnixNano(), !x.Start.IsZero()),
		Dialect:     measured.Dialect,
		Model:       nonZero(row.Run.Model),
		Labels:      x.Request.Labels,
		ResponseID:  nonZero(row.ResponseID),
		RequestID:   nonZero(requestID(x)),
		Result:      Result(row.Result),
		Status:      nonZero(x.Response.Status),
		Error:       nonZero(row.Error),
		Mode:        "undecided",
		TTFB:        ifKnown(milliseconds(x.Response.Offset.Duration), x.Response.Offset.Known),
		Benchmark:   &Benchmark{Tool: row.Run.Tool, run: row.Run, statedTPOT: row.StatedTPOTMS},
		Findings:    []string{},
	}
	if r.Labels == nil {
		r.Labels = map[string]string{}
	}
	return r
}

func (r *Request) takeFigures(row *measured.Row) {
	r.InputTokens = believable(row.InputTokens)
	r.OutputTokens = believable(row.OutputTokens)
	r.InputTokenSource = ifKnown(row.TokenSource, r.InputTokens != nil)
	r.TokenSource = ifKnown(row.TokenSource, r.OutputTokens != nil)
	if row.TokenSource == measured.FromUsage {
		r.Reported = Reported{InputTokens: r.InputTokens, OutputTokens: r.OutputTokens}
	}
	r.Streamed = row.TTFTMS != nil
	r.TTFT = row.TTFTMS
	r.TTFO = row.TTFOMS
	r.ITL = row.ITLMS
	r.E2E = row.E2EMS

	last := row.LastOutputMS
	basis := "output"
	if last == nil {
		last = row.E2EMS
		basis = "e2e"
	}
	if r.TTFT != nil && last != nil && *last > *r.TTFT && r.OutputTokens != nil && *r.OutputTokens > 1 {
		r.TPOT = new((*last - *r.TTFT) / float64(*r.OutputTokens-1))
		r.TPOTBasis = &basis
	}
}
