package dialect

import (
	"bytes"
	"cmp"
	"iter"
	"strings"
	"time"

	"github.com/tokentape/tokentape/formats/jsonview"
)

// A Chat is the prompt of a request that holds a conversation, whichever API spells it.
type Chat struct {
	// Tools is a list. System is the field that holds the instructions, where they are not
	// among the messages. Messages is a list or, in some APIs, the user's words alone.
	Tools, System, Messages Section
	// Previous is the id of the response that the request continues, or "".
	Previous string
	// Thread is the id of a conversation that the server keeps, or "".
	Thread string

	body value
}

// A Section is a part of a prompt, and its path in the request's body.
type Section struct {
	Path  string
	Value jsonview.Value
}

// Key returns the member of the body that holds the section.
func (s Section) Key() string {
	return s.Path[:strings.IndexAny(s.Path+".", ".[")]
}

func firstSection(holder value, prefix string, keys ...string) Section {
	for _, key := range keys {
		if v := holder.Get(key); v.Exists() {
			return Section{prefix + key, v}
		}
	}
	return Section{}
}

// Chat returns the request's conversation, if it is a request of that kind to a server that speaks the dialect.
func (r *Request) Chat(d *Dialect) (chat Chat, isChat bool) {
	body := r.Body
	chat.body = body
	chat.Messages = firstSection(body, "", "messages", "contents", "chat_history", "input")
	if nested := body.Get("input").Get("messages"); nested.Exists() {
		chat.Messages = Section{"input.messages", nested}
	}
	chat.Previous = body.Get("previous_response_id").Or(body.Get("previous_interaction_id")).Text()
	thread := body.Get("conversation")
	chat.Thread = thread.Get("id").Or(thread).Text()

	messages := chat.Messages.Value
	hasMessages := is(messages.First(), jsonview.Object) || is(messages, jsonview.String)
	if !d.IsKnown() || d.Untemplated || !hasMessages && chat.Previous == "" && chat.Thread == "" {
		return Chat{}, false
	}
	chat.System = firstSection(body, "", "system", "instructions", "systemInstruction", "system_instruction", "preamble")
	chat.Tools = toolsOf(body)
	return chat, true
}

func toolsOf(body value) Section {
	if tools := firstSection(body.Get("toolConfig"), "toolConfig.", "tools"); tools.Value.Exists() {
		return tools
	}
	if tools := firstSection(body.Get("parameters"), "parameters.", "tools"); tools.Value.Exists() {
		return tools
	}
	tools := firstSection(body, "", "tools", "functions")
	declared := firstSection(tools.Value.First(), "tools[0].", "functionDeclarations", "function_declarations")
	if tools.Value.Len() == 1 && declared.Value.Exists() {
		return declared // Gemini has all the functions in one tool
	}
	return tools
}

// ToolNames returns the tools' names in order. A server's own tool goes by its type.
func (c *Chat) ToolNames() (names []string) {
	for _, tool := range c.Tools.Value.Elements() {
		if !tool.Has("cachePoint") {
			names = append(names, cmp.Or(toolName(tool).Text(), nameOfOther(tool)))
		}
	}
	return names
}

// All yields the messages with their positions.
func (c *Chat) All() iter.Seq2[int, ChatMessage] {
	return func(yield func(int, ChatMessage) bool) {
		if is(c.Messages.Value, jsonview.String) {
			yield(0, ChatMessage{User, c.Messages.Value})
			return
		}
		for i, v := range c.Messages.Value.Elements() {
			if !yield(i, ChatMessage{roleOf(v), v}) {
				return
			}
		}
	}
}

// HasHistory reports whether the request may continue another: it holds a reply, or names one.
func (c *Chat) HasHistory() bool {
	for _, m := range c.All() {
		if m.Role == Assistant {
			return true
		}
	}
	return c.IsKeptByServer()
}

// IsKeptByServer reports whether the messages are only the new ones, since the server has the others.
func (c *Chat) IsKeptByServer() bool { return c.Previous != "" || c.Thread != "" }

// CacheSettings are the settings that some server puts into the prompt, or into the key of its cache.
// Each is a path for [Request.At].
var CacheSettings = [...]string{
	"tool_choice", "parallel_tool_calls", "thinking", "reasoning", "reasoning_effort", "output_config", "response_format", "text",
	"verbosity", "speed", "service_tier", "prompt_cache_key", "cache_salt", "chat_template_kwargs", "think", "format",
	"cachedContent", "additionalModelRequestFields", "toolConfig.toolChoice", "toolConfig.functionCallingConfig",
	"generationConfig.thinkingConfig", "options.num_ctx",
}

// CacheMarks are the keys with which a client asks for the prompt so far to be cached.
var CacheMarks = [...]string{"cache_control", "cachePoint", "prompt_cache_breakpoint"}

// IsBillingBlock reports the block that Claude Code puts first in its system prompt. It
// may differ in every request, and Anthropic's API and vLLM take it out before the model reads it.
func IsBillingBlock(block jsonview.Value) bool {
	return bytes.HasPrefix(block.Get("text").Peek(), []byte(`"x-anthropic-billing-header:`))
}

// DefaultCacheLifetime is how long a prompt stays cached if the request does not say.
const DefaultCacheLifetime = 5 * time.Minute

// A CacheRequest is what a client asked of the prompt cache.
type CacheRequest struct {
	// MarksMessages means that a mark covers some of the messages. HasMarks is true also if only tools or instructions have one.
	HasMarks, MarksMessages bool
	// NeedsMarks means that the API caches nothing without a mark.
	NeedsMarks bool
	Lifetime   time.Duration
}

// CacheRequest returns what the request asks of the cache of a server that speaks the dialect.
func (c *Chat) CacheRequest(d *Dialect) CacheRequest {
	options := c.body.Get("prompt_cache_options")
	asked := CacheRequest{NeedsMarks: d.CachesOnlyMarked || options.Get("mode").Is("explicit"), Lifetime: DefaultCacheLifetime}
	mark := c.body.Get("cache_control")
	for _, m := range c.All() {
		mark = lastMark(m.Value.Get("content")).Or(m.Value.Get("cache_control")).Or(mark)
	}
	asked.MarksMessages = mark.Exists()
	mark = mark.Or(lastMark(c.System.Value)).Or(lastMark(c.Tools.Value))
	asked.HasMarks = mark.Exists()
	lifetime := mark.Get("ttl").Or(options.Get("ttl")).Or(c.body.Get("prompt_cache_retention"))
	if stated, err := time.ParseDuration(lifetime.Text()); err == nil && stated > 0 {
		asked.Lifetime = stated
	}
	return asked
}

func lastMark(blocks value) (mark value) {
	for _, block := range blocks.Elements() {
		for _, key := range CacheMarks {
			mark = block.Get(key).Or(mark)
		}
	}
	return mark
}
