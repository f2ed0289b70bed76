package dialect

import (
	"bytes"
	"net/url"
	"strings"

	"github.com/tokentape/tokentape/formats/jsonview"
)

// A Request is what a client asked for, as far as it bears on the response.
// Dialects spell the same settings in a few ways, and its methods accept them all.
type Request struct {
	// Path has no query and no trailing slash.
	Path string
	// Resumes means that the client asked for the rest of a stream that it had begun.
	Resumes bool
	// Body is Missing if the request was not recorded or is not JSON.
	Body jsonview.Value
}

// NewRequest describes a request by its path and query and its parsed body.
func NewRequest(target string, body jsonview.Value) Request {
	path, query, _ := strings.Cut(target, "?")
	return Request{Path: strings.TrimSuffix(path, "/"), Resumes: strings.Contains(query, "starting_after="), Body: body}
}

// setting returns the first of the keys that is set, at the top or among the parameters.
func (r *Request) setting(keys ...string) value {
	for _, holder := range [...]string{"", "parameters", "sampling_params", "options", "generationConfig", "generation_config", "inferenceConfig"} {
		settings := r.Body
		if holder != "" {
			settings = settings.Get(holder)
		}
		if !settings.Exists() {
			continue
		}
		for _, key := range keys {
			if v := settings.Get(key); v.Exists() {
				return v
			}
		}
	}
	return value{}
}

// At returns the value of the body at a path of keys, which dots divide.
func (r *Request) At(path string) jsonview.Value {
	v := r.Body
	for key := range strings.SplitSeq(path, ".") {
		v = v.Get(key)
	}
	return v
}

// Model returns the model named in the body or the path, or "".
func (r *Request) Model() string {
	if model := r.Body.Get("model"); model.HasText() {
		return model.Text()
	}
	for _, marker := range [...]string{"/models/", "/model/", "/deployments/"} {
		if _, rest, found := strings.Cut(r.Path, marker); found {
			name, _, hasMore := strings.Cut(rest, "/")
			if !hasMore {
				name, _, _ = strings.Cut(name, ":") // Gemini's method
			}
			if plain, err := url.PathUnescape(name); err == nil {
				return plain
			}
		}
	}
	return ""
}

// MaxTokens returns the most tokens that each choice may have, or 0 for no known limit.
func (r *Request) MaxTokens() int {
	limit := r.setting("max_completion_tokens", "max_tokens", "max_output_tokens", "max_new_tokens",
		"maxOutputTokens", "maxTokens", "n_predict", "num_predict")
	return max(limit.IntOr(0), 0)
}

// Generations returns how many choices the server was asked to generate, shown or not.
func (r *Request) Generations() int {
	prompts := 1
	if list := r.Body.Get("prompt"); is(list, jsonview.Array) && !is(list.First(), jsonview.Number) {
		prompts = list.Len()
	}
	return max(prompts, 1) * max(r.setting("n", "candidateCount", "n_cmpl").IntOr(1), r.setting("best_of").IntOr(1), 1)
}

// StreamsByPath reports whether the endpoint is one that always streams.
func (r *Request) StreamsByPath() bool {
	return endsIn(":streamGenerateContent", ":streamRawPredict", "/generate_stream", "/infer_stream",
		"/converse-stream", "/invoke-with-response-stream")(r)
}

// WantsStream reports whether the client asked for a stream, of a server that speaks the dialect.
func (r *Request) WantsStream(d *Dialect) bool {
	if stream := r.setting("stream"); isBool(stream) {
		return is(stream, jsonview.True)
	}
	return r.StreamsByPath() || d.StreamsByDefault && r.Body.Exists()
}

// WantsUsage reports whether the client asked for a usage event.
func (r *Request) WantsUsage() bool {
	return is(r.Body.Get("stream_options").Get("include_usage"), jsonview.True)
}

// WantsExtras reports whether the client asked for thinking or a search, which some servers bill without saying so.
func (r *Request) WantsExtras() bool {
	return r.setting("reasoning_effort", "reasoning", "thinking", "thinkingConfig", "web_search_options", "search_parameters").Exists()
}

// WantsReasoningSummary reports whether the client asked for a summary of the reasoning.
func (r *Request) WantsReasoningSummary() bool {
	thinking := r.Body.Get("thinking").Or(r.Body.Get("additionalModelRequestFields").Get("thinking"))
	google := r.Body.Get("extra_body").Get("google").Get("thinking_config")
	return thinking.Get("display").Is("summarized") || is(google.Get("include_thoughts"), jsonview.True) ||
		r.Body.Get("reasoning").Get("summary").HasText() || r.Body.Get("reasoning_effort").Get("summary").HasText()
}

// IgnoresEOS reports whether the client forbade the model to stop, as benchmarks do.
func (r *Request) IgnoresEOS() bool { return is(r.setting("ignore_eos"), jsonview.True) }

// WantsEcho reports whether the client asked to get the prompt back.
func (r *Request) WantsEcho() bool {
	return is(r.setting("echo", "return_full_text"), jsonview.True) || is(r.setting("exclude_input_in_output"), jsonview.False)
}

// WantsSpecialTokens reports whether the client asked to see special tokens.
func (r *Request) WantsSpecialTokens() bool {
	return is(r.setting("skip_special_tokens"), jsonview.False)
}

// RawPrompt returns the prompt of a request that gives the model plain text
// rather than a conversation.
func (r *Request) RawPrompt() (string, bool) {
	prompt := r.rawPrompt()
	return prompt.Text(), prompt.Exists()
}

func (r *Request) rawPrompt() value {
	for _, key := range [...]string{"prompt", "text_input", "inputs", "text", "inputText"} {
		if prompt := r.Body.Get(key); is(prompt, jsonview.String) {
			return prompt
		}
	}
	return value{}
}

// AddsToPrompt reports whether the model reads more than the raw prompt: a suffix or an image.
func (r *Request) AddsToPrompt() bool {
	return r.Body.Get("suffix").Exists() || r.Body.Get("input_suffix").Exists() || r.Body.Get("image_data").Exists()
}

// HasOnePrompt reports whether the request is known to give the model a single text or list of token ids.
func (r *Request) HasOnePrompt() bool {
	return r.rawPrompt().Exists() || is(r.Body.Get("input_ids").First(), jsonview.Number)
}

// AppendPrompt appends the raw prompt, or else the words of the last user message.
func (r *Request) AppendPrompt(to []byte) []byte {
	if prompt := r.rawPrompt(); prompt.Exists() {
		return prompt.AppendText(to)
	}
	input := r.Body.Get("input")
	if prompt := input.Get("prompt").Or(input).Or(r.Body.Get("message")); prompt.HasText() {
		return prompt.AppendText(to)
	}
	var last value
	for _, message := range r.Body.Get("messages").Or(r.Body.Get("contents")).Or(input.Get("messages")).Or(input).Elements() {
		if role := message.Get("role"); role.Is("user") || !role.Exists() {
			last = message.Get("content").Or(message.Get("parts"))
		}
	}
	to = last.AppendText(to)
	for _, part := range last.Elements() {
		to = part.Get("text").AppendText(to)
	}
	return to
}

// Mentions reports whether any string in the request holds the text.
func (r *Request) Mentions(text string) bool { return mentions(r.Body, []byte(text)) }

func mentions(v value, text []byte) bool {
	children := v.Elements()
	if is(v, jsonview.Object) {
		children = v.Members()
	}
	for _, child := range children {
		if mentions(child, text) {
			return true
		}
	}
	return bytes.Contains(v.Bytes(), text)
}
