package export

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/tape"
)

// HAR 1.2 requires every field below, with no way to say "unknown". The epoch,
// a time of 0 and a status of 0 stand for it, as they do in browsers.
type harEntry struct {
	Started  string             `json:"startedDateTime"`
	Time     float64            `json:"time"`
	Request  harRequest         `json:"request"`
	Response harResponse        `json:"response"`
	Cache    struct{}           `json:"cache"`
	Timings  harTimings         `json:"timings"`
	Exchange string             `json:"_exchange"`
	Messages []harSocketMessage `json:"_webSocketMessages,omitzero"`
}

type harMessage struct {
	HTTPVersion string       `json:"httpVersion"`
	Cookies     [0]struct{}  `json:"cookies"`
	Headers     tape.Headers `json:"headers"`
	HeadersSize int          `json:"headersSize"`
	BodySize    int          `json:"bodySize"`
}

type harRequest struct {
	Method string `json:"method"`
	URL    string `json:"url"`
	harMessage
	QueryString tape.Headers `json:"queryString"`
	PostData    *harContent  `json:"postData,omitzero"`
}

type harResponse struct {
	Status     int    `json:"status"`
	StatusText string `json:"statusText"`
	harMessage
	Content     *harContent  `json:"content"`
	RedirectURL string       `json:"redirectURL"`
	Error       string       `json:"_error,omitzero"`
	Trailers    tape.Headers `json:"_trailers,omitzero"`
}

type harContent struct {
	Size     int    `json:"size"`
	MimeType string `json:"mimeType"`
	Text     string `json:"text"`
	Encoding string `json:"encoding,omitzero"`
}

type harTimings struct {
	Send    float64 `json:"send"`
	Wait    float64 `json:"wait"`
	Receive float64 `json:"receive"`
}

const harStart = `{"log":{"version":"1.2","creator":{"name":"tokentape","version":"1"},"entries":[` + "\n"

type harWriter struct {
	out       io.Writer
	separator string
	warn      func(string)
}

func newHARWriter(w io.Writer, options Options) Writer { return &harWriter{w, harStart, options.Warn} }

func (w *harWriter) Write(x *tape.Exchange) error {
	switch {
	case x.OnlyLoss():
		return nil
	case measured.StandsAlone(x):
		return errNoBytes
	}
	if _, err := io.WriteString(w.out, w.separator); err != nil {
		return err
	}
	w.separator = ","
	if !framing.IsSocket(x) {
		return json.NewEncoder(w.out).Encode(newHAREntry(x))
	}
	handshake := *x
	handshake.Request.Data, handshake.RequestChunks, handshake.Chunks = nil, nil, nil
	entry := newHAREntry(&handshake)
	var err error
	entry.Messages, err = harSocketMessages(x)
	if err != nil {
		w.warn(fmt.Sprintf("exchange %s: %v, so the rest is left out", x.ID, err))
	}
	return json.NewEncoder(w.out).Encode(entry)
}

func (w *harWriter) Close() error {
	_, err := io.WriteString(w.out, strings.TrimPrefix(w.separator, ",")+"]}}\n")
	return err
}

func newHAREntry(x *tape.Exchange) harEntry {
	entry := harEntry{
		Started: cmp.Or(x.Start, time.Unix(0, 0)).UTC().Format(time.RFC3339Nano), Exchange: x.ID,
		Request:  harRequest{Method: x.Request.Method, URL: fullURL(x), QueryString: queryOf(x.Target())},
		Response: harResponse{Status: x.Response.Status, StatusText: http.StatusText(x.Response.Status), Error: harError(x), Trailers: x.End.Trailers},
	}
	entry.Time = milliseconds(x.End.Offset)
	entry.Timings.Wait = milliseconds(x.Response.Offset)
	entry.Timings.Receive = max(entry.Time-entry.Timings.Wait, 0)

	entry.Response.harMessage, entry.Response.Content = newHARMessage(x, x.Response.Headers, x.Chunks)
	var sent *harContent
	entry.Request.harMessage, sent = newHARMessage(x, x.Request.Headers, []tape.Chunk{{Data: x.RequestBody()}})
	if sent.Size > 0 {
		entry.Request.PostData = sent
	}
	return entry
}

func newHARMessage(x *tape.Exchange, headers tape.Headers, chunks []tape.Chunk) (harMessage, *harContent) {
	body, _ := decoded(headers, chunks) // or else as stored, which its headers describe
	content := &harContent{Size: len(body), MimeType: headers.Get("content-type"), Text: string(body)}
	if !utf8.Valid(body) {
		content.Text, content.Encoding = base64.StdEncoding.EncodeToString(body), "base64"
	}
	message := harMessage{HTTPVersion: x.Request.Protocol, Headers: append(tape.Headers{}, headers...), HeadersSize: -1}
	for _, c := range chunks {
		message.BodySize += len(c.Data)
	}
	return message, content
}

func milliseconds(o tape.Offset) float64 { return float64(o.Duration) / float64(time.Millisecond) }

// fullURL falls back on the Host header, with the scheme that most servers have.
func fullURL(x *tape.Exchange) string {
	if host := x.Request.Headers.Get("host"); x.Request.URL == "" && host != "" {
		return "http://" + host + x.Request.Target
	}
	return cmp.Or(x.Request.URL, x.Request.Target)
}

func queryOf(target string) tape.Headers {
	parameters := tape.Headers{}
	_, query, _ := strings.Cut(target, "?")
	for parameter := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		name, value, _ := strings.Cut(parameter, "=")
		if plain, err := url.QueryUnescape(value); err == nil {
			value = plain
		}
		parameters = append(parameters, tape.Header{Name: name, Value: value})
	}
	return parameters
}

// harError words an outcome as Chrome does.
func harError(x *tape.Exchange) string {
	switch x.End.Outcome {
	case tape.Complete:
		return ""
	case tape.ClientClosed:
		return "net::ERR_ABORTED"
	case tape.UpstreamError:
		return cmp.Or(x.End.Error, "net::ERR_FAILED")
	}
	return string(tape.Interrupted)
}
