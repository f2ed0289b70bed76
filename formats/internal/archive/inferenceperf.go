package archive

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/tape"
)

const inferencePerf = "inference-perf"

// InferencePerf is inference-perf's per_request_lifecycle_metrics.json. Newer
// versions keep each body, with a time for each event that has text; older
// ones keep only those times.
var InferencePerf = source.Format{
	Recognises: func(f *source.File) bool { return f.Has("start_time", "end_time", "request", "response") },
	Read:       readInferencePerf,
}

func readInferencePerf(f *source.File, sink *source.Sink) error {
	survey := surveyInferencePerf(f)
	run := measured.Run{
		ID:       runID(f.Head),
		Tool:     inferencePerf,
		Requests: survey.requests,
		Lacks:    "no bytes, so no TTFB and few stream checks",
	}
	if survey.last > survey.first {
		run.DurationS = new(survey.last - survey.first)
	}
	f.Records(sink, func(record gjson.Result) error {
		e2e := between(record.Get("start_time"), record.Get("end_time"))
		if e2e == nil {
			return errors.New(`it needs a "start_time" and a later "end_time"`)
		}
		var x *tape.Exchange
		var err error
		if survey.lacksBodies {
			x, err = inferencePerfFigures(record, *e2e, survey.first, run)
		} else {
			x, err = inferencePerfEvents(record, *e2e, sink)
		}
		if err != nil {
			return err
		}
		x.Start = survey.date(record.Get("start_time").Float())
		if x.Start.IsZero() && !survey.lacksBodies {
			sink.Notef(`its clock has no date and no reply has a "created" time, so starts and throughput are unknown`)
		}
		x.Request.Data = []byte(record.Get("request").Str)
		x.Response.Status = inferencePerfStatus(record)
		sink.Add(x)
		return nil
	})
	return nil
}

// An inferencePerfSurvey is what must be known of the whole file before its first request is passed on.
type inferencePerfSurvey struct {
	requests int
	// first and last are the run's ends, in seconds on the tool's monotonic clock.
	first, last float64
	// epoch is the Unix time in seconds at which that clock was 0, or is 0 if that is not known.
	epoch float64
	// lacksBodies means that some requests succeeded, and none of those has a body.
	lacksBodies bool
}

var createdTime = regexp.MustCompile(`"created(?:_at)?": ?(\d{10})[,}. ]`)

// surveyInferencePerf leaves any damage for the next pass to report.
func surveyInferencePerf(f *source.File) inferencePerfSurvey {
	survey := inferencePerfSurvey{first: math.Inf(1)}
	var successes, bodies int
	_ = f.Walk(func(_ string, _ []int, record gjson.Result) bool {
		start, end := record.Get("start_time"), record.Get("end_time")
		if between(start, end) == nil {
			return true
		}
		survey.requests++
		survey.first = min(survey.first, start.Float())
		survey.last = max(survey.last, end.Float())
		if record.Get("error").Type != gjson.Null {
			return true
		}
		successes++
		if body := record.Get("response").Str; body != "" {
			bodies++
			survey.learnEpoch(body, start.Float())
		}
		return true
	}, "#")
	survey.lacksBodies = successes > 0 && bodies == 0
	return survey
}

// learnEpoch ties the tool's clock to the server's, by the first reply that says when it was created.
func (s *inferencePerfSurvey) learnEpoch(body string, start float64) {
	if s.epoch != 0 {
		return
	}
	if created := createdTime.FindStringSubmatch(body); created != nil {
		s.epoch = math.Round(gjson.Parse(created[1]).Float() - start)
	}
}

// date returns the wall time of a reading of the tool's clock, or the zero time.
func (s *inferencePerfSurvey) date(reading float64) time.Time {
	if s.epoch == 0 || reading > math.MaxInt32*2 {
		return time.Time{}
	}
	return time.Unix(int64(s.epoch), int64(math.Round(reading*1e9)))
}

// inferencePerfStatus reads an error such as "HTTP Error 500". The status of a success is not kept.
func inferencePerfStatus(record gjson.Result) int {
	return httpStatus(gjson.Parse(strings.TrimPrefix(record.Get("error.error_type").Str, "HTTP Error ")))
}

func inferencePerfError(record gjson.Result) string {
	return cmp.Or(record.Get("error.error_msg").Str, record.Get("error.error_type").Str, "an error with no message")
}

// inferencePerfReply returns the tool's notes on a reply, which versions keep in different places.
func inferencePerfReply(record gjson.Result) gjson.Result {
	return firstOf(record, "info.response_metrics", "info.response_info", "info")
}

