package saved

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/internal/literal"
)

// hidden is how much of a chunk stands behind "..." or "[Object]".
type hidden uint8

const (
	hidesNothing hidden = iota
	hidesDetails        // such as usage or a finish reason, but no output
	hidesOutput
)

var (
	// unreadKeys end the keys of values that no check reads, and that printers often hide for lying deep.
	unreadKeys = []string{
		"tokens_details", "TokensDetails", "cache_creation", "server_tool_use", "logprobs", "filter_results",
		"safetyRatings", "safety_ratings", "annotations", "tools", "sdk_http_response", "sdkHttpResponse",
	}
	// envelopeKeys are the members that every chunk repeats, and that people therefore strike out.
	envelopeKeys = []string{"id", "object", "created", "created_at", "model", "system_fingerprint"}
)

// hiddenIn returns how much of a chunk is not shown.
func hiddenIn(chunk literal.Value) hidden { return hiddenInValue(without(chunk, envelopeKeys...)) }

func hiddenInValue(v literal.Value) hidden {
	if v.Unclosed {
		return hidesOutput
	}
	if slices.ContainsFunc(unreadKeys, func(ending string) bool { return strings.HasSuffix(v.Key, ending) }) {
		return hidesNothing
	}
	most := hidesNothing
	switch {
	case v.Abridged && (v.Has("choices") || v.Has("delta") || v.Has("candidates")):
		most = hidesDetails
	case v.Abridged:
		most = hidesOutput
	}
	for _, item := range v.Items {
		most = max(most, hiddenInValue(item))
	}
	kind := v.Get("type").Text
	if v.Key == "usage" || kind == "message_start" || kind == "response.created" {
		return min(most, hidesDetails)
	}
	return most
}

// hasShortenedString reports whether a person seems to have put dots in place of a part of a
// string. Models write dots too, so only the strings that must be whole to be right are looked at:
// a call's name and arguments, and the text that the Responses API sends again at the end.
func hasShortenedString(payload string) bool {
	if !framing.HasDots(payload) {
		return false
	}
	chunk := literal.Parse(payload).Value
	return isShortened(chunk, strings.HasPrefix(chunk.Get("type").Text, "response."))
}

func isShortened(v literal.Value, restatesText bool) bool {
	switch {
	case v.Kind != literal.String:
		return slices.ContainsFunc(v.Items, func(item literal.Value) bool { return isShortened(item, restatesText) })
	case v.Key == "name":
		return framing.HasDots(v.Text)
	case v.Key == "arguments" || v.Key == "partial_json":
		return framing.HasDots(v.Text) && (restatesText || !gjson.Valid(v.Text))
	}
	return restatesText && v.Key == "text" && framing.HasDots(v.Text)
}
