package compare

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
)

// A Reply is what a gateway must pass on faithfully besides the output itself, in terms that no dialect changes.
type Reply struct {
	// reason is choice 0's as the server spelled it. Both are "" if it has none.
	reason string
	finish dialect.Meaning
	// lacksFinish means that the dialect has finish reasons, and this reply came whole without one.
	lacksFinish bool
	// The counts are the server's own, or nil.
	inputTokens, outputTokens *int64
	// mode is "" unless it is decided.
	mode string
	// errorStatus is 0 unless the HTTP status was an error.
	errorStatus int
}

// ReplyOf describes a generation.
func ReplyOf(r *analyze.Request, s *stream.Stream) Reply {
	var reply Reply
	if r.FinishReason != nil {
		calledTool := slices.ContainsFunc(s.Channels, func(c *stream.Channel) bool { return c.Choice == 0 && c.Type == dialect.Arguments })
		reply.reason = *r.FinishReason
		reply.finish = s.Dialect.MeaningOfFinish(reply.reason, calledTool)
	}
	reply.lacksFinish = s.Whole && s.Ending.Finish != "" && !s.Finished()
	if r.InputTokenSource != nil && *r.InputTokenSource == "usage" {
		reply.inputTokens = r.InputTokens
	}
	if r.TokenSource != nil && *r.TokenSource == "usage" {
		reply.outputTokens = r.OutputTokens
	}
	if r.Mode != "undecided" {
		reply.mode = r.Mode
	}
	if r.Status != nil && *r.Status >= http.StatusBadRequest {
		reply.errorStatus = *r.Status
	}
	return reply
}

// The aspects of a reply, by their names in JSON.
const (
	FinishReason = "finish_reason"
	Usage        = "usage"
	Mode         = "mode"
	Status       = "status"
)

// An Aspect is one thing that two replies both tell.
type Aspect struct {
	Name string
	// Difference is "" if they agree. It may hold text from the tapes.
	Difference string
}

// Aspects compares what both replies tell. A faithful translation is no difference.
func (a Reply) Aspects(b Reply) (aspects []Aspect) {
	add := func(name string, same bool, inA, inB string) {
		aspect := Aspect{Name: name}
		if !same {
			aspect.Difference = inA + " against " + inB
		}
		aspects = append(aspects, aspect)
	}
	// Clients decide by the status whether to try again.
	if a.errorStatus != 0 && b.errorStatus != 0 {
		add(Status, a.errorStatus == b.errorStatus, strconv.Itoa(a.errorStatus), strconv.Itoa(b.errorStatus))
	}
	switch {
	case a.finish != "" && b.finish != "":
		add(FinishReason, a.finish == b.finish, a.describeFinish(), b.describeFinish())
	case a.finish != "" && b.lacksFinish:
		add(FinishReason, false, a.reason, "none")
	case b.finish != "" && a.lacksFinish:
		add(FinishReason, false, "none", b.reason)
	}
	usageA, usageB := a.usageSharedWith(b), b.usageSharedWith(a)
	if usageA != "" {
		add(Usage, usageA == usageB, usageA, usageB)
	}
	if a.mode != "" && b.mode != "" {
		add(Mode, a.mode == b.mode, a.mode, b.mode)
	}
	return aspects
}

func (a Reply) describeFinish() string {
	if a.finish != dialect.MeaningOf(a.reason) {
		return a.reason + " after a tool call"
	}
	return a.reason
}

// usageSharedWith spells out the counts that the other reply has too.
func (a Reply) usageSharedWith(other Reply) string {
	hasInput := a.inputTokens != nil && other.inputTokens != nil
	hasOutput := a.outputTokens != nil && other.outputTokens != nil
	switch {
	case hasInput && hasOutput:
		return fmt.Sprintf("%d tokens in and %d out", *a.inputTokens, *a.outputTokens)
	case hasInput:
		return fmt.Sprintf("%d tokens in", *a.inputTokens)
	case hasOutput:
		return fmt.Sprintf("%d tokens out", *a.outputTokens)
	default:
		return ""
	}
}
