package explain

import (
	"hash/maphash"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/tape"
)

// Facts are what [Observe] keeps of a request: times, sizes and a hash, never a
// body. They never change, so the same facts can be added to one timeline after another.
type Facts struct {
	// request has times from its own start. It is set only if timed.
	request    request
	generation bool
	timed      bool
	startNS    int64
	url        string
	askedModel string
	model      string
	labels     map[string]string
	sampleRate float64
}

// A request is one generation on the timeline. With its id and its places in
// the timeline's lists it takes about 300 bytes, and 24 more for each stall.
type request struct {
	id         string
	route      *route
	server     *server
	attributes []attribute
	stalls     []stall
	// cacheBreak is nil unless the request lost the cache of its conversation's last turn.
	cacheBreak *analyze.CacheBreak

	// Times are seconds on the run's clock. Without output, first and last equal end.
	start, first, last, end float64
	// began is when the server began to generate, which is before first if output was held back.
	began float64
	// lateWait and lateOutput are the seconds beyond normal, before and after the
	// first output, that no cause has claimed yet.
	lateWait, lateOutput float64

	bodyHash  uint64
	bodyBytes int32
	// order is the position among the run's requests by start.
	order int32
	// Token counts are unknownCount where the server gave none.
	prompt, cached, hidden int32
	// steps is the number of tokens after the first, and events the number of output events.
	steps, events int32
	// blocks is how many arrivals brought the events, and firstBlock how many events the first brought.
	blocks, firstBlock int32

	// blocked is the time that the recorder waited for the client.
	blocked float32
	// reading is the time that the server took to read a long prompt.
	reading                                float32
	statedQueue, statedLoad, statedPrefill float32

	status  int16
	outcome outcome
	retry   retryMark
	// streamed is false for a reply that came, or was to come, in one piece.
	streamed bool
	// mayPause means that silences may be the model's own: it reasons unseen, or calls tools.
	mayPause bool
	// flaggedBuffered means that the request has the buffered-stream finding.
	flaggedBuffered bool
	missedCache     bool
	chosen          bool
}

const unknownCount = -1

type outcome uint8

const (
	succeeded outcome = iota
	failed
	gaveUp
	stillOpen
	notRecorded // the recording stops before the request does
)

// A retryMark is what a request's headers say about being a retry.
type retryMark uint8

const (
	unmarked retryMark = iota
	markedFirst
	markedRetry
)

func (r *request) hasOutput() bool { return r.events > 0 }

// wait is the time to the first output, or to the end of a request that got none.
func (r *request) wait() float64 { return r.first - r.start }

// pace is the time for each token after the first.
func (r *request) pace() float64 { return (r.last - r.first) / float64(max(r.steps, 1)) }

func (r *request) isUnserved() bool { return r.outcome == failed || r.outcome == gaveUp }

// lastsAfterOutput reports whether the server had not finished when the request's last output came.
func (r *request) lastsAfterOutput() bool { return r.isUnserved() || r.outcome == stillOpen }

func (r *request) has(a attribute) bool { return slices.Contains(r.attributes, a) }

// Observe takes the facts of a generation. It is a keep function for [run.Map].
func Observe(g analyze.Generation) Facts {
	r := g.Request
	s := stream.Of(g)
	if s != nil && len(s.Outputs) == 0 && r.TTFT != nil {
		s = nil // a benchmark's figures or a table's row stand in for the events
	}
	facts := Facts{generation: r.Dialect != analyze.UnknownDialect}
	if !facts.generation || r.StartUnixNS == nil {
		return facts
	}
	if r.E2E == nil && r.TTFT == nil && r.Result != analyze.Open {
		return facts
	}
	facts.startNS = *r.StartUnixNS
	facts.url = valueOr(r.URL, "")
	facts.model = valueOr(r.Model, "")
	facts.labels = r.Labels
	facts.sampleRate = valueOr(r.SampleRate, 1)

	facts.timed = true
	kept := &facts.request
	*kept = request{
		id:              r.Name(),
		cacheBreak:      r.CacheBreak,
		end:             valueOr(r.E2E, 0) / 1000,
		prompt:          int32(valueOr(r.InputTokens, unknownCount)),
		cached:          int32(valueOr(r.CachedTokens, unknownCount)),
		steps:           unknownCount,
		status:          int16(valueOr(r.Status, 0)),
		outcome:         outcomeOf(r.Result),
		streamed:        r.Streamed,
		flaggedBuffered: slices.Contains(r.Findings, "buffered-stream"),
	}
	if r.Server != nil {
		kept.statedQueue = float32(valueOr(r.Server.Queue, 0) / 1000)
		kept.statedLoad = float32(valueOr(r.Server.Load, 0) / 1000)
		kept.statedPrefill = float32(valueOr(r.Server.Prefill, 0) / 1000)
	}
	if s != nil {
		facts.askedModel = s.Request.Model()
		kept.observeStream(r, s)
	}
	kept.observeOutput(r, s)
	return facts
}

