package archive

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/measured"
)

// A servingRun is a run of vLLM's benchmark, or of SGLang's, which grew out of
// it: one object, with a summary and perhaps an array for each figure of a request.
type servingRun struct {
	measured.Run
	fields map[string]gjson.Result
	// endsAtLastChunk means that the tool's own E2E does.
	endsAtLastChunk bool
	// itlsHoldTTFT is a fault of some versions from 2024.
	itlsHoldTTFT bool
	// detailsFlag makes the tool save the arrays.
	detailsFlag string
}

func isServingResult(f *source.File) bool {
	return f.Has("ttfts", "output_lens") || f.Has("completed", "total_output_tokens", "duration")
}

// readServingRuns reads a file of runs. describe fills in what is particular to the tool.
func readServingRuns(f *source.File, sink *source.Sink, describe func(*servingRun)) error {
	needsStages := hasSeveralRuns(f)
	names := stageNames{}
	f.Records(sink, func(record gjson.Result) error {
		r := servingRun{Run: measured.Run{ID: runID(record.Raw), Reasons: map[string]string{}}, fields: record.Map()}
		describe(&r)
		r.readSummary()
		r.Load = r.load()
		if needsStages {
			r.Stage = names.unique(r.Load)
		}
		if !r.fields["ttfts"].IsArray() {
			return r.addSummary(sink)
		}
		rows, err := r.rows()
		for _, row := range rows {
			if !sink.Add(newExchange(row, time.Time{})) {
				break
			}
		}
		return err
	})
	return nil
}

func hasSeveralRuns(f *source.File) bool {
	runs := 0
	_ = f.Walk(func(string, []int, gjson.Result) bool { // the next pass reports any damage
		runs++
		return runs < 2
	}, "duration", "#.duration")
	return runs > 1
}

// load names a run after its tag, rate and concurrency.
func (r *servingRun) load() string {
	var words []string
	if tag := r.fields["tag"].Str + r.fields["label"].Str; tag != "" {
		words = append(words, tag)
	}
	if r.RequestRate != nil {
		words = append(words, fmt.Sprint("rate-", *r.RequestRate))
	}
	if r.Clients > 0 {
		words = append(words, fmt.Sprint("concurrency-", r.Clients))
	}
	if words == nil {
		return "rate-inf"
	}
	return strings.Join(words, "-")
}

func (r *servingRun) readSummary() {
	r.DurationS = positive(r.fields["duration"], 1)
	r.RequestRate = positive(r.fields["request_rate"], 1)
	r.Clients = int(countOrZero(r.fields["max_concurrency"]))
	r.AllAtOnce = r.RequestRate == nil && r.Clients == 0 && r.fields["request_rate"].Exists() && !r.fields["ramp_up_strategy"].Exists()
	for ours, theirs := range map[string]string{
		"ok":                 "completed",
		"input_tokens":       "total_input_tokens",
		"output_tokens":      "total_output_tokens",
		"request_throughput": "request_throughput",
		"output_throughput":  "output_throughput",
	} {
		state(&r.Run, ours, scaled(r.fields[theirs], 1))
	}
	for theirs, ours := range map[string]string{"ttft": "ttft_ms", "tpot": "tpot_ms", "itl": "itl_ms", "e2el": "e2e_ms", "e2e_latency": "e2e_ms"} {
		stateLatency(&r.Run, ours, 1, func(statistic string) gjson.Result {
			return r.fields[medianForP50(statistic)+"_"+theirs+"_ms"]
		})
	}
}

// addSummary passes on a run that has no arrays. Older versions of vLLM state
// the number of prompts and not of failures, and SGLang states neither.
func (r *servingRun) addSummary(sink *source.Sink) error {
	ok, stated := r.Summary["ok"]
	if !stated {
		return fmt.Errorf("it is not a run of %s", r.Tool)
	}
	if failed := scaled(r.fields["failed"], 1); failed != nil {
		stateCounts(&r.Run, ok, *failed)
	} else if prompts := scaled(r.fields["num_prompts"], 1); prompts != nil && *prompts >= ok {
		stateCounts(&r.Run, ok, *prompts-ok)
	}
	r.Lacks = ""
	r.Reasons = nil
	addSummaryOnly(sink, r.Run, "run with "+r.detailsFlag+", it saves each request in the same file")
	return nil
}

