package dialect

import (
	"strings"

	"github.com/tokentape/tokentape/formats/jsonview"
)

var gemini = &Dialect{
	Name:   "gemini",
	ending: Ending{Finish: "finishReason"},
	// Older models say STOP in every event.
	RestatesFinish:     true,
	InputIncludesCache: true,
	recognises:         isGemini,
	serves:             endsIn(":streamGenerateContent", ":generateContent"),
	identify: func(event value) (model, id value) {
		return geminiReply(event).Get("modelVersion"), geminiReply(event).Get("responseId")
	},
	newDecoder: func() decoder { return new(geminiDecoder).decode },
}

func isGemini(event value) bool {
	event = geminiReply(event)
	if is(event.Get("candidates"), jsonview.Array) || event.Has("promptFeedback") {
		return true
	}
	// Embeddings and stored caches have usageMetadata too.
	usage := event.Get("usageMetadata")
	return usage.Has("candidatesTokenCount") || usage.Has("thoughtsTokenCount") || usage.Exists() && event.Has("modelVersion")
}

// geminiReply takes off the envelope that Code Assist adds.
func geminiReply(event value) value { return event.Get("response").Or(event) }

// isSpecified reports whether a protobuf enum, by name or by number, has more than its default.
func isSpecified(enum value) bool {
	name := reasonText(enum)
	return name != "" && name != "0" && !strings.HasSuffix(name, "_UNSPECIFIED")
}

type geminiDecoder struct {
	calls int32
	// partial is the call whose arguments are coming in pieces, if any.
	partial *partialCall
}

func (d *geminiDecoder) decode(event value, out *facts) {
	out.steady = true
	event = geminiReply(event)
	for position, candidate := range event.Get("candidates").Elements() {
		c := choice(candidate.Get("index").IntOr(position))
		for _, part := range candidate.Get("content").Get("parts").Elements() {
			d.part(c, part, out)
		}
		if reason := candidate.Get("finishReason"); isSpecified(reason) {
			out.finish(c, reason)
		}
	}
	if blocked := event.Get("promptFeedback").Get("blockReason"); isSpecified(blocked) {
		out.add(Fact{Kind: Piece, Channel: Channel{Type: Refusal}, Text: "blocked: " + reasonText(blocked)})
		out.finished(Channel{}, "")
	}
	usage := event.Get("usageMetadata")
	out.count(Input, usage.Get("promptTokenCount"))
	out.count(Output, usage.Get("candidatesTokenCount"))
	out.count(Total, usage.Get("totalTokenCount"))
	out.count(Cached, usage.Get("cachedContentTokenCount"))
	out.count(ExtraReasoning, usage.Get("thoughtsTokenCount"))
	out.count(ExtraToolInput, usage.Get("toolUsePromptTokenCount"))
}

func (d *geminiDecoder) part(c Channel, part value, out *facts) {
	switch call := part.Get("functionCall"); {
	case call.Exists():
		out.steady = false
		d.call(c, call, out)
	case is(part.Get("thought"), jsonview.True):
		out.piece(c.as(Summary), part.Get("text"))
	case part.Has("text"):
		out.piece(c, part.Get("text"))
	case part.Has("executableCode"):
		out.piece(c.as(Aside), part.Get("executableCode").Get("code"))
	case part.Has("inlineData") || part.Has("fileData"):
		out.media(c)
	}
}

func (d *geminiDecoder) call(c Channel, call value, out *facts) {
	continues := is(call.Get("willContinue"), jsonview.True)
	if call.Get("name").HasText() {
		d.endPartial(out)
		d.calls++
		c.Block = d.calls
		out.callByName(c, call.Get("id"), call.Get("name"))
		out.arguments(c, call.Get("args"))
		if !call.Get("args").Exists() {
			d.partial = &partialCall{channel: c.as(Arguments)}
		}
	}
	if d.partial != nil {
		for _, argument := range call.Get("partialArgs").Elements() {
			d.partial.add(argument)
		}
	}
	if !continues {
		d.endPartial(out)
	}
}

func (d *geminiDecoder) endPartial(out *facts) {
	if d.partial != nil && d.partial.arguments != nil {
		out.add(Fact{Kind: Piece, Channel: d.partial.channel, Text: d.partial.String()})
	}
	d.partial = nil
}
