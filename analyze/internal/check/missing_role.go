package check

import "github.com/tokentape/tokentape/analyze/stream"

var missingRole = &Check{
	ID:      "missing-role",
	Level:   Warning,
	Summary: "no delta has a role",
	Explanation: "A chat stream finishes with output and no error, and no delta of any choice says whose it is. OpenAI's Node " +
		"SDK then throws as it puts the message together. A role that comes late or is repeated does not count.",
	Blame:  server,
	Remedy: `Make the server send "role":"assistant" in each choice's first delta.`,
	Run: func(s *stream.Stream) *Evidence {
		if !s.LacksRole || !s.Streamed || len(s.Outputs) == 0 || !isComplete(s) || !s.Finished() {
			return nil
		}
		return at(int(s.Outputs[0].Event), "neither the first output nor any other event has a role")
	},
}
