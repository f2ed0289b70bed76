package dialect

import (
	"strings"

	"github.com/tokentape/tokentape/formats/jsonview"
)

var geminiLive = &Dialect{
	Name:        "gemini-live",
	serves:      servesNothing,
	CountsAudio: true,
	socket: &socketAPI{
		recognises: func(message value) bool {
			return message.Get("setup").Get("model").HasText() || message.Has("setupComplete") || message.Has("serverContent")
		},
		serves:    func(r *Request) bool { return strings.Contains(r.Path, "BidiGenerateContent") },
		newRouter: func(split *socketSplit) socketRouter { return &liveRouter{socketSplit: split} },
		place: func(message value) socketPlace {
			content := message.Get("serverContent")
			return socketPlace{ends: isTrue(content.Get("turnComplete")) || isTrue(content.Get("interrupted")) || message.Has("toolCall")}
		},
	},
	newDecoder: func() decoder { return new(liveDecoder).decode },
}

// A liveDecoder reads the messages of one turn, whose parts are like those of generateContent.
type liveDecoder struct{ geminiDecoder }

func (d *liveDecoder) decode(message value, out *facts) {
	content := message.Get("serverContent")
	for _, part := range content.Get("modelTurn").Get("parts").Elements() {
		d.part(Channel{}, part, out)
	}
	out.piece(Channel{Part: 1}, content.Get("outputTranscription").Get("text"))
	for _, call := range message.Get("toolCall").Get("functionCalls").Elements() {
		d.call(Channel{}, call, out)
	}
	if reason := content.Get("turnCompleteReason"); isSpecified(reason) {
		out.finish(Channel{}, reason)
	}
	countLiveUsage(message.Get("usageMetadata"), out)
}

func countLiveUsage(usage value, out *facts) {
	input := usage.Get("promptTokenCount")
	output := usage.Get("responseTokenCount").Or(usage.Get("candidatesTokenCount"))
	thoughts := usage.Get("thoughtsTokenCount")
	out.count(Input, input)
	out.count(Output, output)
	out.count(Cached, usage.Get("cachedContentTokenCount"))
	out.count(ExtraReasoning, thoughts)
	out.count(ExtraToolInput, usage.Get("toolUsePromptTokenCount"))

	// This total leaves out thoughts. Elsewhere that would mean that they are inside the output's count, and here they are not.
	total := usage.Get("totalTokenCount")
	withoutThoughts := input.IntOr(0) + output.IntOr(0) + usage.Get("toolUsePromptTokenCount").IntOr(0)
	if total.IntOr(-1) == withoutThoughts {
		out.add(Fact{Kind: Count, Counter: Total, N: withoutThoughts + thoughts.IntOr(0)})
	} else {
		out.count(Total, total)
	}
}

// hasLiveOutput reports whether a server's message has anything that the model generated.
func hasLiveOutput(message value) bool {
	content := message.Get("serverContent")
	for _, part := range content.Get("modelTurn").Get("parts").Elements() {
		if part.Get("text").HasText() || part.Len() > 0 && !part.Has("text") {
			return true
		}
	}
	return content.Get("outputTranscription").Get("text").HasText() || message.Get("toolCall").Get("functionCalls").Len() > 0
}

// liveSound measures the audio in a server's message.
func liveSound(message value) (sound Sound) {
	for _, part := range message.Get("serverContent").Get("modelTurn").Get("parts").Elements() {
		inline := part.Get("inlineData")
		if format := inline.Get("mimeType").Text(); strings.HasPrefix(format, "audio/") {
			sound.Bytes += decodedSize(inline.Get("data"))
			sound.BytesPerSecond = bytesPerSecond(format, defaultSampleRate)
		}
	}
	return sound
}

func isTrue(v value) bool { return is(v, jsonview.True) }
