// Package archive reads the result files of benchmark tools. Those that kept
// the responses become exchanges; the others become measured rows.
// docs/benchmark-tools.md says what each file holds.
package archive

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/redact"
	"github.com/tokentape/tokentape/formats/tape"
)

// newExchange returns an exchange with no bytes. Start may be zero.
func newExchange(row *measured.Row, start time.Time) *tape.Exchange {
	x := &tape.Exchange{
		Start:   start,
		Request: tape.Request{Source: row.Run.Tool, Fidelity: tape.TimingOnly, Labels: stageLabels(row.Run.Stage)},
		End:     tape.End{Outcome: tape.Complete},
	}
	if row.Result == measured.Cancelled {
		x.End.Outcome = tape.ClientClosed
	}
	if row.E2EMS != nil {
		x.Request.Offset = tape.At(0)
		x.End.Offset = source.Milliseconds(*row.E2EMS)
	}
	row.Error = redact.Text(row.Error)
	x.Measured = marshal(row)
	return x
}

// attachCounts keeps a tool's token counts beside the bytes of a reply, for
// servers that send no usage.
func attachCounts(x *tape.Exchange, tool string, counts tokenCounts) {
	if len(x.Chunks) == 0 || counts.output == nil {
		return
	}
	x.Measured = marshal(&measured.Row{
		Run:          measured.Run{Tool: tool},
		Result:       measured.OK,
		InputTokens:  counts.input,
		OutputTokens: counts.output,
		TokenSource:  measured.FromBenchmark,
	})
}

type tokenCounts struct{ input, output *int64 }

func marshal(row *measured.Row) []byte {
	data, _ := json.Marshal(row) // only NaN and infinities could fail, and scaled lets none through
	return data
}

// addSummaryOnly passes on a run that kept no requests. more says which file would have them.
func addSummaryOnly(sink *source.Sink, run measured.Run, more string) {
	run.More = more
	sink.Notef("only a summary from %s, with no requests to list or check; %s", run.Tool, more)
	sink.Add(newExchange(&measured.Row{Result: measured.SummaryOnly, Run: run}, time.Time{}))
}

// state adds one of the file's own figures to a run's summary, if it is there.
func state(run *measured.Run, name string, value *float64) {
	if value == nil {
		return
	}
	if run.Summary == nil {
		run.Summary = map[string]float64{}
	}
	run.Summary[name] = *value
}

// stateLatency adds the statistics of one latency, such as "ttft_ms". statistic
// finds one by its name here ("mean", "p50"), and toMS converts its unit.
func stateLatency(run *measured.Run, metric string, toMS float64, statistic func(name string) gjson.Result) {
	for _, name := range measured.Statistics {
		// Tools write 0 for a latency when no request succeeded.
		state(run, metric+"."+name, positive(statistic(name), toMS))
	}
}

// medianForP50 returns a statistic's name in the tools that call p50 the median.
func medianForP50(statistic string) string {
	if statistic == "p50" {
		return "median"
	}
	return statistic
}

// stateCounts adds the numbers of successes and failures, and so of requests.
func stateCounts(run *measured.Run, ok, failed float64) {
	state(run, "ok", &ok)
	state(run, "failed", &failed)
	run.Requests = int(ok + failed)
}

// setGaps stores the gaps between chunks, which also give the time of the last.
func setGaps(row *measured.Row, gaps []gjson.Result, toMS float64) error {
	if row.TTFTMS == nil {
		return nil
	}
	last := *row.TTFTMS
	row.ITLMS = make([]float64, len(gaps))
	for i, gap := range gaps {
		ms := scaled(gap, toMS)
		if ms == nil {
			return fmt.Errorf("%.40s is not a gap between chunks", gap.Raw)
		}
		row.ITLMS[i] = *ms
		last += *ms
	}
	row.LastOutputMS = &last
	return nil
}

func stageLabels(stage string) map[string]string {
	if stage == "" {
		return nil
	}
	return map[string]string{measured.StageLabel: stage}
}

// stageNames counts the uses of each stage's name in a file.
type stageNames map[string]int

// unique numbers a name from its second use on: "rate-2", "rate-2.2".
func (used stageNames) unique(name string) string {
	used[name]++
	if used[name] > 1 {
		return fmt.Sprintf("%s.%d", name, used[name])
	}
	return name
}

// runID names a run after some text that only it has.
func runID(text ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(text, "\n")))
	return hex.EncodeToString(sum[:6])
}
