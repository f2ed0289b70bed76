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
	// System is the words of the system prompt, and Tools the names of the tools.
	System, Tools uint64
	// Text includes a refusal, and ToolCalls the meaning of the arguments but not the ids.
	Text, Reasoning, ToolCalls uint64
}

// GistOf reduces a generation to its gist.
func GistOf(s *stream.Stream) Gist {
	var h hasher
	prompt, lastMessage := h.promptWords(s)
	system, tools := h.instructions(s)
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
	return Gist{
		Prompt: uint64(prompt), LastMessage: uint64(lastMessage), System: uint64(system), Tools: uint64(tools),
		Text: uint64(text), Reasoning: uint64(reasoning), ToolCalls: uint64(calls.calls),
	}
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
		words = appendWords(words, text)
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

// instructions hashes the words of the system prompt, wherever the dialect has it, and the tools' names in any order.
func (h *hasher) instructions(s *stream.Stream) (system, tools hash) {
	chat, _ := s.Request.Chat(s.Dialect)
	var words []byte
	add := func(text []byte) { words = appendWords(words, text) }
	h.eachText(dialect.ChatMessage{Value: chat.System.Value}, add)
	for _, m := range chat.All() {
		if m.Role == dialect.System {
			h.eachText(m, add)
		}
	}
	if len(words) > 0 {
		system = hashOfBytes(words)
	}
	names, _ := s.Request.ToolNames()
	for name := range names {
		tools += hashOf(name)
	}
	return system, tools
}

func appendWords(to, text []byte) []byte {
	for word := range bytes.FieldsFuncSeq(text, unicode.IsSpace) {
		to = append(to, word...)
	}
	return to
}

// eachText visits the texts of a message, and those of the tools' results in it.
func (h *hasher) eachText(m dialect.ChatMessage, visit func([]byte)) {
	for block := range m.Blocks() {
		switch block.Type {
		case dialect.TextBlock:
			h.text = block.Value.AppendText(h.text[:0])
			visit(h.text)
		case dialect.ResultBlock:
			h.text = appendResult(h.text[:0], block.Value)
			visit(h.text)
		default:
		}
	}
}

// appendResult appends a tool's result, which is a list of blocks or else any JSON.
func appendResult(to []byte, result jsonview.Value) []byte {
	if result.Kind() != jsonview.Array {
		return appendValues(to, result)
	}
	for _, block := range result.Elements() {
		to = appendValues(to, block.Get("text").Or(block.Get("json")))
	}
	return to
}

// appendValues appends the strings and numbers of a value, without its keys. Gemini takes a
// result only as an object, so a gateway either parses the text or wraps it in a key of its own.
func appendValues(to []byte, v jsonview.Value) []byte {
	switch v.Kind() {
	case jsonview.Object:
		for _, member := range v.Members() {
			to = appendValues(to, member)
		}
	case jsonview.Array:
		for _, element := range v.Elements() {
			to = appendValues(to, element)
		}
	case jsonview.String:
		var inner jsonview.Doc
		text := v.Bytes()
		if (bytes.HasPrefix(text, []byte("{")) || bytes.HasPrefix(text, []byte("["))) && inner.Parse(text) == nil {
			return appendValues(to, inner.Root())
		}
		return append(to, text...)
	default:
		return append(to, v.Raw()...)
	}
	return to
}