func inferencePerfCounts(record gjson.Result) tokenCounts {
	if record.Get("error").Type != gjson.Null {
		return tokenCounts{} // it writes 0
	}
	return tokenCounts{
		input:  count(firstOf(record, "info.request_metrics.text.input_tokens", "info.input_tokens")),
		output: count(inferencePerfReply(record).Get("output_tokens")),
	}
}

func inferencePerfFigures(record gjson.Result, e2e, runStart float64, run measured.Run) (*tape.Exchange, error) {
	start := record.Get("start_time")
	counts := inferencePerfCounts(record)
	row := &measured.Row{
		Run:          run,
		Result:       measured.OK,
		ArrivalMS:    new((start.Float() - runStart) * 1e3),
		E2EMS:        &e2e,
		InputTokens:  counts.input,
		OutputTokens: counts.output,
		TokenSource:  measured.FromBenchmark,
	}
	if record.Get("error").Type != gjson.Null {
		row.Result = measured.Failed
		row.Error = inferencePerfError(record)
	}
	for _, reading := range firstOf(inferencePerfReply(record), "chunk_times", "output_token_times").Array() {
		at := between(start, reading)
		switch {
		case at == nil || row.LastOutputMS != nil && *at < *row.LastOutputMS:
			return nil, fmt.Errorf("%.40s is not the time of a next chunk", reading.Raw)
		case row.TTFTMS == nil:
			row.TTFTMS = at
		default:
			row.ITLMS = append(row.ITLMS, *at-*row.LastOutputMS)
		}
		row.LastOutputMS = at
	}
	return newExchange(row, time.Time{}), nil
}

func inferencePerfEvents(record gjson.Result, e2e float64, sink *source.Sink) (*tape.Exchange, error) {
	x := &tape.Exchange{
		Request: tape.Request{Offset: tape.At(0), Source: inferencePerf, Fidelity: tape.Rebuilt, Method: http.MethodPost},
		End:     tape.End{Offset: source.Milliseconds(e2e), Outcome: tape.Complete},
	}
	body := record.Get("response").Str
	if record.Get("error").Type != gjson.Null {
		x.End.Error = inferencePerfError(record)
		if inferencePerfStatus(record) == 0 {
			x.End.Outcome = outcomeOf(record.Get("error.error_type").Str, body != "")
		}
	}
	if body == "" {
		return x, nil
	}
	chunks, err := timeEvents(record, x.End.Offset)
	switch {
	case errors.Is(err, errUntimedOutput):
		sink.Notef("%v, so replies that have those have no TTFT, TPOT or ITL", err)
	case err != nil:
		return nil, err
	}
	x.Chunks = chunks
	if chunks == nil {
		x.Chunks = []tape.Chunk{{Data: []byte(body)}}
	}
	attachCounts(x, inferencePerf, inferencePerfCounts(record))
	return x, nil
}

var (
	errUntimedOutput = errors.New("inference-perf does not time reasoning or tool calls")
	otherOutput      = regexp.MustCompile(`"reasoning(_content)?": ?"[^"]|"tool_calls": ?\[\s*\{`)
)

// timeEvents makes a chunk of each event of a record's body. An event without
// text has no time of its own, and gets the latest that it can have had: that
// of the next event with text, or the end. It returns nil if no event has a time.
func timeEvents(record gjson.Result, end tape.Offset) ([]tape.Chunk, error) {
	reply := inferencePerfReply(record)
	timedEvents := reply.Get("response_chunks").Array()
	times := reply.Get("chunk_times").Array()
	if len(timedEvents) == 0 {
		return nil, nil
	}
	if len(times) != len(timedEvents) {
		return nil, fmt.Errorf(`it has %d "chunk_times" for %d "response_chunks"`, len(times), len(timedEvents))
	}
	start := record.Get("start_time")
	var chunks []tape.Chunk
	next := 0
	for event := range strings.SplitAfterSeq(record.Get("response").Str, "\n\n") {
		if event == "" {
			continue
		}
		chunk := tape.Chunk{Offset: end, Data: []byte(event)}
		if next < len(times) {
			at := between(start, times[next])
			if at == nil {
				return nil, fmt.Errorf("%.40s is not the time of a chunk", times[next].Raw)
			}
			chunk.Offset = source.Milliseconds(*at)
		}
		switch {
		case next < len(times) && strings.Contains(event, timedEvents[next].Str):
			next++
		case otherOutput.MatchString(event):
			return nil, errUntimedOutput
		}
		chunks = append(chunks, chunk)
	}
	if next < len(times) {
		return nil, fmt.Errorf(`chunk %d of its "response_chunks" is not in its "response"`, next+1)
	}
	return chunks, nil
}
