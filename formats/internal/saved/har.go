package saved

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/tape"
)

// HAR is an HTTP archive, as browsers, proxies and Polly.JS write it.
var HAR = source.Format{
	Recognises: func(f *source.File) bool { return f.Has("log.entries.#") || f.Has("log.entries", "log.creator") },
	Read:       readHAR,
}

func readHAR(f *source.File, sink *source.Sink) error {
	const creatorPath = "log.creator.name"
	var creator string
	return f.Walk(func(path string, _ []int, entry gjson.Result) bool {
		if path == creatorPath {
			creator = entry.Str
			return true
		}
		x, err := harExchange(entry, creator)
		setHAROutcome(x, entry.Get("response._error").String())
		if err != nil {
			x.Losses = []tape.Loss{{Error: err.Error()}}
			sink.Damage(fmt.Errorf("entry %d: %w", sink.Count()+1, err))
		} else if len(x.Losses) > 0 {
			sink.Notef("%s", x.Losses[0].Error)
		}
		return sink.Add(x)
	}, creatorPath, "log.entries.#")
}

func harExchange(entry gjson.Result, creator string) (*tape.Exchange, error) {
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
	if framing.IsSocket(x) {
		return x, setSocketMessages(x, entry.Get("_webSocketMessages"))
	}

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
	if lacking := missingFromHAR(x, entry, body, creator); lacking != "" {
		x.Losses = []tape.Loss{{Error: lacking}}
	}
	if mayBeMisdecoded(x.Response.Headers, content, creator) {
		if sent, ok := undoWindows1252(body); ok {
			body = sent
			x.Request.Fidelity = tape.Rebuilt
		}
	}
	setBody(x, body)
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
