package definitions

import (
	"bytes"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/repetition"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/tape"
)

// A view is what the tools look at in a streamed reply.
type view struct {
	events []event
	// timed means that the events have times, and hasGaps that all those with output are there.
	timed, hasGaps bool
	// isChat and isCompletion tell OpenAI's two APIs, for which tools have separate code.
	isChat, isCompletion bool
	maxTokens            int64

	// hasBytes is false for a request from a benchmark's file. It keeps that tool's verdict and count.
	hasBytes bool
	// saved is what the tool that made the request wrote of it, if anything.
	saved *measured.Row
	// readToEnd means a response that is no refusal, and whose body a client reads without a broken connection.
	readToEnd bool
	// sawDone means that the stream's end marker came.
	sawDone bool
	// hasError means an event that reports one, and hasBadJSON one that does not parse.
	hasError, hasBadJSON bool
	// hasOtherLine means a line of SSE that is neither a comment nor starts with "data: ".
	hasOtherLine bool
	// repeats means that the events' texts, joined, say some things more than once.
	repeats bool

	generation analyze.Generation
	tokenizers *analyze.Tokenizers
}

// An event is one of a reply. Its times are in milliseconds.
type event struct {
	firstByte, at     float64
	isComment, isDone bool
	// hasChoices is, in other dialects than OpenAI's, true of any ordinary event.
	hasChoices bool
	// hasWords means text or reasoning, even if it repeats. hasOutput means those or a tool call.
	hasWords, hasOutput bool
	// usage is the event's count of output tokens so far, or 0.
	usage int64
}

func (e *event) isData() bool { return !e.isComment && !e.isDone }

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// viewOf returns nil for what is not a streamed generation.
func viewOf(g analyze.Generation, tokenizers *analyze.Tokenizers) *view {
	r := g.Request
	if !r.Streamed || r.Dialect == analyze.UnknownDialect {
		return nil
	}
	s := stream.Of(g)
	v := &view{generation: g, tokenizers: tokenizers}
	if s.Exchange.Measured != nil {
		v.saved, _ = measured.Parse(s.Exchange.Measured) // the analyzer has reported a bad row
	}
	if r.Benchmark != nil {
		v.addSavedTimes()
		return v
	}
	v.hasBytes = true
	v.timed = s.Timed
	v.hasGaps = true
	v.isCompletion = s.Dialect.ListsChoices && s.Dialect.Untemplated
	v.isChat = s.Dialect.ListsChoices && !s.Dialect.Untemplated
	v.maxTokens = int64(s.Request.MaxTokens())
	v.readToEnd = r.Result == analyze.OK || s.Exchange.End.Outcome == tape.Complete && !s.Refused && !s.Lossy
	v.sawDone = s.Terminator != stream.NoEvent
	v.hasBadJSON = s.Has(stream.Malformed)
	v.addEvents(s)
	v.addOutputs(s)
	return v
}

// addSavedTimes makes an event of each chunk whose time a benchmark saved.
func (v *view) addSavedTimes() {
	row := v.saved
	v.timed = true
	v.hasGaps = row.ITLMS != nil
	add := func(at float64) {
		v.events = append(v.events, event{firstByte: at, at: at, hasChoices: true, hasWords: true, hasOutput: true})
	}
	at := *row.TTFTMS
	add(at)
	for _, gap := range row.ITLMS {
		at += gap
		add(at)
	}
	switch {
	case v.hasGaps:
	case row.LastOutputMS != nil:
		add(*row.LastOutputMS)
	case row.E2EMS != nil:
		add(*row.E2EMS)
	}
	if row.E2EMS != nil {
		v.events = append(v.events, event{firstByte: *row.E2EMS, at: *row.E2EMS, isDone: true})
	}
}

func (v *view) addEvents(s *stream.Stream) {
	v.events = make([]event, len(s.Events))
	chunk := 0
	chunkStart := int64(0)
	for i, decoded := range s.Events {
		e := &v.events[i]
		e.at = milliseconds(decoded.At)
		e.firstByte = e.at
		e.isDone = decoded.Role == stream.Sentinel
		e.hasChoices = decoded.Role == stream.Plain
		if s.Framing != framing.SSE {
			continue
		}
		for chunk < int(decoded.Chunk) && chunkStart+int64(len(s.Chunks[chunk].Data)) <= decoded.Start {
			chunkStart += int64(len(s.Chunks[chunk].Data))
			chunk++
		}
		e.firstByte = milliseconds(s.Chunks[chunk].Offset.Duration)
		v.readLines(e, bytes.TrimSpace(s.Raw(i)))
	}
	v.hasError = v.hasError || s.Has(stream.Failure) && !v.isChat && !v.isCompletion
}

// readLines notes what the tools' own parsers go by, which a dialect's decoder rightly ignores.
func (v *view) readLines(e *event, raw []byte) {
	e.isComment = bytes.HasPrefix(raw, []byte(":"))
	if e.isComment {
		return
	}
	isOpenAI := v.isChat || v.isCompletion
	if isOpenAI && !bytes.HasPrefix(raw, []byte("data: ")) {
		v.hasOtherLine = true
	}
	if e.isDone {
		return
	}
	payload := raw[max(bytes.IndexByte(raw, '{'), 0):]
	fields := gjson.GetManyBytes(payload, "choices.#", "error", "usage.completion_tokens", "meta_info.completion_tokens")
	if !isOpenAI {
		e.usage = fields[3].Int()
		return
	}
	e.hasChoices = fields[0].Int() > 0
	e.usage = fields[2].Int()
	if fields[1].Type != gjson.Null || bytes.HasPrefix(raw, []byte("event: error")) {
		v.hasError = true
	}
}

func isWords(t dialect.ChannelType) bool { return t == dialect.Text || t.IsReasoning() }

func (v *view) addOutputs(s *stream.Stream) {
	for _, o := range s.Outputs {
		v.events[o.Event].hasOutput = true
	}
	// Outputs lacks the pieces that only repeat, and the tools do not notice that they do.
	for _, c := range s.Channels {
		v.repeats = v.repeats || c.Pattern != repetition.Undecided && c.Pattern != repetition.Deltas
		for _, i := range c.Events {
			v.events[i].hasOutput = true
			v.events[i].hasWords = v.events[i].hasWords || isWords(c.Type)
		}
	}
}

// times returns when the events came that pass the test.
func (v *view) times(wanted func(*event) bool) []float64 {
	var times []float64
	for i := range v.events {
		if wanted(&v.events[i]) {
			times = append(times, v.events[i].at)
		}
	}
	return times
}

// lastUsage returns the last count in an event that passes the test, or 0.
func (v *view) lastUsage(wanted func(*event) bool) (tokens int64) {
	for i := range v.events {
		if e := &v.events[i]; e.usage > 0 && wanted(e) {
			tokens = e.usage
		}
	}
	return tokens
}

// joinedText returns the pieces of the wanted channels as they came, and how long they are without repeats.
func (v *view) joinedText(wanted func(dialect.ChannelType) bool) (text string, meantBytes int) {
	var joined strings.Builder
	for _, c := range stream.Of(v.generation).Channels {
		if wanted(c.Type) {
			joined.Write(c.Pieces.Joined)
			meantBytes += len(c.Meant)
		}
	}
	return joined.String(), meantBytes
}
