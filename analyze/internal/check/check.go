// Package check holds the checks, one to a file. Each is a value, from which
// the command line's list, its explanations and the manual's page are all made.
package check

import (
	"fmt"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/printable"
)

// A Level is how much a finding matters.
type Level string

// The levels.
const (
	Error   Level = "error"
	Warning Level = "warning"
	Note    Level = "note"
)

// Whose doing a finding usually is.
const (
	server  = "the server, or a gateway in front of it"
	between = "a proxy or gateway between the server and the recorder"
	model   = "the model or its serving configuration"
	client  = "the client"
	nobody  = "nobody, since it is legal, but it breaks some clients"
)

// A Check looks for one kind of fault.
type Check struct {
	ID    string
	Level Level
	// Summary is a phrase; Explanation has the rule and what does not count.
	Summary, Explanation string
	Blame, Remedy        string
	// FollowsFrom lists the faults that bring this one with them. Where a request has both, this is told as a consequence.
	FollowsFrom []*Check
	// Run returns nil if the stream does not have the fault. It is itself nil for a check of a whole run.
	Run func(*stream.Stream) *Evidence
}

// Evidence is the first place where a stream shows a fault.
type Evidence struct {
	// Event may be stream.NoEvent.
	Event   int
	Message string
	// Excerpt, if set, shows the fault better than the event's bytes do.
	Excerpt string
	// Repeated is the channel, for a fault of repetition.
	Repeated *stream.Channel
}

// All lists the checks, the most serious first.
var All = []*Check{
	cumulativeText, cumulativeReasoning, cumulativeToolArguments, mixedMode, repeatedFinalText, overlappingText,
	duplicateEvent, unexpectedDelta, finalTextMismatch, streamError, truncatedStream, dataAfterEnd, malformedEvent,
	eventOrder, invalidToolArguments, toolCallIndex, usageMismatch, tensorMismatch,
	choiceIndex, missingToolCall, malformedToolCall, invalidJSONOutput, unclosedItem,

	toolCallLeak, wrongFinishReason, reasoningOnlyOutput, degenerateLoop, stopStringLeak, repeatedToolName,
	missingSignature, missingRole, responseIDChange, wrongContentType,
	lostSpaces, replacementCharacter, specialTokenLeak, promptEcho, emptyOutput, missingFinishReason,
	missingTerminator, missingUsage, timingMismatch, bufferedStream, stall, slowClient, TokenizerMismatch,

	cumulativeField, fieldTypeChange, rawTensor, splitEvent, coalescedEvents, splitCharacter,
}

// Each calls found for every check that the stream fails.
func Each(s *stream.Stream, found func(*Check, *Evidence)) {
	// A gap in the recording would be taken for a fault of the server's.
	if s.Refused || s.Lossy {
		return
	}
	for _, c := range All {
		if c.Run == nil || !s.Dialect.IsKnown() && c != streamError {
			continue
		}
		if evidence := c.Run(s); evidence != nil {
			found(c, evidence)
		}
	}
}

func at(event int, format string, args ...any) *Evidence {
	return &Evidence{Event: event, Message: fmt.Sprintf(format, args...)}
}

func atEnd(s *stream.Stream, format string, args ...any) *Evidence {
	return at(len(s.Events)-1, format, args...)
}

// marked makes a check of something that the decoder noticed.
func marked(kind stream.MarkKind) func(*stream.Stream) *Evidence {
	return func(s *stream.Stream) *Evidence {
		switch m := s.Marks[kind]; m.Count {
		case 0:
			return nil
		case 1:
			return &Evidence{Event: m.Event, Message: m.Detail}
		default:
			return at(m.Event, "%s (and %d more)", m.Detail, m.Count-1)
		}
	}
}

// counted is like marked, for things that have no detail but their number.
func counted(kind stream.MarkKind, noun, what string) func(*stream.Stream) *Evidence {
	return func(s *stream.Stream) *Evidence {
		if m := s.Marks[kind]; m.Count > 0 {
			return &Evidence{Event: min(m.Event, len(s.Events)-1), Message: printable.Count(m.Count, noun) + " " + what}
		}
		return nil
	}
}
