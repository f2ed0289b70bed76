// Package dialect knows how each API says text, reasoning, tool calls, usage
// and the end. It turns an event into facts, and leaves judging them to the
// analyzer. It is shared between tokentape's folders and is not API.
package dialect

import (
	"strings"

	"github.com/tokentape/tokentape/formats/jsonview"
)

type value = jsonview.Value

// A Dialect is one API's way of streaming a generation.
type Dialect struct {
	Name string
	// RestatesFinish means that any event may carry a finish reason, and only the last one counts.
	RestatesFinish bool
	// CountsPromptsApart means that in a batch each choice has the count of its own prompt alone.
	CountsPromptsApart bool
	// promise says what the text of an event holds. Nil means deltas.
	promise func(*Request) Promise
	ending  Ending

	// recognises reports whether an event can only be in this dialect.
	recognises func(event value) bool
	// serves reports whether a request is for this dialect's endpoint.
	serves func(*Request) bool
	// isFragment tells an event of a stream from a whole reply, if they differ.
	isFragment func(event value) bool
	// identify finds the response's model and id.
	identify func(event value) (model, id value)
	// newDecoder returns the decoder for one response.
	newDecoder func() decoder
}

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
	KServeGRPC, KServeREST, triton, sglang, VLLMGenerate, dashscope, tgi, ollama, llamacpp,
	openaiChat, openaiCompletions, openaiResponses, anthropic, cohere, gemini, bedrock,
}

// Unknown stands for every other kind of exchange. It finds only errors.
var Unknown = &Dialect{Name: "unknown", newDecoder: stateless(func(value, *facts) {})}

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
	return d.isFragment != nil && d.isFragment(event)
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
