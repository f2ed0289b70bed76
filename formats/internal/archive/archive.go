// Package archive reads the result files of benchmark tools. Those that kept
// the responses become exchanges; the others become measured rows.
package archive

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/redact"
	"github.com/tokentape/tokentape/formats/tape"
)

// stageLabel names the stage of a sweep that a request belongs to.
const stageLabel = "stage"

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
		x.Request.Offset, x.End.Offset = tape.At(0), source.Milliseconds(*row.E2EMS)
	}
	row.Error = redact.Text(row.Error)
	x.Measured, _ = json.Marshal(row) // every number has passed through scaled
	return x
}

func stageLabels(stage string) map[string]string {
	if stage == "" {
		return nil
	}
	return map[string]string{stageLabel: stage}
}

// runID names a run after some text that only it has.
func runID(text ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(text, "\n")))
	return hex.EncodeToString(sum[:6])
}

// scaled returns a number times factor, or nil if it is absent, negative or absurd.
func scaled(value gjson.Result, factor float64) *float64 {
	if value.Type == gjson.String {
		value = gjson.Parse(value.Str)
	}
	if n := value.Num * factor; value.Type == gjson.Number && n >= 0 && n < 1e18 {
		return &n
	}
	return nil
}

// positive is scaled, for the tools that write 0 where they measured nothing.
func positive(value gjson.Result, factor float64) *float64 {
	if n := scaled(value, factor); n != nil && *n > 0 {
		return n
	}
	return nil
}

func count(value gjson.Result) *int64 {
	if n := scaled(value, 1); n != nil {
		return new(int64(*n))
	}
	return nil
}

// setGaps stores the gaps between chunks, which also give the time of the last.
func setGaps(row *measured.Row, gaps []gjson.Result, factor float64) error {
	if row.TTFTMS == nil {
		return nil
	}
	last := *row.TTFTMS
	row.ITLMS = make([]float64, len(gaps))
	for i, gap := range gaps {
		ms := scaled(gap, factor)
		if ms == nil {
			return fmt.Errorf("%.40s is not a gap between chunks", gap.Raw)
		}
		row.ITLMS[i], last = *ms, last+*ms
	}
	row.LastOutputMS = &last
	return nil
}

// between returns the milliseconds from one reading of a clock in seconds to another.
func between(start, end gjson.Result) *float64 {
	from, to := positive(start, 1), positive(end, 1)
	if from == nil || to == nil || *to < *from {
		return nil
	}
	return new((*to - *from) * 1e3)
}

func epochSeconds(value gjson.Result) time.Time {
	if s := positive(value, 1); s != nil && *s < math.MaxInt32*2 {
		return time.UnixMicro(int64(math.Round(*s * 1e6)))
	}
	return time.Time{}
}

// nanoseconds reads a clock that has more digits than a float does.
func nanoseconds(value gjson.Result) int64 {
	if whole, _, _ := strings.Cut(value.Raw, "."); !strings.ContainsAny(value.Raw, `"eE`) {
		value = gjson.Parse(whole)
	}
	return value.Int()
}

func epochNanoseconds(value gjson.Result) time.Time {
	if ns := nanoseconds(value); ns > 0 {
		return time.Unix(0, ns)
	}
	return time.Time{}
}

// firstOf returns the first of the paths that is not null: tools rename their fields.
func firstOf(record gjson.Result, paths ...string) gjson.Result {
	for _, path := range paths {
		if value := record.Get(path); value.Type != gjson.Null {
			return value
		}
	}
	return gjson.Result{}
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

// noteSummaryOnly tells what a run says of itself when it kept no requests.
func noteSummaryOnly(sink *source.Sink, run measured.Run, remedy string) {
	var figures []string
	if ok, stated := run.Summary["ok"]; stated {
		figures = append(figures, fmt.Sprintf("%.0f ok", ok))
	}
	for _, metric := range []string{"ttft", "tpot", "e2e"} {
		if median, stated := run.Summary[metric+"_ms.p50"]; stated {
			figures = append(figures, fmt.Sprintf("median %s %.2f ms", strings.ToUpper(metric), median))
		}
	}
	if run.Tokenizer != "" {
		figures = append(figures, "tokenizer "+run.Tokenizer)
	}
	sink.Notef("%s kept only its summary (%s), so nothing can be recomputed; %s",
		strings.TrimSpace(run.Tool+" "+run.Stage), strings.Join(figures, ", "), remedy)
}
