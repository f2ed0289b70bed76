package analyze

import (
	"math"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/kserve"
)

// Content is what the server meant to say in choice 0, with any repetition undone.
type Content struct {
	Text      string     `json:"text"`
	Reasoning string     `json:"reasoning"`
	Refusal   string     `json:"refusal"`
	ToolCalls []ToolCall `json:"tool_calls"`
	// Tensors are the outputs, one entry per tensor per message.
	Tensors []Tensor `json:"tensors"`
}

// A ToolCall is a call of one of the client's tools.
type ToolCall struct {
	ID        *string `json:"id"`
	Name      string  `json:"name"`
	Arguments string  `json:"arguments"`
}

// A Tensor is a named array of a KServe or Triton inference.
type Tensor struct {
	Name     string  `json:"name"`
	Datatype string  `json:"datatype"`
	Shape    []int64 `json:"shape"`
	// Values are flat: bool, int64, uint64, float64 or, for BYTES, string. Numbers
	// that JSON lacks are the strings "NaN", "Infinity" and "-Infinity".
	Values []any `json:"values"`
}

func contentOf(s *stream.Stream) *Content {
	content := &Content{
		Text: s.Text(0, stream.IsText), Reasoning: s.Text(0, dialect.ChannelType.IsReasoning),
		Refusal:   s.Text(0, func(t dialect.ChannelType) bool { return t == dialect.Refusal }),
		ToolCalls: []ToolCall{}, Tensors: []Tensor{},
	}
	for _, c := range s.Channels {
		if c.Type == dialect.Arguments && c.Choice == 0 {
			content.ToolCalls = append(content.ToolCalls, ToolCall{nonZero(c.Call.ID), c.Call.Name, string(c.Meant)})
		}
	}
	for _, t := range s.Tensors {
		content.Tensors = append(content.Tensors, Tensor{t.Name, t.Datatype, t.Shape, jsonValues(t.Tensor)})
	}
	return content
}

func jsonValues(t *kserve.Tensor) []any {
	values := make([]any, t.Len())
	for i := range values {
		values[i] = t.At(i)
		switch n, _ := values[i].(float64); {
		case math.IsNaN(n):
			values[i] = "NaN"
		case math.IsInf(n, 1):
			values[i] = "Infinity"
		case math.IsInf(n, -1):
			values[i] = "-Infinity"
		}
	}
	return values
}
