package check

import (
	"strings"

	"github.com/tokentape/tokentape/analyze/stream"
)

var missingSignature = &Check{
	ID:      "missing-signature",
	Level:   Warning,
	Summary: "a thinking block of Claude's has no signature",
	Explanation: "In Anthropic's dialect, a model with claude in its name stops normally, and a thinking block has no " +
		"signature or an empty one. Sending that block back in the next turn gets a 400. Other models, whose " +
		"servers seldom sign, and redacted blocks do not count.",
	Blame:       server,
	Remedy:      "Make the gateway pass signature_delta events on, before it closes the block.",
	FollowsFrom: []*Check{unclosedItem, eventOrder},
	Run: func(s *stream.Stream) *Evidence {
		// Nothing but the name shows whether the next turn goes to a server that wants signatures.
		if !s.Has(stream.Unsigned) || !stoppedNormally(s) || !strings.Contains(strings.ToLower(s.Model), "claude") {
			return nil
		}
		return marked(stream.Unsigned)(s)
	},
}
