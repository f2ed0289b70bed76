package check

import "github.com/tokentape/tokentape/analyze/stream"

var splitCharacter = &Check{
	ID:          "split-character",
	Level:       Note,
	Summary:     "a character is split between reads",
	Explanation: "A read ends in the middle of a UTF-8 sequence. The body as a whole is valid.",
	Blame:       nobody,
	Remedy:      "Have the client decode UTF-8 incrementally, not one read at a time.",
	FollowsFrom: []*Check{bufferedStream},
	Run:         counted(stream.SplitCharacter, "read", "ended inside a character"),
}
