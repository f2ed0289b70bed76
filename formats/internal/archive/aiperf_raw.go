package archive

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/tape"
)

// AIPerfRaw is AIPerf's profile_export_raw.jsonl, with every event and its time.
var AIPerfRaw = source.Format{
	Recognises: func(f *source.File) bool { return f.Has("start_perf_ns", "responses") },
	Read:       readAIPerfRaw(nil),
	At: func(path string, peek source.Peek) source.Format {
		return source.Format{Read: readAIPerfRaw(aiperfCountsBeside(path, peek))}
	},
}

// readAIPerfRaw takes AIPerf's token counts by request id.
func readAIPerfRaw(counts map[string]tokenCounts) func(*source.File, *source.Sink) error {
	return func(f *source.File, sink *source.Sink) error {
		readAIPerf(f, sink, func(record gjson.Result) (*tape.Exchange, error) {
			x, err := aiperfEvents(record, sink)
			if err == nil {
				attachCounts(x, aiperf, counts[record.Get("metadata.x_request_id").Str])
			}
			return x, err
		})
		return nil
	}
}

var aiperfRawSuffix = regexp.MustCompile(`_raw(\.jsonl[.a-z]*)$`)

// aiperfCountsBeside returns token counts by request id, from the records next
// to a raw export. AIPerf does not ask for usage, so these are often the only counts.
func aiperfCountsBeside(rawPath string, peek source.Peek) map[string]tokenCounts {
	counts := map[string]tokenCounts{}
	if !aiperfRawSuffix.MatchString(rawPath) {
		return counts
	}
	peek(aiperfRawSuffix.ReplaceAllString(rawPath, "$1"), func(records *source.File) {
		var id string
		// Damage costs only the counts of the later records, which are then unknown.
		_ = records.Walk(func(path string, _ []int, value gjson.Result) bool {
			if path != "metrics" {
				id = strings.Clone(value.Str)
			} else if id != "" {
				counts[id] = aiperfCounts(value)
				id = ""
			}
			return true
		}, "metadata.x_request_id", "metrics")
	})
	return counts
}

func aiperfEvents(record gjson.Result, sink *source.Sink) (*tape.Exchange, error) {
	start := record.Get("start_perf_ns")
	if !start.Exists() {
		return nil, errors.New(`it has no "start_perf_ns"`)
	}
	x := &tape.Exchange{
		Request: tape.Request{
			Offset: tape.At(0), Source: "aiperf-raw", Fidelity: tape.Rebuilt, Method: http.MethodPost,
			Headers: bodilessHeaders(record.Get("request_headers")),
		},
		Response: tape.Response{Status: int(record.Get("status").Int()), Headers: bodilessHeaders(record.Get("response_headers"))},
		End:      tape.End{Outcome: tape.Complete},
	}
	if payload := record.Get("payload"); payload.IsObject() {
		x.Request.Data = []byte(payload.Raw)
	}
	for i, response := range record.Get("responses").Array() {
		data, err := aiperfBytes(response, sink)
		at := time.Duration(nanoseconds(response.Get("perf_ns")) - nanoseconds(start))
		if err != nil || at < 0 {
			return nil, fmt.Errorf("response %d has bad bytes, or a time before its request", i+1)
		}
		x.Chunks = append(x.Chunks, tape.Chunk{Offset: tape.At(at), Data: data})
		x.End.Offset = tape.At(at)
	}
	if end := aiperfEnd(record); end != nil {
		x.End.Offset = tape.At(max(x.End.Offset.Duration, source.Milliseconds(*end).Duration))
	}
	applyAIPerfError(x, record)
	return x, nil
}

// applyAIPerfError ends an exchange as its record's error implies, and puts
// back what AIPerf kept only in that error.
func applyAIPerfError(x *tape.Exchange, record gjson.Result) {
	result, message := aiperfResult(record)
	exception := record.Get("error.type").Str
	switch {
	case result == measured.OK:
		return
	case result == measured.Cancelled:
		x.End.Outcome = tape.ClientClosed
	case x.Response.Status >= http.StatusBadRequest:
		if len(x.Chunks) == 0 { // the message is the body
			x.Chunks = []tape.Chunk{{Offset: x.End.Offset, Data: []byte(record.Get("error.message").Str)}}
		}
	case exception == aiperfErrorEvent:
		x.Chunks = append(x.Chunks, tape.Chunk{Offset: x.End.Offset, Data: errorEvent(message)})
		x.End.Outcome = tape.ClientClosed // it reads no further
	default:
		x.End.Outcome = outcomeOf(exception, len(x.Chunks) > 0)
	}
	x.End.Error = message
}

var quotedMessage = regexp.MustCompile(`"message": ?"([^"\\]+)"`)

// errorEvent rebuilds the event that AIPerf describes in an error's message.
func errorEvent(description string) []byte {
	if quoted := quotedMessage.FindStringSubmatch(description); quoted != nil {
		description = quoted[1]
	}
	message, _ := json.Marshal(description) // a string cannot fail
	return fmt.Appendf(nil, "event: error\ndata: {\"error\":{\"message\":%s}}\n\n", message)
}

// bodilessHeaders leaves out those that describe bytes which the file does not keep.
func bodilessHeaders(object gjson.Result) (headers tape.Headers) {
	if !object.IsObject() {
		return nil
	}
	for name, value := range object.ForEach {
		switch name := strings.ToLower(name.Str); name {
		case "content-length", "content-encoding", "transfer-encoding":
		default:
			headers = append(headers, tape.Header{Name: name, Value: value.String()})
		}
	}
	return headers
}

func aiperfBytes(response gjson.Result, sink *source.Sink) ([]byte, error) {
	if raw := response.Get("raw_bytes"); raw.Exists() {
		return base64.RawURLEncoding.DecodeString(strings.TrimRight(raw.Str, "="))
	}
	packets := response.Get("packets")
	if !packets.Exists() {
		return []byte(response.Get("text").Str), nil
	}
	var event []byte
	for _, packet := range packets.Array() {
		name := packet.Get("name").Str
		switch name {
		case "comment":
			name = ""
		case "", "data", "event", "id", "retry", "error":
		default:
			sink.Notef("some packets have a name that is no field of SSE, and are ignored as a client would; see them with tokentape show --raw")
		}
		event = fmt.Appendf(event, "%s: %s\n", name, packet.Get("value").Str)
	}
	return append(event, '\n'), nil
}
