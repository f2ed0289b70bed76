package dialect

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tokentape/tokentape/formats/jsonview"
	"github.com/tokentape/tokentape/formats/kserve"
)

// A Fact is one thing that an event says. Its kind tells which fields are set.
type Fact struct {
	Kind    FactKind
	Counter Counter
	Channel Channel
	// Value is a string or number in the event, to be read when the fact is used.
	Value jsonview.Value
	// Text stands in where there is no such Value.
	Text    string
	N       int
	Call    *Call
	Timings *Timings
	Tensor  *kserve.Tensor
}

// A FactKind is a type of fact.
type FactKind uint8

// The kinds of fact, with their fields.
const (
	Piece           FactKind = iota // Channel, Value or Text: output, which is not empty unless it is Unreadable
	Snapshot                        // Channel, Value: the whole of a channel, restated by contract
	ToolCall                        // Channel, Call: a call begins, or gets its name
	CallInput                       // Channel, Text: the arguments of a built-in tool's call, which say nothing of when they were generated
	Opaque                          // the model produced something that is not text, such as an image or a server's tool call
	HiddenReasoning                 // the model reasoned, and the words are withheld
	Count                           // Counter, Value or N: a token count so far
	Tokens                          // N: the event lists this many tokens
	BareTokens                      // Channel.Choice, N: this many token ids came with no text
	TokensSoFar                     // N: the event lists all tokens so far
	Sequence                        // Value: the event's number
	ServerTimings                   // Timings
	OutputTensor                    // Tensor
	Signature                       // Channel: a block of reasoning is signed
	Finish                          // Channel.Choice, Text: a choice is finished, for this reason if any
	ImpliedFinish                   // Channel.Choice: a choice is finished, if nothing more of it follows
	End                             // the terminator
	Ping                            // a sign of life
	Failure                         // Text: the server reports an error
	Malformed                       // Text: the event is not well formed
	OutOfOrder                      // Text: the event breaks its dialect's grammar
	BadCallIndex                    // Text: tool calls cannot be told apart by index
	IncompleteCall                  // Text: a call closes without its name or its id
	RepeatedName                    // Text: a fragment of a call restates its name
	Unclosed                        // Text: the reply ends while a block or item is open
	Unsigned                        // Text: the reply ends with a thinking block that has no signature
	IDChange                        // Text: the event has another response id than an earlier one
)

// AppendText appends the fact's string.
func (f *Fact) AppendText(to []byte) []byte {
	if f.Text != "" {
		return append(to, f.Text...)
	}
	return f.Value.AppendText(to)
}

// MaxTokenCount is the largest count of tokens that is believed of one request. It is
// far above any model's context, and far below where a sum of such counts could wrap.
const MaxTokenCount = 1_000_000_000

// Number returns the fact's count or sequence number.
func (f *Fact) Number() (int64, bool) {
	if f.Value.Kind() == jsonview.Missing {
		return int64(f.N), true
	}
	return f.Value.Int()
}

// A Channel is one run of output that pieces add to.
type Channel struct {
	Type   ChannelType
	Choice int32
	// Block tells apart a choice's content blocks, items or tool calls; Part, the parts of one.
	Block, Part int32
}

// A ChannelType is a sort of output.
type ChannelType uint8

// The sorts of output.
const (
	Text      ChannelType = iota
	Reasoning             // as the model wrote it
	Summary               // of reasoning that is itself withheld
	Refusal
	Arguments  // of one tool call
	Aside      // generated, but not part of the answer: transcripts, input to the server's own tools
	Unreadable // sound, images or token ids: its pieces have a time and no text
)

func (t ChannelType) String() string {
	return [...]string{"text", "reasoning", "reasoning summary", "refusal", "tool arguments", "other output", "media or token ids"}[t]
}

// IsReasoning reports whether the output is reasoning or a summary of it.
func (t ChannelType) IsReasoning() bool { return t == Reasoning || t == Summary }

func (c Channel) as(t ChannelType) Channel {
	c.Type = t
	return c
}

func choice(index int) Channel { return Channel{Choice: int32(index)} }

// A Call is the head of a tool call.
type Call struct {
	ID, Name string
	// FreeText means that the arguments need not be JSON.
	FreeText bool
	// BuiltIn means that the API defines the tool, so the request lists it under no name.
	BuiltIn bool
	// NeedsID means that the client must quote the call's id with its result.
	NeedsID bool
	// NameInPieces means that the name was joined from several fragments.
	NameInPieces bool
}

// A Counter is one of the token counts that servers report.
type Counter uint8

// The counters. An Extra one is not included in Input or Output.
const (
	Input Counter = iota
	Output
	Total
	Cached
	CacheWrite
	ExtraCacheRead
	ExtraCacheWrite
	// LongCacheWrite is the part of the writes that stays cached for an hour, which costs more.
	LongCacheWrite
	ReasoningTokens
	ExtraReasoning
	ExtraToolInput
	ExtraMedia
	// RejectedPrediction tokens are in Output, and were never sent.
	RejectedPrediction
	// These are of a pass in which the server shortened the prompt. The input includes the cached.
	ExtraCompactionInput
	ExtraCompactionCached
	ExtraCompactionOutput
	Counters // how many there are
)

