package definitions

import (
	"bytes"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/tape"
)

// A view is what the tools look at in a streamed reply. Times are in milliseconds.
type view struct {
	timed bool
	// choices are the events that have any, or in other dialects than OpenAI's all events.
	// words are those with text or reasoning, and outputs also those with tool calls.
	choices, words, outputs []float64
	// wordStarts are the first bytes of words.
	wordStarts []float64
	lastLine   float64

	// readCleanly means a 200 whose body a client reads to its end with no exception.
	readCleanly bool
	hasComment  bool
	// hasBareUsage means an event with an empty list of choices.
	hasBareUsage bool
	maxTokens    int64
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// viewOf returns nil for what is not a streamed generation.
func viewOf(g analyze.Generation) *view {
	r := g.Request
	switch {
	case !r.Streamed || r.Dialect == analyze.UnknownDialect:
		return nil
	case r.Benchmark != nil || r.Inference != nil:
		return viewOfFigures(r)
	}
	s := stream.Of(g)
	x := s.Exchange
	v := &view{
		timed: s.Timed, maxTokens: int64(s.Request.MaxTokens()),
		readCleanly: x.Response.Status == http.StatusOK && x.End.Outcome == tape.Complete && !s.Lossy && !s.Has(stream.Malformed),
	}
	v.addEvents(s, r.Dialect == "openai-chat" || r.Dialect == "openai-completions")
	v.addOutputs(s)
	return v
}

// viewOfFigures takes outputs to be the only events, as they are on gRPC and in a benchmark's file.
func viewOfFigures(r *analyze.Request) *view {
	if r.TTFT == nil || r.E2E == nil {
		return nil
	}
	times := []float64{*r.TTFT}
	for _, gap := range r.ITL {
		times = append(times, times[len(times)-1]+gap)
	}
	if len(r.ITL) == 0 && r.TPOT != nil {
		return nil // the time of the last output is not known
	}
	return &view{timed: true, choices: times, words: times, outputs: times, wordStarts: times, lastLine: *r.E2E}
}

func (v *view) addEvents(s *stream.Stream, isOpenAI bool) {
	for i, e := range s.Events {
		raw := bytes.TrimSpace(s.Raw(i))
		v.lastLine, v.hasComment = milliseconds(e.At), v.hasComment || bytes.HasPrefix(raw, []byte(":"))
		if e.Role != stream.Plain {
			continue
		}
		choices := gjson.GetBytes(raw[max(bytes.IndexByte(raw, '{'), 0):], "choices.#")
		if !isOpenAI || choices.Int() > 0 {
			v.choices = append(v.choices, v.lastLine)
		} else if choices.Exists() {
			v.hasBareUsage = true
		}
	}
}

func (v *view) addOutputs(s *stream.Stream) {
	lastOutput, lastWord := int32(stream.NoEvent), int32(stream.NoEvent)
	chunk, chunkStart := 0, int64(0)
	for _, o := range s.Outputs {
		e, kind := s.Events[o.Event], s.Channels[o.Channel].Type
		if o.Event != lastOutput {
			v.outputs, lastOutput = append(v.outputs, milliseconds(e.At)), o.Event
		}
		if o.Event == lastWord || kind != dialect.Text && !kind.IsReasoning() {
			continue
		}
		for chunk < int(e.Chunk) && chunkStart+int64(len(s.Chunks[chunk].Data)) <= e.Start {
			chunk, chunkStart = chunk+1, chunkStart+int64(len(s.Chunks[chunk].Data))
		}
		v.words, lastWord = append(v.words, milliseconds(e.At)), o.Event
		v.wordStarts = append(v.wordStarts, milliseconds(s.Chunks[chunk].Offset.Duration))
	}
}
