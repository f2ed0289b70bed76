package saved

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/tape"
)

// HAR is an HTTP archive, as browsers, proxies and Polly.JS write it.
var HAR = source.Format{
	Recognises: func(f *source.File) bool { return f.Has("log.entries.#") || f.Has("log.entries", "log.creator") },
	Read:       readHAR,
}

func readHAR(f *source.File, sink *source.Sink) error {
	return f.Walk(func(_ string, _ []int, entry gjson.Result) bool {
		x, err := harExchange(entry)
		setHAROutcome(x, entry.Get("response._error").String())
		if err != nil {
			x.Losses = []tape.Loss{{Error: err.Error()}}
			sink.Damage(fmt.Errorf("entry %d: %w", sink.Count()+1, err))
		} else if len(x.Losses) > 0 {
			sink.Notef("%s", x.Losses[0].Error)
		}
		return sink.Add(x)
	}, "log.entries.#")
}

func harExchange(entry gjson.Result) (*tape.Exchange, error) {
	request, response := entry.Get("request"), entry.Get("response")
	x := newExchange("har")
	if !request.IsObject() || !response.IsObject() {
		return x, errors.New("it lacks its request or its response")
	}
	x.Request.Method, x.Request.URL = request.Get("method").Str, request.Get("url").Str
	x.Request.Protocol = protocol(request.Get("httpVersion").Str)
	x.Request.Headers, x.Response.Headers = harHeaders(request.Get("headers")), harHeaders(response.Get("headers"))
	x.End.Trailers = harHeaders(response.Get("_trailers")) // tokentape's own addition
	x.Response.Status = int(max(response.Get("status").Int(), 0))
	setHARTimes(x, entry)

	sent, err := harText(request.Get("postData"))
	if err != nil {
		return x, err
	}
	setRequestBody(x, sent)

	content := response.Get("content")
	body, err := harText(content)
	if err != nil {
		return x, err
	}
	if events := eventSourceChunks(x.Start, entry.Get("_eventSourceMessages")); events != nil {
		setBody(x, "")
		x.Response.Headers = source.Without(x.Response.Headers, "content-length")
		x.Chunks, x.Request.Fidelity = events, tape.Rebuilt
		return x, nil
	}
	setBody(x, body)
	if lacking := harLack(x, content, body); lacking != "" {
		x.Losses = []tape.Loss{{Error: lacking}}
	}
	return x, nil
}

func harHeaders(list gjson.Result) (headers tape.Headers) {
	for _, h := range list.Array() {
		if name := h.Get("name").Str; name != "" && name[0] != ':' {
			headers = append(headers, tape.Header{Name: name, Value: h.Get("value").String()})
		}
	}
	return headers
}

func setHARTimes(x *tape.Exchange, entry gjson.Result) {
	// The format has no way to say "unknown", so writers put the epoch and zeros.
	started := strings.Replace(strings.TrimSpace(entry.Get("startedDateTime").Str), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if start, err := time.Parse(layout, started); err == nil && start.Unix() > 0 {
			x.Start = start
		}
	}
	total := entry.Get("time").Float()
	if total > 0 {
		x.Request.Offset, x.End.Offset = tape.At(0), source.Milliseconds(total)
	}
	// Polly, which numbers its entries, books the whole exchange as waiting.
	timings := entry.Get("timings")
	if timings.Get("wait").Float() <= 0 || entry.Get("_order").Exists() || x.Response.Status == 0 {
		return
	}
	var head float64
	for _, phase := range []string{"blocked", "dns", "connect", "send", "wait"} {
		head += max(timings.Get(phase).Float(), 0)
	}
	if total > 0 {
		head = min(head, total) // Firefox counts some phases twice
	}
	x.Request.Offset, x.Response.Offset = tape.At(0), source.Milliseconds(head)
}

func setHAROutcome(x *tape.Exchange, failure string) {
	switch {
	case failure == "net::ERR_ABORTED":
		x.End.Outcome, x.End.Error = tape.ClientClosed, failure
	case failure == string(tape.Interrupted):
		x.End.Outcome = tape.Interrupted
	case failure != "":
		x.End.Outcome, x.End.Error = tape.UpstreamError, failure
	case x.Response.Status == 0 && len(x.Chunks) == 0:
		x.End.Outcome, x.End.Error = tape.Interrupted, "the HAR has no response"
	}
}

// harText decodes a body. Polly writes binary ones as a JSON array of pieces,
// in base64 or, in old versions, in hexadecimal.
func harText(content gjson.Result) (string, error) {
	text := content.Get("text").Str
	var decode func(string) ([]byte, error)
	switch {
	case content.Get("_isBinary").Bool():
		decode = hex.DecodeString
	case strings.EqualFold(content.Get("encoding").Str, "base64"):
		decode = base64.StdEncoding.DecodeString
	default:
		return text, nil
	}
	pieces := []gjson.Result{{Str: text}}
	if strings.HasPrefix(text, "[") {
		pieces = gjson.Parse(text).Array()
	}
	var body []byte
	for _, piece := range pieces {
		data, err := decode(piece.Str)
		if err != nil {
			return "", fmt.Errorf("a body cannot be decoded: %w", err)
		}
		body = append(body, data...)
	}
	return string(body), nil
}

// eventSourceChunks rebuilds a body from Chrome's list of timed events, or
// returns nil if the list is absent or was stripped of its data.
func eventSourceChunks(start time.Time, messages gjson.Result) (chunks []tape.Chunk) {
	for _, m := range messages.Array() {
		data := m.Get("data")
		at := source.Milliseconds(m.Get("time").Float()*1e3 - float64(start.UnixMicro())/1e3)
		if !data.Exists() || !at.Known || start.IsZero() {
			return nil
		}
		event := "data: " + strings.ReplaceAll(data.Str, "\n", "\ndata: ") + "\n\n"
		if name := m.Get("eventName").Str; name != "" && name != "message" {
			event = "event: " + name + "\n" + event
		}
		chunks = append(chunks, tape.Chunk{Offset: at, Data: []byte(event)})
	}
	return chunks
}

// firefoxBodyLimit is where Firefox cuts bodies unless it is told otherwise.
const firefoxBodyLimit = 1 << 20

// harLack says what the browser left out of a reply, so that the server is not
// blamed for it. Only a POST can be a generation.
func harLack(x *tape.Exchange, content gjson.Result, body string) string {
	switch {
	case x.Request.Method != http.MethodPost || x.Response.Status != http.StatusOK:
		return ""
	case body == "" && (content.Get("size").Int() > 0 || strings.Contains(content.Get("mimeType").Str, "event-stream") && !content.Get("text").Exists()):
		return "the browser did not save a response's body; export the HAR with content, or record with tokentape record"
	case len(body) == firefoxBodyLimit:
		return "the browser cut a response's body at 1 MiB; in Firefox, set devtools.netmonitor.responseBodyLimit to 0"
	}
	return ""
}
