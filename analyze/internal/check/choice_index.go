package check

import "github.com/tokentape/tokentape/analyze/stream"

var choiceIndex = &Check{
	ID:      "choice-index",
	Level:   Error,
	Summary: "one answer is spread over several choice indexes",
	Explanation: "In chat or completions, one generation was asked for and the output has two or more choice indexes; or, " +
		"with no request, four or more rising indexes have one event each and only the last finishes. Clients keep " +
		"only choice 0. tokentape reads the pieces as one choice, in the order of their arrival. Choices that each " +
		"finish, a batch of prompts, and one constant index do not count.",
	Blame:  server,
	Remedy: "Make the server give every event of one answer the index 0. It is not a count of chunks or of content blocks.",
	Run:    marked(stream.BadChoiceIndex),
}
