package check

import "github.com/tokentape/tokentape/analyze/stream"

var fieldTypeChange = &Check{
	ID:          "field-type-change",
	Level:       Note,
	Summary:     "a field changes its type within the stream",
	Explanation: "One JSON path has values of two types, such as a number and then an array. Null and absent do not count.",
	Blame:       nobody,
	Remedy: "Have typed clients accept both. Triton sends a tensor with one element as a scalar, and any other as an " +
		"array.",
	Run: marked(stream.TypeChange),
}
