// Package saved reads responses that people and other tools saved: pastes, curl's
// and grpcurl's output, logs of chunk objects, HAR and test cassettes.
package saved

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/tape"
)

// TextTape is a tape in the text form.
var TextTape = source.Format{Recognises: isTextTape, Read: readTextTape}

var rowKind = regexp.MustCompile(`"kind"\s*:\s*"(request|request_chunk|response|chunk|end|loss|measured)"`)

// isTextTape looks past the first line, which may be damaged or far too long to parse.
func isTextTape(f *source.File) bool {
	lines := strings.SplitN(f.Head, "\n", 5)
	for _, line := range lines[:min(len(lines), 4)] {
		if strings.HasPrefix(line, "{") && gjson.Get(line, "exchange").Exists() && rowKind.MatchString(line) {
			return true
		}
	}
	return f.Has("exchange", "kind")
}

func readTextTape(f *source.File, sink *source.Sink) error {
	for x, err := range tape.ReadText(f.Reader()) {
		if !sink.Pass(x, err) {
			break
		}
	}
	return nil
}

// oneLine returns JSON without line breaks.
func oneLine(value string) string {
	if !strings.ContainsAny(value, "\r\n") {
		return value
	}
	return gjson.Get(value, "@ugly").Raw
}
