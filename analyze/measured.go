package analyze

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/tokentape/tokentape/analyze/internal/check"
	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/printable"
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
func (a *Analyzer) measuredRequest(x *tape.Exchange) Request {
	r := Request{
		Exchange: x.ID, Dialect: measured.Dialect, Labels: x.Request.Labels, RequestID: nonZero(requestID(x)), Mode: "undecided",
		StartUnixNS: ifKnown(x.Start.UnixNano(), !x.Start.IsZero()), Status: nonZero(x.Response.Status), Findings: []string{},
	}
	if r.Labels == nil {
		r.Labels = map[string]string{}
	}
	row, err := measured.Parse(x.Measured)
	if result := Result(row.Result); err != nil || result != OK && result != Failed && result != Cancelled {
		row = &measured.Row{Result: string(Interrupted), Error: "its measured row is unreadable"}
	}
	r.Result, r.Error, r.Model, r.ResponseID = Result(row.Result), nonZero(row.Error), nonZero(row.Run.Model), nonZero(row.ResponseID)
	r.TTFB = ifKnown(milliseconds(x.Response.Offset.Duration), x.Response.Offset.Known)
	r.takeFigures(row)
	if a.options.Text {
		r.Content = &Content{Text: row.Text, Reasoning: row.Reasoning, ToolCalls: []ToolCall{}, Tensors: []Tensor{}}
	}

	r.Benchmark = &Benchmark{Tool: row.Run.Tool, run: row.Run, statedTPOT: row.StatedTPOTMS}
	scrubbed := x.Request.Scrubbed != nil && *x.Request.Scrubbed
	if r.Benchmark.doubt = doubtTokenizer(&row.Run, scrubbed); r.Benchmark.doubt != "" && r.Result == OK {
		if r.Findings = []string{check.TokenizerMismatch.ID}; a.options.Evidence {
			r.Evidence = []Evidence{{Check: check.TokenizerMismatch.ID, Message: r.Benchmark.doubt}}
		}
	} else if row.TokenizerTokens != nil && row.OutputTokens != nil {
		server, counted := *row.OutputTokens, *row.TokenizerTokens
		r.Recount = &Recount{row.Run.Tool + "'s tokenizer", server, counted, countsDiffer(float64(server), float64(counted), 1)}
	}
	return r
}

func (r *Request) takeFigures(row *measured.Row) {
	r.InputTokens, r.OutputTokens = believable(row.InputTokens), believable(row.OutputTokens)
	r.InputTokenSource, r.TokenSource = ifKnown(row.TokenSource, r.InputTokens != nil), ifKnown(row.TokenSource, r.OutputTokens != nil)
	if row.TokenSource == measured.FromUsage {
		r.Reported = Reported{InputTokens: r.InputTokens, OutputTokens: r.OutputTokens}
	}
	r.TTFT, r.TTFO, r.E2E, r.ITL, r.Streamed = row.TTFTMS, row.TTFOMS, row.E2EMS, row.ITLMS, row.TTFTMS != nil

	last, basis := row.LastOutputMS, "output"
	if last == nil {
		last, basis = row.E2EMS, "e2e"
	}
	if r.TTFT != nil && last != nil && *last > *r.TTFT && r.OutputTokens != nil && *r.OutputTokens > 1 {
		r.TPOT, r.TPOTBasis = new((*last-*r.TTFT)/float64(*r.OutputTokens-1)), &basis
	}
}

// doubtTokenizer returns what speaks against the tokenizer of a run, or "".
func doubtTokenizer(run *measured.Run, scrubbed bool) string {
	if run.Tokenizer != "" && run.Model != "" && !scrubbed && !namesAgree(run.Tokenizer, run.Model) {
		return fmt.Sprintf("%s ran with the tokenizer %s, which by its name is not that of the model %s", run.Tool, run.Tokenizer, run.Model)
	}
	total, stated := run.Summary["output_tokens"]
	if counted := run.RetokenizedTokens; stated && counted != nil && countsDiffer(total, float64(*counted), run.Requests) {
		return fmt.Sprintf("%s's tokenizer counts %s where its output lengths add up to %s: it is not the model's, or those are the requested lengths",
			run.Tool, printable.Count(*counted, "token"), printable.Number(int64(total)))
	}
	return ""
}

// namesAgree allows for paths, owners and suffixes such as "-Instruct" or "-FP8".
func namesAgree(tokenizer, model string) bool {
	plain := strings.NewReplacer(`\`, "/", "_", "-").Replace
	tokenizer, model = plain(strings.ToLower(tokenizer)), plain(strings.ToLower(model))
	return strings.Contains(tokenizer, path.Base(model)) || strings.Contains(model, path.Base(tokenizer))
}

// countsDiffer allows for all that can part the counts of some replies, since
// benchmarks mostly run with ignore_eos and do not say.
func countsDiffer(server, counted float64, replies int) bool {
	allowed := float64(replies*(stopTokens+reasoningMarkup)) + ignoredEOSShare*server
	return server-counted > allowed || counted-server > float64(replies)+retokenizedShare*server
}
