package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/jsonview"
	"github.com/tokentape/tokentape/formats/printable"
)

// A speech is one entry of a transcript. Its speaker is a word of ours, and its text is from the tape.
type speech struct{ speaker, text string }

// A transcriber turns prompts and replies into speeches.
type transcriber struct {
	// all turns off every kind of shortening.
	all bool
}

const (
	// speechLength is how many characters of a speech are shown, and speechLines how many lines.
	speechLength = 400
	speechLines  = 8
	// recentMessages is how many of a prompt's last messages are shown.
	recentMessages = 6
)

func (t transcriber) say(speaker, text string) speech {
	short := printable.Head(text, speechLength)
	if lines := strings.SplitAfterN(short, "\n", speechLines+1); len(lines) > speechLines {
		short = strings.TrimSpace(strings.Join(lines[:speechLines], "")) + "…"
	}
	if t.all || short == text {
		return speech{speaker, text}
	}
	return speech{speaker, fmt.Sprintf("%s (%s in all)", short, printable.Count(len(text), "byte"))}
}

// prompt returns the settings, tools, instructions and recent messages.
func (t transcriber) prompt(s *stream.Stream, chat *dialect.Chat) (speeches []speech) {
	if settings := settingsOf(s.Request.Body, chat); settings != "" {
		speeches = append(speeches, t.say("settings", settings))
	}
	if names := chat.ToolNames(); len(names) > 0 {
		speeches = append(speeches, t.say("tools", strings.Join(names, ", ")))
	}
	speeches = append(speeches, t.message(dialect.ChatMessage{Role: dialect.System, Value: chat.System.Value})...)
	messages := messagesOf(chat)
	for len(messages) > 0 && messages[0].Role == dialect.System {
		speeches = append(speeches, t.message(messages[0])...)
		messages = messages[1:]
	}
	if hidden := len(messages) - recentMessages; hidden > 1 && !t.all {
		speeches = append(speeches, speech{"…", printable.Count(hidden, "earlier message") + "; --all shows them"})
		messages = messages[hidden:]
	}
	if s.Turn != nil && s.Turn.Prompt != "" {
		speeches = append(speeches, t.say("user", s.Turn.Prompt))
	}
	return append(speeches, t.messages(messages)...)
}

// news returns what a turn added to its conversation: the messages after the last reply.
func (t transcriber) news(chat *dialect.Chat) []speech {
	messages := messagesOf(chat)
	start := len(messages)
	for start > 0 && messages[start-1].Role != dialect.Assistant {
		start--
	}
	return t.messages(messages[start:])
}

func messagesOf(chat *dialect.Chat) (messages []dialect.ChatMessage) {
	for _, m := range chat.All() {
		messages = append(messages, m)
	}
	return messages
}

func (t transcriber) messages(messages []dialect.ChatMessage) (speeches []speech) {
	for _, m := range messages {
		speeches = append(speeches, t.message(m)...)
	}
	return speeches
}

func (t transcriber) message(m dialect.ChatMessage) (speeches []speech) {
	for block := range m.Blocks() {
		switch block.Type {
		case dialect.TextBlock:
			speeches = append(speeches, t.say(m.Role.String(), block.Value.Text()))
		case dialect.ReasoningBlock:
			speeches = append(speeches, t.say("reasoning", block.Value.Text()))
		case dialect.CallBlock:
			speeches = append(speeches, t.say("call", block.Name+" "+block.Value.Printed()))
		case dialect.ResultBlock:
			speeches = append(speeches, t.say("result", resultText(block.Value)))
		case dialect.OtherBlock:
			speeches = append(speeches, t.say(m.Role.String(), describeOther(block)))
		}
	}
	return speeches
}

// resultText reads a tool's result, which may be text, a list of blocks or any other JSON.
func resultText(content jsonview.Value) string {
	if !content.First().Has("text") && !content.First().Has("type") {
		return content.Printed()
	}
	var parts []string
	for block := range (dialect.ChatMessage{Value: content}).Blocks() {
		if block.Type == dialect.TextBlock {
			parts = append(parts, block.Value.Text())
		} else {
			parts = append(parts, describeOther(block))
		}
	}
	return strings.Join(parts, "\n")
}

func describeOther(block dialect.Block) string {
	return fmt.Sprintf("[%s, %s]", block.Name, printable.Count(len(block.Value.Peek()), "byte"))
}

// settingsOf lists the members of a body that are not a part of its prompt.
func settingsOf(body jsonview.Value, chat *dialect.Chat) string {
	var promptKeys, settings []string
	for _, section := range [...]dialect.Section{chat.Tools, chat.System, chat.Messages} {
		promptKeys = append(promptKeys, section.Key())
	}
	for _, member := range body.Members() {
		if key := string(member.Key()); !slices.Contains(promptKeys, key) {
			settings = append(settings, key+"="+member.Printed())
		}
	}
	return strings.Join(settings, " ")
}

func (t transcriber) reply(content *analyze.Content) (speeches []speech) {
	for _, part := range [...]speech{{"reasoning", content.Reasoning}, {"assistant", content.Text}, {"refusal", content.Refusal}} {
		if part.text != "" {
			speeches = append(speeches, t.say(part.speaker, part.text))
		}
	}
	for _, call := range content.ToolCalls {
		speeches = append(speeches, t.say("call", call.Name+" "+call.Arguments))
	}
	return speeches
}

// speeches writes each text beside its speaker, indented so that it cannot pass for one.
func (v viewer) speeches(speeches []speech) {
	const speakerWidth, textWidth = len("assistant"), 66
	for _, s := range speeches {
		speaker := s.speaker
		for _, line := range wrapped(strings.TrimRight(printable.Lines(s.text), "\n"), textWidth) {
			margin := v.style.dim(fmt.Sprintf("%-*s", speakerWidth, speaker))
			fmt.Fprintln(v.w, strings.TrimRight("  "+margin+"  "+line, " "))
			speaker = ""
		}
	}
}

// wrapped breaks lines at spaces, so that they have at most width bytes unless a word is longer. It keeps their indentation.
func wrapped(text string, width int) (lines []string) {
	for line := range strings.SplitSeq(text, "\n") {
		for len(line) > width {
			space := strings.LastIndexByte(line[:width+1], ' ')
			if space <= 0 {
				space = width + strings.IndexByte(line[width:], ' ')
				if space < width {
					break
				}
			}
			lines = append(lines, line[:space])
			line = line[space+1:]
		}
		lines = append(lines, line)
	}
	return lines
}