// facts collects what one event says.
type facts struct {
	list []Fact
	// name is the event's, from its framing.
	name []byte
	// steady lets the Reader skip decoding the next event and reuse these facts, if that
	// event has the same shape and the same values wherever the decoder read one. A decoder
	// sets it when decoding such an event would give the same facts and change no state.
	steady bool
	// attachment is what follows the JSON of a reply that has binary tensors.
	attachment []byte
	ending     Ending
	sawRole    bool
	// oneChoice is [Reader.OneChoice].
	oneChoice bool
}

func (out *facts) add(f Fact) { out.list = append(out.list, f) }

func (out *facts) hasFailure() bool {
	return slices.ContainsFunc(out.list, func(f Fact) bool { return f.Kind == Failure })
}

func (out *facts) say(kind FactKind, format string, args ...any) {
	out.add(Fact{Kind: kind, Text: fmt.Sprintf(format, args...)})
}

// piece adds a string of output, unless it is absent or empty. It does not read
// the string, so the next event may have another.
func (out *facts) piece(c Channel, text value) {
	if text.HasText() {
		out.add(Fact{Kind: Piece, Channel: c, Value: text})
	}
}

// media adds a piece of sound or an image.
func (out *facts) media(c Channel) {
	out.add(Fact{Kind: Piece, Channel: c.as(Unreadable)})
	out.mark(Opaque)
}

func (out *facts) snapshot(c Channel, text value) {
	if is(text, jsonview.String) {
		out.add(Fact{Kind: Snapshot, Channel: c, Value: text})
	}
}

func (out *facts) signature(c Channel, signature value) {
	if signature.HasText() {
		out.add(Fact{Kind: Signature, Channel: c.as(Reasoning)})
	}
}

// call starts a tool call whose result must quote its id.
func (out *facts) call(c Channel, id, name value) {
	out.add(Fact{Kind: ToolCall, Channel: c.as(Arguments), Call: &Call{ID: id.Text(), Name: name.Text(), NeedsID: true}})
}

// callByName starts a tool call whose result is matched by name, so that its id is optional.
func (out *facts) callByName(c Channel, id, name value) {
	out.add(Fact{Kind: ToolCall, Channel: c.as(Arguments), Call: &Call{ID: id.Text(), Name: name.Text()}})
}

// arguments adds a call's arguments, which some dialects send as an object.
func (out *facts) arguments(c Channel, arguments value) {
	if is(arguments, jsonview.Object) || is(arguments, jsonview.Array) {
		out.add(Fact{Kind: Piece, Channel: c.as(Arguments), Text: compact(arguments.Raw())})
	} else {
		out.piece(c.as(Arguments), arguments)
	}
}

func (out *facts) count(counter Counter, number value) {
	if is(number, jsonview.Number) {
		out.add(Fact{Kind: Count, Counter: counter, Value: number})
	} else if is(number, jsonview.String) { // as protobuf's JSON spells a 64-bit number
		if n, err := strconv.Atoi(number.Text()); err == nil {
			out.add(Fact{Kind: Count, Counter: counter, N: n})
		}
	}
}

func (out *facts) tokens(list value) {
	if is(list, jsonview.Array) && list.Len() > 0 {
		out.add(Fact{Kind: Tokens, N: list.Len()})
	}
}

// bareTokens notes token ids in an event that has no text.
func (out *facts) bareTokens(c Channel, ids value) {
	if is(ids, jsonview.Array) && ids.Len() > 0 {
		out.add(Fact{Kind: BareTokens, Channel: c, N: ids.Len()})
	}
}

// finish marks a choice finished if there is a reason. Some servers spell "no
// reason yet" as a string.
func (out *facts) finish(c Channel, reason value) {
	if text := reasonText(reason); text != "" && text != "null" && text != "None" {
		out.finished(c, text)
	}
}

func (out *facts) finished(c Channel, reason string) {
	out.add(Fact{Kind: Finish, Channel: c, Text: reason})
	if isFailureReason(reason) && !out.hasFailure() {
		out.say(Failure, "the finish reason is %q", reason)
	}
}

// isFailureReason knows the finish reasons by which servers say that they gave a request up.
func isFailureReason(reason string) bool {
	switch strings.ToLower(reason) {
	case "error", "abort", "aborted", "insufficient_system_resource":
		return true
	default:
		return false
	}
}

func reasonText(reason value) string {
	if is(reason, jsonview.Number) {
		return string(reason.Raw())
	}
	return reason.Text()
}

func (out *facts) mark(kind FactKind) { out.add(Fact{Kind: kind}) }
