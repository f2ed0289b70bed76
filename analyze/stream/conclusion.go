package stream

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze/repetition"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/jsonview"
	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/tape"
)

// A Result is how a generation ended.
type Result string

// The results.
const (
	OK          Result = "ok"
	Failed      Result = "failed"
	Cancelled   Result = "cancelled"
	Interrupted Result = "interrupted"
	Open        Result = "open"
)

// conclude joins the output and judges the result, once the last event has been read.
func (s *Stream) conclude() {
	s.assembleOutput()
	s.Result, s.Error = s.judge()
	if s.IsExcerpt() {
		s.concludeExcerpt()
	}
}

func (s *Stream) assembleOutput() {
	if s.Model == "" {
		s.Model = s.Request.Model()
	}
	isBatch := s.Framing == framing.JSONArray && s.decodable == len(s.Choices)
	s.Streamed = s.Streamed || s.decodable > 1 && s.Framing != framing.GRPC && !isBatch
	if s.Framing != framing.SSE && s.Ending.Terminator == dialect.Done {
		s.Ending.Terminator = "" // an SDK's log has the objects alone
	}
	if !s.Streamed {
		s.Ending = dialect.Ending{}
	}
	s.takeImpliedFinishes()
	s.takeBareTokens()
	s.undoRepetition()
	s.hidesReasoning = s.findHiddenReasoning()
}

func (s *Stream) takeImpliedFinishes() {
	for i := range s.Choices {
		choice := &s.Choices[i]
		if choice.FinishEvent != NoEvent || choice.impliedFinish == 0 {
			continue
		}
		if len(s.Choices) > 1 || s.lastOutputEvent() <= choice.impliedFinish {
			choice.finish(choice.impliedFinish, "")
		}
	}
}

func (s *Stream) lastOutputEvent() int {
	if len(s.Outputs) == 0 {
		return NoEvent
	}
	return int(s.Outputs[len(s.Outputs)-1].Event)
}

func (s *Stream) undoRepetition() {
	promise := s.Dialect.Promise(&s.Request)
	for _, c := range s.Channels {
		switch {
		case c.Type == dialect.Unreadable:
		case c.Type == dialect.Arguments && !c.Call.FreeText:
			c.Verdict = repetition.OfArguments(c.Pieces)
		case promise == dialect.Deltas:
			c.Verdict = repetition.OfDeltas(c.Pieces)
			s.findRepeatAcrossGaps(c)
		default:
			c.Verdict = repetition.OfSnapshots(c.Pieces)
		}
		if s.Dialect.Echo == dialect.AlwaysEcho {
			c.Meant = bytes.TrimPrefix(c.Meant, s.LendPrompt())
		}
	}
	if s.repeats() {
		s.Outputs = slices.DeleteFunc(s.Outputs, func(o Output) bool {
			fresh := s.Channels[o.Channel].Fresh
			return fresh != nil && o.Piece >= 0 && fresh[o.Piece] == 0
		})
	}
}

// judge returns the result and its reason. It also sets Lossy, Refused, Whole and Truncated.
func (s *Stream) judge() (Result, string) {
	x := s.Exchange
	refusal := s.errorStatus()
	outcome := x.End.Outcome
	if s.endedAlone || outcome == "" && s.Concluded() && !x.Open {
		outcome = tape.Complete
	}
	loss := s.responseLoss()
	s.Lossy = loss != ""
	switch {
	case outcome == tape.ClientClosed && refusal == "" && !s.Has(Failure) && !s.Lossy:
		s.Whole = s.Concluded()
		if s.Whole || s.lacksOnlyTerminator() {
			return OK, ""
		}
		return Cancelled, "the client left before the end"
	case refusal != "" && !s.endedAlone:
		s.Refused = true
		return Failed, refusal
	case s.Has(Failure):
		return Failed, s.Marks[Failure].Detail
	case x.Open && !s.endedAlone:
		return Open, ""
	case s.Lossy:
		return Interrupted, loss
	case outcome == tape.UpstreamError && x.Response.Status == 0 && len(x.Chunks) == 0:
		s.Refused = true
		return Failed, cmp.Or(x.End.Error, "the server did not answer")
	case outcome != tape.Complete && outcome != tape.UpstreamError:
		return Interrupted, cmp.Or(x.End.Error, "the recording stops before the end")
	case x.Request.Fidelity == tape.TimingOnly && outcome == tape.Complete:
		return OK, ""
	}
	s.Whole = true
	s.Truncated = s.truncation(outcome)
	if s.Truncated != "" {
		return Failed, s.Truncated
	}
	if s.decodable == 0 && s.Has(Malformed) {
		return Failed, "the reply is malformed: " + s.Marks[Malformed].Detail
	}
	return OK, ""
}

