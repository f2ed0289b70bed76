package archive

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/tape"
)

// GenAIPerf is the profile_export.json of genai-perf and perf_analyzer, which
// has each piece of each response with its time.
var GenAIPerf = source.Format{
	Recognises: func(f *source.File) bool {
		return f.Has("experiments.#.requests") && (f.Has("experiments.#.experiment") || f.Has("service_kind"))
	},
	Read: readGenAIPerf,
}

func readGenAIPerf(f *source.File, sink *source.Sink) error {
	// These may follow the requests, so they take a pass of their own. The next
	// pass meets any damage again.
	var endpoint string
	var stages []string
	names := stageNames{}
	_ = f.Walk(func(path string, _ []int, value gjson.Result) bool {
		if path == "endpoint" {
			endpoint = value.Str
		} else {
			mode := strings.TrimPrefix(value.Get("mode").Str, "request_")
			stages = append(stages, names.unique(mode+"-"+value.Get("value").String()))
		}
		return true
	}, "endpoint", "experiments.#.experiment")

	run := measured.Run{ID: runID(f.Head), Tool: "genai-perf", Lacks: "its responses have no text, so no token counts or stream checks"}
	return f.Walk(func(_ string, at []int, request gjson.Result) bool {
		x, err := genAIPerfExchange(request, run)
		if err != nil {
			return sink.Damage(fmt.Errorf("experiment %d, request %d: %w", at[0]+1, at[1]+1, err))
		}
		if at[0] < len(stages) {
			x.Request.Labels = stageLabels(stages[at[0]])
		}
		if endpoint != "" && x.Measured == nil {
			x.Request.Method = http.MethodPost
			x.Request.Target = "/" + strings.TrimPrefix(endpoint, "/")
		}
		return sink.Add(x)
	}, "experiments.#.requests.#")
}

func genAIPerfExchange(request gjson.Result, run measured.Run) (*tape.Exchange, error) {
	start := epochNanoseconds(request.Get("timestamp"))
	times := request.Get("response_timestamps").Array()
	outputs := request.Get("response_outputs").Array()
	if start.IsZero() || len(outputs) > 0 && len(times) != len(outputs) {
		return nil, errors.New("its timestamps do not match its responses")
	}
	offsets := make([]time.Duration, len(times))
	for i, t := range times {
		offsets[i] = epochNanoseconds(t).Sub(start)
		if offsets[i] < 0 {
			return nil, errors.New("a response is older than its request")
		}
	}
	if len(times) > 0 && firstOf(request, "response_outputs.0.response", "response_outputs.0.text_output").Type != gjson.String {
		return newExchange(timesOnly(offsets, run), start), nil
	}

	inputs := request.Get("request_inputs")
	x := &tape.Exchange{
		Start:   start,
		Request: tape.Request{Offset: tape.At(0), Source: run.Tool, Fidelity: tape.Rebuilt, Data: []byte(cmp.Or(inputs.Get("payload").Str, inputs.Raw))},
		End:     tape.End{Outcome: tape.UpstreamError, Error: "no response"},
	}
	pieces := genAIPerfPieces(outputs)
	for i, piece := range pieces {
		if piece != "" {
			x.Chunks = append(x.Chunks, tape.Chunk{Offset: tape.At(offsets[i]), Data: []byte(piece)})
		}
		x.End = tape.End{Offset: tape.At(offsets[i]), Outcome: tape.Complete}
	}
	return x, nil
}

// genAIPerfPieces returns the bytes of each response. Triton's tensors are
// written as its generate endpoint would send them.
func genAIPerfPieces(outputs []gjson.Result) []string {
	pieces := make([]string, len(outputs))
	next := ""
	for i, output := range slices.Backward(outputs) {
		piece := output.Get("response").Str
		if text := output.Get("text_output"); text.Type == gjson.String {
			piece = `data: {"text_output":` + text.Raw + "}\n\n"
		}
		// Some versions trim the blank line from each event.
		_, last, isEvent := strings.Cut(piece[strings.LastIndex(piece, "\n")+1:], "data:")
		if isEvent && (next == "" || strings.HasPrefix(next, "data:")) && (gjson.Valid(last) || strings.TrimSpace(last) == "[DONE]") {
			piece += "\n\n"
		}
		pieces[i] = piece
		next = cmp.Or(piece, next)
	}
	return pieces
}

func timesOnly(offsets []time.Duration, run measured.Run) *measured.Row {
	ms := func(d time.Duration) float64 { return float64(d) / 1e6 }
	row := &measured.Row{Run: run, Result: measured.OK, E2EMS: new(ms(offsets[len(offsets)-1]))}
	if len(offsets) > 1 {
		row.TTFTMS = new(ms(offsets[0]))
		row.LastOutputMS = row.E2EMS
		for i, offset := range offsets[1:] {
			row.ITLMS = append(row.ITLMS, ms(offset-offsets[i]))
		}
	}
	return row
}