func outcomeOf(result analyze.Result) outcome {
	switch result {
	case analyze.OK:
		return succeeded
	case analyze.Failed:
		return failed
	case analyze.Cancelled:
		return gaveUp
	case analyze.Open:
		return stillOpen
	default:
		return notRecorded
	}
}

var bodySeed = maphash.MakeSeed()

func (r *request) observeStream(row *analyze.Request, s *stream.Stream) {
	if body := ownBody(s); len(body) > 0 {
		r.bodyHash = maphash.Bytes(bodySeed, body)
		r.bodyBytes = int32(len(body))
	}
	r.retry = retryMarkOf(s.Exchange.Request.Headers)
	if blocked := s.Exchange.End.Blocked; blocked != nil {
		r.blocked = float32(blocked.Seconds())
	}
	if len(s.Outputs) == 0 {
		// With no reply to go by, the request says whether its client expected a stream.
		r.streamed = r.streamed || string(s.Request.Body.Get("stream").Bytes()) == "true"
		return
	}
	hides := s.HidesReasoning()
	if hides && r.streamed && !s.Produced(dialect.ChannelType.IsReasoning) {
		r.hidden = int32(valueOr(row.ReasoningTokens, 0))
	}
	callsTools := s.Produced(func(t dialect.ChannelType) bool { return t == dialect.Arguments })
	r.mayPause = hides || callsTools || s.Has(stream.Opaque)
}

// ownBody returns the bytes that asked for this generation and no other, if there are such.
func ownBody(s *stream.Stream) []byte {
	switch {
	case s.Turn != nil && !s.Turn.InConversation:
		return s.Turn.Asked
	case s.Inference != nil:
		return nil
	default:
		return s.Exchange.RequestBody()
	}
}

// retryMarkOf reads the attempt numbers that the OpenAI, Anthropic and AWS SDKs send.
func retryMarkOf(headers tape.Headers) retryMark {
	retries, err := strconv.Atoi(headers.Get("x-stainless-retry-count"))
	if err != nil {
		_, rest, found := strings.Cut(headers.Get("amz-sdk-request"), "attempt=")
		if !found {
			return unmarked
		}
		number, _, _ := strings.Cut(rest, ";")
		attempt, _ := strconv.Atoi(number) // an unreadable number counts as a first attempt
		retries = attempt - 1
	}
	if retries > 0 {
		return markedRetry
	}
	return markedFirst
}

// observeOutput fills in the times of the output, as yet from the request's start.
func (r *request) observeOutput(row *analyze.Request, s *stream.Stream) {
	if row.TTFT == nil {
		r.first = r.end
		r.last = r.end
		if r.outcome == succeeded {
			r.streamed = false
			r.events = 1
			r.steps = int32(valueOr(row.OutputTokens, 0)) - 1
		}
		return
	}
	var room [512]float64
	times := outputTimes(room[:0], row, s)
	r.first = times[0]
	r.last = times[len(times)-1]
	r.end = max(r.end, r.last)
	r.events = int32(len(times))
	if tpot := valueOr(row.TPOT, 0); tpot > 0 {
		if len(times) == 1 {
			// A benchmark kept the pace, and not the gaps.
			r.last = r.end
		}
		r.steps = int32((r.last-r.first)*1000/tpot + 0.5)
	}
	r.blocks, r.firstBlock = countBlocks(times)
	if r.lastsAfterOutput() {
		// A stream that broke off, or is still open, was silent from its last output until then.
		times = append(times, r.end)
	}
	r.stalls = findStalls(times)
}

// outputTimes appends the seconds at which each output event came. There is at least one.
func outputTimes(times []float64, row *analyze.Request, s *stream.Stream) []float64 {
	if s == nil {
		at := *row.TTFT
		times = append(times, at/1000)
		for _, gap := range row.ITL {
			at += gap
			times = append(times, at/1000)
		}
		return times
	}
	previous := int32(stream.NoEvent)
	for _, output := range s.Outputs {
		if output.Event != previous {
			times = append(times, float64(s.Events[output.Event].At)/float64(time.Second))
		}
		previous = output.Event
	}
	return times
}

func valueOr[T any](value *T, fallback T) T {
	if value == nil {
		return fallback
	}
	return *value
}
