package conversation

import (
	"bytes"
	"unicode"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/jsonview"
)

// A Gist has hashes of what was asked and answered, which stay the same when a gateway
// translates between dialects. Each is 0 if there was nothing of its kind.
type Gist struct {
	// Prompt leaves out the system prompt and the tools, which gateways add to. LastMessage is its last text.
	Prompt, LastMessage uint64
	// Text includes a refusal, and ToolCalls the meaning of the arguments but not the ids.
	Text, Reasoning, ToolCalls uint64
}

// GistOf reduces a generation to its gist.
func GistOf(s *stream.Stream) Gist {
	var h hasher
	prompt, lastMessage := h.promptWords(s)
	var text, reasoning hash
	var calls reply
	for _, choice := range s.Choices {
		// Choices may begin in any order, so their hashes are added up.
		text += hashOfOutput(s, choice, func(t dialect.ChannelType) bool { return t == dialect.Text || t == dialect.Refusal })
		reasoning += hashOfOutput(s, choice, dialect.ChannelType.IsReasoning)
		for c := range s.ChannelsOf(choice) {
			if c.Type == dialect.Arguments {
				calls.addCall(&h, "", c.Call.Name, c.Meant)
			}
		}
	}
	return Gist{uint64(prompt), uint64(lastMessage), uint64(text), uint64(reasoning), uint64(calls.calls)}
}

func hashOfOutput(s *stream.Stream, choice stream.Choice, wanted func(dialect.ChannelType) bool) hash {
	output := s.Text(choice.Index, wanted)
	if output == "" {
		return 0
	}
	return hashOf(choice.Index).then(hashOf(output))
}

// promptWords hashes the words of the messages as one text, since dialects divide them differently.
func (h *hasher) promptWords(s *stream.Stream) (all, last hash) {
	var words []byte
	lastStart := 0
	add := func(text []byte) {
		lastStart = len(words)
		for word := range bytes.FieldsFuncSeq(text, unicode.IsSpace) {
			words = append(words, word...)
		}
	}
	chat, isChat := s.Request.Chat(s.Dialect)
	if !isChat {
		add(s.LendPrompt())
	}
	for _, m := range chat.All() {
		if m.Role != dialect.System {
			h.eachText(m, add)
		}
	}
	if len(words) == 0 {
		return 0, 0
	}
	return hashOfBytes(words), hashOfBytes(words[lastStart:])
}

// eachText visits the texts of a message, and those of the tools' results in it.
func (h *hasher) eachText(m dialect.ChatMessage, visit func([]byte)) {
	for block := range m.Blocks() {
		switch {
		case block.Type == dialect.TextBlock:
			h.text = block.Value.AppendText(h.text[:0])
			visit(h.text)
		case block.Type == dialect.ResultBlock && block.Value.Kind() != jsonview.Object:
			h.eachText(dialect.ChatMessage{Value: block.Value}, visit)
		}
	}
}