// errorStatus describes an HTTP or gRPC status that is an error, or returns "".
func (s *Stream) errorStatus() string {
	x := s.Exchange
	if status := x.Response.Status; status >= http.StatusMultipleChoices && status != http.StatusNotModified {
		text := fmt.Sprint("HTTP ", status)
		var body jsonview.Doc
		if body.Parse((&tape.Exchange{Chunks: s.Chunks}).Body()) == nil {
			return text + ": " + printable.Head(dialect.ErrorMessage(body.Root()), 500)
		}
		return text + ": " + cmp.Or(x.End.Error, http.StatusText(status))
	}
	for _, headers := range [...]tape.Headers{x.End.Trailers, x.Response.Headers} {
		if status := headers.Get("grpc-status"); status != "" && status != "0" {
			message := headers.Get("grpc-message")
			if plain, err := url.PathUnescape(message); err == nil {
				message = plain
			}
			return "gRPC status " + status + ": " + message
		}
	}
	return ""
}

// responseLoss says why some of the response is missing through no fault of the server, or returns "".
func (s *Stream) responseLoss() string {
	if s.limit != nil {
		return "not analysed in full: " + s.limit.Error()
	}
	head := s.Exchange.Response.Offset
	for _, loss := range s.Exchange.Losses {
		if onlyRequest := head.Known && loss.Offset.Known && loss.Offset.Duration < head.Duration; !onlyRequest {
			return "not recorded in full: " + loss.Error
		}
	}
	return ""
}

// Finished reports whether every choice was marked finished.
func (s *Stream) Finished() bool {
	return len(s.Choices) > 0 && !slices.ContainsFunc(s.Choices, func(c Choice) bool { return c.FinishEvent == NoEvent })
}

// lacksOnlyTerminator reports whether every choice has finished and the usage has come.
// Some clients, genai-bench among them, hang up then and do not wait for [DONE].
func (s *Stream) lacksOnlyTerminator() bool {
	_, hasUsage := s.Usage.Get(dialect.Output)
	return s.Ending.Terminator == dialect.Done && s.Finished() && hasUsage
}

// Concluded reports whether the last thing that the dialect sends has come.
func (s *Stream) Concluded() bool {
	switch {
	case !s.Streamed:
		return s.decodable > 0
	case s.Ending.Terminator != "":
		return s.Terminator != NoEvent
	default:
		return s.Finished()
	}
}

// truncation says how a stream that was recorded in full is cut short, or returns "".
func (s *Stream) truncation(outcome tape.Outcome) string {
	finished := s.Ending.Finish != "" && s.Finished()
	switch {
	case outcome == tape.UpstreamError:
		return "the connection to the server failed: " + cmp.Or(s.Exchange.End.Error, "no cause was recorded")
	case !s.Dialect.IsKnown() || s.Terminator != NoEvent:
		return ""
	case s.Has(Unfinished) && (!finished || !s.onlyBlankLineMissing):
		return "the body ends in the middle of an event"
	case s.decodable == 0 && !s.Has(Malformed) && s.Inference == nil:
		return "the body has no events"
	case finished || s.Ending == dialect.Ending{}:
		return ""
	}
	missing := slices.DeleteFunc([]string{s.Ending.Finish, s.Ending.Terminator}, func(name string) bool { return name == "" })
	return "the stream stops with no " + strings.Join(missing, " and no ")
}