// columns returns the arrays by name. One that the file lacks is all nulls.
func (r *servingRun) columns() (map[string][]gjson.Result, error) {
	columns := map[string][]gjson.Result{}
	for _, name := range []string{"ttfts", "itls", "input_lens", "output_lens", "generated_texts", "errors", "start_times", "latencies"} {
		values := r.fields[name].Array()
		if len(values) == 0 {
			values = make([]gjson.Result, r.Requests)
		} else if len(values) != r.Requests {
			return nil, fmt.Errorf("%q has %d values and \"ttfts\" has %d, so they cannot be matched", name, len(values), r.Requests)
		}
		columns[name] = values
	}
	return columns, nil
}

func (r *servingRun) rows() ([]*measured.Row, error) {
	r.Requests = len(r.fields["ttfts"].Array())
	columns, err := r.columns()
	if err != nil {
		return nil, err
	}
	origin := gjson.Result{Type: gjson.Number, Num: math.MaxFloat32}
	for _, start := range columns["start_times"] {
		if start.Float() > 0 && start.Float() < origin.Float() {
			origin = start
		}
	}

	rows := make([]*measured.Row, r.Requests)
	for i := range rows {
		row, err := r.row(func(column string) gjson.Result { return columns[column][i] })
		if err != nil {
			return nil, fmt.Errorf("request %d: %w", i+1, err)
		}
		row.ArrivalMS = between(origin, columns["start_times"][i])
		rows[i] = row
	}
	if slices.ContainsFunc(rows, hasNoOutput) {
		for _, metric := range []string{"ok", "request_throughput", "input_tokens", "ttft_ms", "e2e_ms"} {
			r.Reasons[metric] = "the file may count replies without output as completed, with a TTFT of 0"
		}
	}
	r.Repeats = r.RetokenizedTokens != nil && slices.ContainsFunc(rows, func(row *measured.Row) bool { return row.Snapshots() != nil })
	for _, row := range rows {
		row.Run = r.Run
	}
	return rows, nil
}

const noOutput = "no output"

func hasNoOutput(row *measured.Row) bool {
	return row.Error == noOutput || row.Result == measured.OK && row.TTFTMS == nil
}

func (r *servingRun) row(get func(column string) gjson.Result) (*measured.Row, error) {
	row := &measured.Row{
		Result:       measured.OK,
		Error:        lastLine(get("errors").Str),
		Text:         get("generated_texts").Str,
		TTFTMS:       positive(get("ttfts"), 1e3),
		E2EMS:        positive(get("latencies"), 1e3),
		InputTokens:  count(get("input_lens")),
		OutputTokens: count(get("output_lens")),
		TokenSource:  measured.FromBenchmark,
	}
	// There is no success flag, and the error of a failure may be empty.
	if row.Error == "" && row.OutputTokens != nil && *row.OutputTokens == 0 {
		row.Error = noOutput
	}
	if row.Error != "" {
		row.Result = measured.Failed
		row.OutputTokens = nil
	}
	if !get("itls").IsArray() {
		return row, nil
	}
	gaps := get("itls").Array()
	if r.itlsHoldTTFT && len(gaps) > 0 {
		gaps = gaps[1:]
	}
	err := setGaps(row, gaps, 1e3)
	if row.E2EMS == nil && r.endsAtLastChunk && row.Result == measured.OK {
		row.E2EMS = row.LastOutputMS
	}
	return row, err
}

// lastLine shortens a Python traceback to its exception, and leaves any other message whole.
func lastLine(message string) string {
	if !strings.HasPrefix(message, "Traceback (most recent call last):") {
		return message
	}
	message = strings.TrimSpace(message)
	return message[strings.LastIndexByte(message, '\n')+1:]
}
