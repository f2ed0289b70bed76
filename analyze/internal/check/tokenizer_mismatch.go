package check

// TokenizerMismatch is decided over a whole run, by package run.
var TokenizerMismatch = &Check{
	ID:      "tokenizer-mismatch",
	Level:   Warning,
	Summary: "the given tokenizer is not the one that the server counts with",
	Explanation: "In most of a model's replies, the count by --tokenizer differs from the server's by more than 3% and " +
		"a few stop tokens. A few such replies among many do not count, nor do replies with tool calls, several " +
		"choices or a fault in their text. Tokenizers that count alike cannot be told apart. It is also raised " +
		"for a benchmark file whose tool counted with a tokenizer that, by its name or its counts, is not the model's.",
	Blame: "the choice of --tokenizer, or a gateway that counts with another model's tokenizer",
	Remedy: "Pass the model's own tokenizer, as --tokenizer MODEL=X if the run has several models. Until then, " +
		"distrust the figures of requests whose token_source is tokenizer or benchmark.",
}

// SpoilsCounts reports whether a finding is reason enough for the text and the server's count to disagree.
func SpoilsCounts(id string) bool {
	c := All[Position(id)]
	return c.Level == Error || c == lostSpaces || c == promptEcho
}
