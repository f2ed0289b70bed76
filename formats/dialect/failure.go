package dialect

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/tokentape/tokentape/formats/jsonview"
)

// Errors in a stream, for [Dialect.errorEvent].
const (
	openaiErrorEvent = `data: {"error":{"message":%s,"type":"server_error","code":500}}`
	plainErrorEvent  = `data: {"error":%s}`
)

// ErrorEvent returns the SSE event by which a server of this dialect reports an error midway.
func (d *Dialect) ErrorEvent(message string) string {
	quoted, _ := json.Marshal(message) // a string always can be
	return fmt.Sprintf(cmp.Or(d.errorEvent, openaiErrorEvent), quoted) + "\n\n"
}

// failure adds the error in one of the places where servers put it.
func (out *facts) failure(problem value) {
	if problem.HasText() || problem.Len() > 0 {
		out.add(Fact{Kind: Failure, Text: ErrorMessage(problem)})
	}
}

// commonFailure looks for an error where any dialect may have one.
func (out *facts) commonFailure(event value) {
	switch problem := event.Get("error"); {
	case problem.HasText() || problem.Len() > 0:
		out.failure(problem)
	case string(out.name) == "error" || event.Get("type").Is("error") || event.Get("object").Is("error"):
		out.add(Fact{Kind: Failure, Text: ErrorMessage(event)})
	}
}

// gatewayFailure looks for the errors of servers that have OpenAI's choices but not its way of failing.
func (out *facts) gatewayFailure(event value) {
	if status := event.Get("base_resp"); status.Get("status_code").IntOr(0) != 0 { // MiniMax
		out.failure(status.Get("status_msg").Or(status))
		return
	}
	if event.Get("choices").Exists() || event.Get("usage").Exists() {
		return
	}
	code := event.Get("code").Or(event.Get("error_code"))
	if event.Get("detail").Exists() || code.IntOr(0) >= http.StatusBadRequest {
		out.failure(event)
	}
}

// ErrorMessage finds the words in an error of any common shape.
func ErrorMessage(problem jsonview.Value) string {
	if problem.HasText() {
		return problem.Text()
	}
	for _, key := range [...]string{"message", "error", "detail", "Message", "msg", "error_msg"} {
		if inner := problem.Get(key); inner.HasText() || inner.Len() > 0 {
			return ErrorMessage(inner)
		}
	}
	if first := problem.First(); first.Exists() {
		return ErrorMessage(first)
	}
	return compact(problem.Raw())
}

func compact(text []byte) string {
	var out bytes.Buffer
	if json.Compact(&out, text) != nil {
		return string(text)
	}
	return out.String()
}
