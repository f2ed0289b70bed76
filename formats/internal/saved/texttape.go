// Package saved reads responses that people and other tools saved: pastes, curl's
// and grpcurl's output, logs of chunk objects, HAR and test cassettes.
package saved

import (
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/tape"
)

// TextTape is a tape in the text form.
var TextTape = source.Format{Recognises: isTextTape, Read: readTextTape}

var rowKind = regexp.MustCompile(`"kind"\s*:\s*"(request|request_chunk|response|chunk|end|loss|measured)"`)

// isTextTape looks past the first line, which may be damaged.
func isTextTape(f *source.File) bool {
	if f.Has("exchange", "kind") {
		return true
	}
	lines := strings.SplitN(f.Head, "\n", 5)
	for _, line := range lines[:min(len(lines), 4)] {
		if strings.HasPrefix(line, "{") && gjson.Get(line, "exchange").Exists() && rowKind.MatchString(line) {
			return true
		}
	}
	return false
}

func readTextTape(f *source.File, sink *source.Sink) error {
	rows := f.Reader()
	if first, _, _ := strings.Cut(strings.TrimSpace(f.Head), "\n"); strings.HasPrefix(first, "[") || strings.TrimSpace(first) == "{" {
		lines := rowPerLine(f, strings.HasPrefix(first, "["))
		defer lines.Close()
		rows = lines
	}
	for x, err := range tape.ReadText(rows) {
		if !sink.Pass(x, err) {
			break
		}
	}
	return nil
}

// rowPerLine undoes what jq does to a tape: indenting rows, or gathering them in an array.
func rowPerLine(f *source.File, inArray bool) io.ReadCloser {
	path := ""
	if inArray {
		path = "#"
	}
	r, w := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		w.CloseWithError(f.Walk(func(_ string, _ []int, row gjson.Result) bool {
			_, err := io.WriteString(w, oneLine(row.Raw)+"\n")
			return err == nil
		}, path))
	}()
	return awaitedPipe{r, done}
}

// An awaitedPipe's Close returns once its writer has stopped.
type awaitedPipe struct {
	*io.PipeReader
	done <-chan struct{}
}

func (p awaitedPipe) Close() error {
	err := p.CloseWithError(errors.New("no longer read"))
	<-p.done
	return err
}

// oneLine returns JSON without line breaks.
func oneLine(value string) string {
	if !strings.ContainsAny(value, "\r\n") {
		return value
	}
	return gjson.Get(value, "@ugly").Raw
}
