package saved

import (
	"slices"
	"strings"

	"github.com/tokentape/tokentape/formats/internal/literal"
)

// People often show only the part of each chat chunk that matters: its choice, its delta, or a fragment of a call.

// deltaKeys are the members that a delta may have.
var deltaKeys = []string{"role", "content", "reasoning", "reasoning_content", "refusal", "tool_calls", "function_call"}

// chunkAround returns the chat chunk of which v is a part, if it is one.
func (s *scanner) chunkAround(v literal.Value, at origin) (chunk literal.Value, isPart bool) {
	switch {
	case v.Get("delta").Kind == literal.Object && v.Has("finish_reason") && !v.Has("type"):
		return chatChunk(v), true
	case s.isDelta(v, at):
		return deltaChunk(v), true
	case strings.HasSuffix(v.Class, "DeltaToolCall") || at.depth <= 1 && isCallFragment(v):
		return deltaChunk(object(member("tool_calls", literal.Value{Kind: literal.List, Items: []literal.Value{v}}))), true
	}
	return v, false
}

// isDelta tells a delta from a message of the request, which has the same members.
func (s *scanner) isDelta(v literal.Value, at origin) bool {
	if v.Class != "" {
		return strings.Contains(v.Class, "Delta") && v.Has("content") && v.Has("role")
	}
	isForeign := func(item literal.Value) bool { return !slices.Contains(deltaKeys, item.Key) }
	role := v.Get("role").Text
	if len(v.Items) == 0 || slices.ContainsFunc(v.Items, isForeign) || role != "" && role != assistant.Text {
		return false
	}
	if strings.HasSuffix(strings.TrimRight(strings.ToLower(at.label), `:=" `), "delta") {
		return true
	}
	last := s.last()
	followsPart := last != nil && last.isPart
	isPipedFromCurl := s.filtered && len(s.commands) > 0
	// An empty message may be a request's too, so it only vouches for the next line.
	if role != "" && v.Get("content").Text == "" {
		s.afterOpening = s.place
		s.afterOpening.prose++
	}
	followsOpening := role == "" && s.afterOpening == s.place
	return at.depth == 0 && (followsPart || followsOpening || isPipedFromCurl || slices.ContainsFunc(v.Get("tool_calls").Items, isCallFragment))
}

// isCallFragment goes by the index, which a whole call does not have.
func isCallFragment(v literal.Value) bool {
	function := v.Get("function")
	return v.Get("index").Kind == literal.Number && (function.Has("arguments") || function.Has("name")) && !function.Has("parameters")
}

func deltaChunk(delta literal.Value) literal.Value {
	return chatChunk(object(member("index", zero), member("delta", delta)))
}

// partInJSON adds a JSON value if it is a part of a chunk, and reports whether it was.
func (s *scanner) partInJSON(value string) bool {
	const longestPart = 1 << 16
	if len(value) > longestPart {
		return false
	}
	v := literal.Parse(value).Value
	if v.Kind == literal.List {
		return slices.ContainsFunc(v.Items, isCallFragment) && s.printedValue(v, origin{})
	}
	if len(v.Items) <= 2 && v.Get("delta").Kind == literal.Object && !v.Has("type") && !v.Has("finish_reason") {
		return s.printedValue(v.Get("delta"), origin{label: "delta"})
	}
	_, isPart := s.chunkAround(v, origin{})
	return isPart && s.printedValue(v, origin{})
}
