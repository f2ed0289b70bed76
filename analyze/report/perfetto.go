package report

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/query"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/printable"
)

// A traceEvent is one of Chrome's trace format, which Perfetto reads. Times are in microseconds from the first request.
type traceEvent struct {
	Name     string `json:"name"`
	Phase    string `json:"ph"`
	Category string `json:"cat,omitempty"`
	At       int64  `json:"ts"`
	Length   *int64 `json:"dur,omitempty"`
	Process  int    `json:"pid"`
	Lane     int    `json:"tid"`
	Args     object `json:"args,omitempty"`
}

// A drawnRequest is kept until all have been read, since lanes are given out in order of start.
type drawnRequest struct {
	*analyze.Request
	silences []stream.Silence
}

// maxDrawn is about what Perfetto's page can open, and bounds the memory to under a gigabyte.
const maxDrawn = 500_000

// RequestsPerfetto writes a timeline with a group of lanes for each model, and a bar for each request.
func RequestsPerfetto(ctx context.Context, w io.Writer, source run.Source) error {
	byModel, err := readForDrawing(ctx, source)
	if err != nil {
		return err
	}
	t := traceWriter{w: w, origin: math.MaxInt64}
	for _, requests := range byModel {
		slices.SortStableFunc(requests, func(a, b drawnRequest) int { return cmp.Compare(*a.StartUnixNS, *b.StartUnixNS) })
		t.origin = min(t.origin, *requests[0].StartUnixNS)
	}
	fmt.Fprint(w, `{"displayTimeUnit":"ms","traceEvents":[`)
	for _, model := range slices.Sorted(maps.Keys(byModel)) {
		t.process++
		t.writeModel(cmp.Or(model, "(no model)"), byModel[model])
	}
	fmt.Fprintln(w, "\n]}")
	return t.err
}

func readForDrawing(ctx context.Context, source run.Source) (map[string][]drawnRequest, error) {
	source.NeedsModels = true
	byModel := map[string][]drawnRequest{}
	var drawn, untimed int
	keep := func(g analyze.Generation) []stream.Silence { return stream.Of(g).Silences() }
	for item, err := range run.Map(ctx, source, keep) {
		r := item.Request
		switch {
		case err != nil:
			return nil, err
		case r == nil || r.Dialect == analyze.UnknownDialect:
		case !hasPlaceInTime(r):
			untimed++
		case drawn == maxDrawn:
			return nil, fmt.Errorf("a timeline holds up to %s requests; take fewer with --since and --until", printable.Number(maxDrawn))
		default:
			drawn++
			r.ITL = nil
			model := item.Outline.Models.Of(r)
			byModel[model] = append(byModel[model], drawnRequest{r, item.Kept})
		}
	}
	noteUntimed(source, untimed)
	return byModel, nil
}

type traceWriter struct {
	w io.Writer
	// origin is the first start, in Unix nanoseconds. Times of that size would lose their last digits in a browser.
	origin  int64
	process int
	events  int
	err     error
}

func (t *traceWriter) write(event traceEvent) {
	event.Process = t.process
	var line bytes.Buffer
	if t.events > 0 {
		line.WriteString(",")
	}
	line.WriteString("\n")
	t.events++
	t.err = cmp.Or(t.err, newEncoder(&line).Encode(event))
	_, _ = t.w.Write(bytes.TrimSuffix(line.Bytes(), []byte("\n"))) // the buffer keeps its error
}

// at rounds a moment of a request. Rounding moments, and not lengths, keeps a phase inside its request.
func (t *traceWriter) at(r drawnRequest, ms float64) int64 {
	return int64(math.Round(float64(*r.StartUnixNS-t.origin)/1e3 + ms*1e3))
}

// writeModel gives each request the lowest lane that is free, since the bars of one lane must not overlap.
func (t *traceWriter) writeModel(model string, requests []drawnRequest) {
	t.write(traceEvent{Name: "process_name", Phase: "M", Args: object{"name": model}})
	var busyUntil, starts, ends []int64
	for _, r := range requests {
		start := t.at(r, 0)
		end := max(t.at(r, *r.E2E), start)
		lane := slices.IndexFunc(busyUntil, func(until int64) bool { return until < start })
		if lane < 0 {
			lane = len(busyUntil)
			busyUntil = append(busyUntil, 0)
			t.write(traceEvent{Name: "thread_name", Phase: "M", Lane: lane + 1, Args: object{"name": "lane"}})
		}
		busyUntil[lane] = end
		t.writeRequest(r, lane+1, end)
		starts = append(starts, start)
		ends = append(ends, end)
	}
	t.writeInFlight(starts, ends)
}

func (t *traceWriter) writeRequest(r drawnRequest, lane int, end int64) {
	bar := func(name string, fromMS, toMS float64, args object) {
		from := min(t.at(r, fromMS), end)
		length := max(min(t.at(r, toMS), end)-from, 0)
		if length > 0 || args != nil {
			t.write(traceEvent{Name: name, Phase: "X", Category: string(r.Result), At: from, Length: &length, Lane: lane, Args: args})
		}
	}
	name := r.Name()
	if r.Result != analyze.OK {
		name = endingOf(r.Request) + ": " + name
	}
	bar(name, 0, *r.E2E, traceArgs(r.Request))
	if r.TTFT == nil {
		bar("waiting", 0, *r.E2E, nil)
		return
	}
	bar("waiting", 0, *r.TTFT, nil)
	bar("producing", *r.TTFT, *r.E2E, nil)
	inMS := func(d time.Duration) float64 { return max(d.Seconds()*1000, *r.TTFT) }
	for _, silence := range r.silences {
		bar("stalled", inMS(silence.From), inMS(silence.To), nil)
	}
}

var traceFields = fieldsNamed("exchange", "file", "start_unix_ns", "result", "status", "finish_reason", "input_tokens", "cached_tokens",
	"output_tokens", "ttft_ms", "tpot_ms", "e2e_ms", "labels", "findings", "text")

// fieldsNamed panics on a wrong name, so any test of the package finds it.
func fieldsNamed(names ...string) (fields []query.Field) {
	for _, name := range names {
		field, err := query.ColumnNamed(name)
		if err != nil {
			panic(err)
		}
		fields = append(fields, field)
	}
	return fields
}

func traceArgs(r *analyze.Request) object {
	args := object{}
	for _, field := range traceFields {
		if value := field.Of(r); value != nil {
			args[field.Name] = value
		}
	}
	return args
}

// writeInFlight draws a counter. The starts are in order.
func (t *traceWriter) writeInFlight(starts, ends []int64) {
	slices.Sort(ends)
	for inFlight := 0; len(ends) > 0; {
		var at int64
		if len(starts) > 0 && starts[0] <= ends[0] {
			at, starts = starts[0], starts[1:]
			inFlight++
		} else {
			at, ends = ends[0], ends[1:]
			inFlight--
		}
		t.write(traceEvent{Name: "in flight", Phase: "C", At: at, Args: object{"requests": inFlight}})
	}
}
