package archive

import (
	"regexp"
	"strings"

	"github.com/tokentape/tokentape/formats/tape"
)

// connectionFailure matches the names of what aiohttp and Python raise when a connection breaks.
var connectionFailure = regexp.MustCompile(`^Client|^Server|Connection|OSError|TransferEncoding|ContentLength`)

// outcomeOf says how an exchange ended, from the name of the exception that its
// tool noted. Any other exception is the tool's verdict on a reply that it read
// to the end, and the reply is left to speak for itself.
func outcomeOf(exception string, gotBytes bool) tape.Outcome {
	switch {
	case strings.Contains(exception, "Timeout") || strings.Contains(exception, "Cancel"):
		return tape.ClientClosed
	case !gotBytes || connectionFailure.MatchString(exception):
		return tape.UpstreamError
	default:
		return tape.Complete
	}
}
