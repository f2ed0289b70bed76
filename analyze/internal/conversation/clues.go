package conversation

import (
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/jsonview"
)

// A clue is something in a request that an earlier turn may have offered.
type clue struct {
	key  hash
	kind clueKind
	// skipped is how many later replies the history has.
	skipped uint8
}

type clueKind uint8

// The kinds of clue, the surest first.
const (
	responseID clueKind = iota
	threadID
	// replyAndHistory is the reply together with all that came before it.
	replyAndHistory
	// toolCall is one call with its id. It holds when the client dropped the reply's text.
	toolCall
	// replyAndLastMessage holds when older messages were edited or dropped.
	replyAndLastMessage
	// replyAlone counts only if no other request got that reply.
	replyAlone
	// historyAlone holds when the client rewrote the reply. Many conversations open
	// alike, so it counts only past a first turn, or where the reply did not come whole.
	historyAlone
)

const (
	// Shorter ids, like call_0, recur in every conversation.
	minCallIDLength = 16
	// Shorter replies, like "Done.", say nothing about where they came from.
	minReplySize = 20
	// maxReplies is how many of the last replies in a history are looked for, in case a tape lacks some turns.
	maxReplies = 4
	// maxChoices is how many of a response's choices a client may be seen to continue.
	maxChoices = 8
	// maxCalls is how many of a reply's tool calls serve as clues.
	maxCalls = 8
)

func (k clueKind) key(h hash) hash { return hashOf(k).then(h) }

// cluesTo returns what ties a reply to the turn that gave it. That turn offers the same.
func cluesTo(r *reply, before context) (clues []clue) {
	add := func(kind clueKind, h hash) { clues = append(clues, clue{key: kind.key(h), kind: kind}) }
	sum := r.hash()
	add(replyAndHistory, sum.then(before.history))
	for _, call := range r.identifiedCalls {
		add(toolCall, call)
	}
	if r.size > 0 {
		add(replyAndLastMessage, sum.then(before.last))
	}
	if r.size >= minReplySize {
		add(replyAlone, sum)
	}
	add(historyAlone, before.history)
	return clues
}

// offersOf returns the keys by which later turns may refer to this one.
func offersOf(h *hasher, s *stream.Stream, chat *dialect.Chat, messages []message) (offers []hash) {
	if s.Refused {
		return nil // a later turn continues the retry
	}
	if s.ResponseID != "" {
		offers = append(offers, responseID.key(hashOf(s.ResponseID)))
	}
	if chat.Thread != "" {
		offers = append(offers, threadID.key(hashOf(chat.Thread)))
	}
	before := messages[len(messages)-1].context
	for _, choice := range s.Choices[:min(len(s.Choices), maxChoices)] {
		for _, c := range cluesTo(streamedReply(h, s, choice), before) {
			offers = append(offers, c.key)
		}
	}
	return offers
}

func streamedReply(h *hasher, s *stream.Stream, choice stream.Choice) *reply {
	var r reply
	r.addText([]byte(s.Text(choice.Index, stream.IsText)))
	for c := range s.ChannelsOf(choice) {
		if c.Type == dialect.Arguments {
			r.addCall(h, c.Call.ID, c.Call.Name, c.Meant)
		}
	}
	return &r
}

// cluesOf returns what a request says of the turn before it, in the order in which to try them.
func cluesOf(h *hasher, chat *dialect.Chat, messages []message) (clues []clue) {
	if chat.Previous != "" {
		return []clue{{key: responseID.key(hashOf(chat.Previous)), kind: responseID}}
	}
	if chat.Thread != "" {
		return []clue{{key: threadID.key(hashOf(chat.Thread)), kind: threadID}}
	}
	messages = messages[:len(messages)-1]
	var skipped uint8
	for rest := messages; skipped < maxReplies; {
		start, end := lastReply(rest)
		if start == end {
			break
		}
		// A reply at the very end may be the opening words that the client wants the model to go on from.
		isPrefill := end == len(messages)
		for _, c := range cluesTo(quotedReply(h, rest[start:end]), rest[start].context) {
			c.skipped = skipped
			if c.kind != historyAlone || skipped == 0 && !isPrefill {
				clues = append(clues, c)
			}
		}
		if !isPrefill {
			skipped++
		}
		rest = rest[:start]
	}
	return clues
}

// lastReply returns the bounds of the last run of the model's messages.
func lastReply(messages []message) (start, end int) {
	end = len(messages)
	for end > 0 && messages[end-1].Role != dialect.Assistant {
		end--
	}
	start = end
	for start > 0 && messages[start-1].Role == dialect.Assistant {
		start--
	}
	return start, end
}

func quotedReply(h *hasher, messages []message) *reply {
	var r reply
	var text []byte
	for _, m := range messages {
		for block := range m.Blocks() {
			switch {
			case block.Type == dialect.TextBlock:
				text = block.Value.AppendText(text)
			case block.Type == dialect.CallBlock && block.Value.Kind() == jsonview.String:
				r.addCall(h, block.ID, block.Name, block.Value.Bytes())
			case block.Type == dialect.CallBlock:
				r.addCall(h, block.ID, block.Name, block.Value.Raw())
			}
		}
	}
	r.addText(text)
	return &r
}
