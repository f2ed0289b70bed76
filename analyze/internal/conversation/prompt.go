package conversation

import (
	"fmt"
	"net/url"
	"unique"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
)

// A prompt is a request's, in enough detail to say where another first differs from it.
type prompt struct {
	// setup is shared with the many requests that have the same.
	setup           unique.Handle[setup]
	tools, messages hashList
	// system is of the field of that name, and billing of a block in it that some servers leave out.
	system, billing hash
}

// A setup is what seldom changes between requests.
type setup struct {
	server server
	// requestedModel may be an alias, for which the server's model changes.
	requestedModel string
	modelIsInBody  bool
	// toolSet is the same for the same tools in any order.
	toolSet hash
	// systemMessages is how many of the first messages are instructions.
	systemMessages int
	// isKeptByServer means that the messages are only the new ones.
	isKeptByServer bool
	settings       [len(dialect.CacheSettings)]uint32
	cache          dialect.CacheRequest

	toolsPath, systemPath, messagesPath string
}

// A server is a model at an address, which has one way of caching.
type server struct{ host, model string }

func (p *prompt) server() server { return p.setup.Value().server }

func newPrompt(h *hasher, s *stream.Stream, chat *dialect.Chat, messages []message) prompt {
	messages = messages[:len(messages)-1]
	body := s.Request.Body
	own := setup{
		server: server{hostOf(s.Exchange.Request.URL), s.Model}, requestedModel: s.Request.Model(), modelIsInBody: body.Has("model"),
		isKeptByServer: chat.IsKeptByServer(), cache: chat.CacheRequest(s.Dialect),
		toolsPath: chat.Tools.Path, systemPath: chat.System.Path, messagesPath: chat.Messages.Path,
	}
	for i, key := range dialect.CacheSettings {
		if setting := s.Request.At(key); setting.Exists() {
			own.settings[i] = uint32(h.asRead(setting))
		}
	}
	var toolHashes, messageHashes []hash
	for _, tool := range chat.Tools.Value.Elements() {
		if !isUnread(tool) {
			sum := h.asRead(tool)
			toolHashes = append(toolHashes, sum)
			own.toolSet += hashOf(sum)
		}
	}
	for i, m := range messages {
		messageHashes = append(messageHashes, m.hash)
		if m.Role == dialect.System && i == own.systemMessages {
			own.systemMessages++
		}
	}
	p := prompt{setup: unique.Make(own), tools: newHashList(toolHashes), messages: newHashList(messageHashes)}
	if chat.System.Value.Exists() {
		p.system = h.asRead(chat.System.Value)
	}
	if first := chat.System.Value.First(); dialect.IsBillingBlock(first) {
		p.billing = h.scalar(first.Get("text"))
	}
	return p
}

func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Host
}

// hasSameInstructions reports whether the model, the tools and the system prompt are all the same.
func (p *prompt) hasSameInstructions(other *prompt) bool {
	own, others := p.setup.Value(), other.setup.Value()
	return own.requestedModel == others.requestedModel && own.toolSet == others.toolSet && p.system == other.system &&
		p.messages.sharedPrefix(other.messages) >= max(own.systemMessages, others.systemMessages)
}

// changeFrom returns the first thing that keeps the previous prompt from being the start of this one, or "".
func (p *prompt) changeFrom(previous *prompt, readsBilling bool) (cause Cause, at string) {
	now, before := p.setup.Value(), previous.setup.Value()
	sameTools := p.tools.sharedPrefix(previous.tools)
	toolsDiffer := sameTools < max(p.tools.length, previous.tools.length)
	sameMessages := p.messages.sharedPrefix(previous.messages)
	messagesDiffer := sameMessages < previous.messages.length && !now.isKeptByServer && !before.isKeptByServer
	switch {
	case now.requestedModel != before.requestedModel && now.modelIsInBody:
		return ModelChanged, "model"
	case now.requestedModel != before.requestedModel || now.server.model != before.server.model:
		return ModelChanged, ""
	case toolsDiffer && now.toolSet == before.toolSet:
		return ToolsReordered, elementPath(now.toolsPath, sameTools, p.tools)
	case toolsDiffer:
		return ToolsChanged, elementPath(now.toolsPath, sameTools, p.tools)
	case p.system != previous.system || readsBilling && p.billing != previous.billing:
		return SystemChanged, now.systemPath
	case messagesDiffer && sameMessages < max(now.systemMessages, before.systemMessages):
		return SystemChanged, elementPath(now.messagesPath, sameMessages, p.messages)
	case messagesDiffer:
		return HistoryChanged, elementPath(now.messagesPath, sameMessages, p.messages)
	}
	for i, key := range dialect.CacheSettings {
		switch now.settings[i] {
		case before.settings[i]:
		case 0:
			return SettingsChanged, "" // it was removed, so it has no place in this body
		default:
			return SettingsChanged, key
		}
	}
	return "", ""
}

// elementPath returns the path of an element or, if the list ends before it, of the list.
func elementPath(path string, i int, list hashList) string {
	if i >= list.length {
		return path
	}
	return fmt.Sprintf("%s[%d]", path, i)
}
