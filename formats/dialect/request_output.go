package dialect

import "github.com/tokentape/tokentape/formats/jsonview"

// WantsJSON reports whether the client asked for the text to be one JSON value.
func (r *Request) WantsJSON() bool {
	body := r.Body
	format := body.Get("response_format").Or(body.Get("text").Get("format")).Or(body.Get("output_config").Get("format")).
		Or(body.Get("output_format")).Or(body.Get("outputConfig").Get("textFormat"))
	if kind := format.Get("type"); kind.Is("json_object") || kind.Is("json_schema") {
		return true
	}
	if ollama := body.Get("format"); ollama.Is("json") || is(ollama, jsonview.Object) && ollama.Len() > 0 {
		return true
	}
	gemini := body.Get("generationConfig").Or(body.Get("generation_config"))
	return gemini.Get("responseMimeType").Or(gemini.Get("response_mime_type")).Or(format.Get("mime_type")).Is("application/json")
}

// HasPrefill reports whether the conversation ends with the start of the answer, which the reply only continues.
func (r *Request) HasPrefill() bool {
	var role value
	for _, message := range r.Body.Get("messages").Or(r.Body.Get("contents")).Or(r.Body.Get("input")).Elements() {
		role = message.Get("role")
	}
	return role.Is("assistant") || role.Is("model")
}

// StopStrings returns the strings at which the client asked for generation to stop.
func (r *Request) StopStrings() []string {
	stops := r.setting("stop", "stop_sequences", "stopSequences")
	if stops.HasText() {
		return []string{stops.Text()}
	}
	var texts []string
	for _, stop := range stops.Elements() {
		if stop.HasText() {
			texts = append(texts, stop.Text())
		}
	}
	return texts
}

// KeepsStopString reports whether the client asked to get the stop string with the text.
func (r *Request) KeepsStopString() bool {
	return is(r.setting("include_stop_str_in_output"), jsonview.True) || is(r.setting("no_stop_trim"), jsonview.True)
}

// SetsMinimumLength reports whether the client kept the model from stopping early.
func (r *Request) SetsMinimumLength() bool {
	return r.IgnoresEOS() || r.setting("min_tokens", "min_new_tokens").IntOr(0) > 0
}
