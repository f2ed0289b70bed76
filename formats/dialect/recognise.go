package dialect

import (
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/jsonview"
)

// OfFraming returns the dialect that a framing implies, or nil.
func OfFraming(kind framing.Kind, r *Request) *Dialect {
	switch {
	case kind == framing.EventStream && otherAWSPath.MatchString(r.Path):
		return Unknown
	case kind == framing.EventStream || bedrock.serves(r):
		return bedrock
	case kind == framing.GRPC && (r.Path == "" || kserveGRPC.serves(r)):
		return kserveGRPC
	case kind == framing.GRPC:
		return Unknown
	default:
		return nil
	}
}

// OfEvent returns the dialect that an event is in, or nil if it does not tell.
func OfEvent(event jsonview.Value) *Dialect {
	if !is(event, jsonview.Object) {
		return nil
	}
	// A gateway may leave its backend's own fields beside the choices.
	for _, dialects := range [...][]*Dialect{{openaiChat, openaiCompletions}, all} {
		for _, d := range dialects {
			if d.recognises != nil && d.recognises(event) {
				return d
			}
		}
	}
	return nil
}

// OfRequest returns the dialect of the endpoint that was called. It is for a response whose
// events do not tell, such as an error. At an unknown endpoint, a list of choices means chat.
func OfRequest(r *Request, firstEvent jsonview.Value) *Dialect {
	for _, d := range all {
		if d.serves(r) {
			return d
		}
	}
	// A benchmark's file may have the request's body and not its path.
	if firstEvent.Has("choices") || r.Path == "" && r.Body.Has("messages") {
		return openaiChat
	}
	if r.Path == "" && r.Body.Has("prompt") {
		return openaiCompletions
	}
	return Unknown
}
