// Package dialect knows how each API says text, reasoning, tool calls, usage
// and the end. It turns an event into facts, and leaves judging them to the
// analyzer. It is shared between tokentape's folders and is not API.
package dialect

import (
	"strings"

	"github.com/tokentape/tokentape/formats/jsonview"
	"github.com/tokentape/tokentape/formats/kserve"
)

type value = jsonview.Value

// A Dialect is one API's way of streaming a generation. Code outside this
// package goes by these traits, and never by which dialect it is.
type Dialect struct {
	Name string
	// ListsChoices means that output comes in a list of choices, as in OpenAI's chat and completions.
	ListsChoices bool
	// Untemplated means that the model reads the prompt as it is on the wire, with no chat template around it.
	Untemplated bool
	// Echo says whether the text starts with the prompt when the request did not ask for that.
	Echo Echo
	// RestatesFinish means that any event may carry a finish reason, and only the last one counts.
	RestatesFinish bool
	// CountsPromptsApart means that in a batch each choice has the count of its own prompt alone.
	CountsPromptsApart bool
	// SequenceRises means that each event must have a higher number than the one before.
	SequenceRises bool
	// MaySummarise means that some servers send a summary of the reasoning where others send the reasoning itself.
	MaySummarise bool
	// InputIncludesCache means that the cached tokens are always a part of the count of input.
	InputIncludesCache bool
	// CachesOnlyMarked means that the API's maker caches no prompt unless the request has a mark that asks for it.
	CachesOnlyMarked bool
	// HasReasonForCalls means that a reply with a tool call should not finish as a plain one does.
	HasReasonForCalls bool
	// KeepsStopString means that servers may leave the stop string in the text by design.
	KeepsStopString bool
	// StreamsByDefault means that the reply is streamed unless the request says otherwise.
	StreamsByDefault bool
	// CountsAudio means that the counts of tokens may include sound, which has prices of its own.
	CountsAudio bool
	// ParseInput is set where a request is tensors in JSON. In the request and in the reply, binary tensors may follow the JSON.
	ParseInput func(body jsonview.Value, binary []byte) *kserve.Message
	// Split is set where one exchange may carry several generations. It returns at least one.
	Split func(Session) []*Generation

	// socket is set where the API has a form for WebSockets.
	socket *socketAPI

	// promise says what the text of an event holds. Nil means deltas.
	promise func(*Request) Promise
	ending  Ending
	// statesRole means that some event should say who is speaking.
	statesRole bool
	// errorEvent is an SSE event that reports an error, with %s for the message in JSON. The default is OpenAI's.
	errorEvent string

	// recognises reports whether an event can only be in this dialect.
	recognises func(event value) bool
	// serves reports whether a request is for this dialect's endpoint.
	serves func(*Request) bool
	// isFragment tells an event of a stream from a whole reply, if they differ.
	isFragment func(event value) bool
	// isOther reports a reply from this dialect's endpoint that is no generation.
	isOther func(reply value) bool
	// isBackgroundResult reports a fetched reply whose generation no other exchange shows.
	isBackgroundResult func(reply value) bool
	// identify finds the response's model and id.
	identify func(event value) (model, id value)
	// newDecoder returns the decoder for one response.
	newDecoder func() decoder
}

// An Echo says whether a dialect's text starts with the prompt.
type Echo uint8

// The kinds of echo.
const (
	NoEcho     Echo = iota
	MayEcho         // the server's configuration decides
	AlwaysEcho      // by contract
)

// A decoder states the facts of each event of one response in turn.
type decoder func(event value, out *facts)

// stateless makes a decoder of a function that remembers nothing.
func stateless(decode decoder) func() decoder {
	steady := func(event value, out *facts) {
		out.steady = true
		decode(event, out)
	}
	return func() decoder { return steady }
}

// all is in the order in which dialects are tried.
var all = []*Dialect{
	kserveGRPC, kserveREST, triton, sglang, vllmGenerate, dashscope, tgi, ollama, llamacpp,
	openaiChat, openaiCompletions, openaiResponses, anthropic, cohere, gemini, geminiInteractions, bedrock,
	openaiRealtime, geminiLive,
}

// Unknown stands for every other kind of exchange. It finds only errors.
var Unknown = &Dialect{Name: "unknown", newDecoder: stateless(func(value, *facts) {})}

// IsKnown reports whether the exchange is a generation in some dialect.
func (d *Dialect) IsKnown() bool { return d != Unknown }

// Names lists the dialects.
func Names() []string {
	names := make([]string, len(all))
	for i, d := range all {
		names[i] = d.Name
	}
	return names
}

// Named returns the dialect of that name, or nil.
func Named(name string) *Dialect {
	for _, d := range all {
		if d.Name == name {
			return d
		}
	}
	return nil
}

// A Promise is what a dialect says each piece of text holds.
type Promise uint8

// The promises.
const (
	Deltas    Promise = iota // only what is new
	Snapshots                // all the text so far
	Either                   // a setting that the request does not show decides
)

// Promise returns what the dialect promises in answer to a request.
func (d *Dialect) Promise(r *Request) Promise {
	if d.promise == nil {
		return Deltas
	}
	return d.promise(r)
}

// IsFragment reports whether a lone JSON value is the start of a stream rather than a whole reply.
func (d *Dialect) IsFragment(event jsonview.Value) bool {
	return d.isFragment != nil && event.Exists() && d.isFragment(event)
}

// IsOther reports whether a whole reply is something other than a generation, such as an image or a job's status.
func (d *Dialect) IsOther(reply jsonview.Value) bool { return d.isOther != nil && d.isOther(reply) }

// IsBackgroundResult reports whether a reply to a GET is the outcome of a generation that ran in the
// background. Any other reply that is fetched has already been seen in the exchange that asked for it.
func (d *Dialect) IsBackgroundResult(reply jsonview.Value) bool {
	return d.isBackgroundResult != nil && d.isBackgroundResult(reply)
}

// isPoll reports a whole reply that only says that its generation has yet to finish.
func isPoll(reply value) bool {
	status := reply.Get("status")
	return reply.Has("object") && (status.Is("queued") || status.Is("in_progress"))
}

// An Ending is how a stream shows that it is complete. With neither part, it just stops.
type Ending struct {
	// Finish names what marks each choice as finished.
	Finish string
	// Terminator names the event that comes last.
	Terminator string
}

// Done is the terminator of the OpenAI family.
const Done = "[DONE]"

func endsIn(suffixes ...string) func(*Request) bool {
	return func(r *Request) bool {
		for _, suffix := range suffixes {
			if strings.HasSuffix(r.Path, suffix) {
				return true
			}
		}
		return false
	}
}

func modelAndID(event value) (model, id value) { return event.Get("model"), event.Get("id") }

func is(v value, kind jsonview.Kind) bool { return v.Kind() == kind }

func isBool(v value) bool { return is(v, jsonview.True) || is(v, jsonview.False) }
