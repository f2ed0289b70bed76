package saved

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/charmap"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/tape"
)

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

// missingFromHAR says what the writer left out of a reply, so that the server
// is not blamed for it. Only a POST can be a generation.
func missingFromHAR(x *tape.Exchange, entry gjson.Result, body, creator string) string {
	// mitmproxy writes "" for a body that it passed on, just as for one that was empty.
	knownEmpty := x.Response.Headers.Get("content-length") == "0" || creator == "tokentape"
	failedBeforeBody := entry.Get("response._error").String() != "" && entry.Get("response.content.size").Int() <= 0
	switch {
	case x.Request.Method != http.MethodPost || x.Response.Status != http.StatusOK:
		return ""
	case body == "" && !knownEmpty && !failedBeforeBody:
		return "the browser or proxy did not save a response's body; export the HAR with content, or record with tokentape record"
	case len(body) == firefoxBodyLimit:
		return "the browser cut a response's body at 1 MiB; in Firefox, set devtools.netmonitor.responseBodyLimit to 0"
	}
	return ""
}

// utf8Creators are the writers that take a body with no charset for UTF-8.
var utf8Creators = []string{"tokentape", "Firefox", "Polly.JS"}

// mayBeMisdecoded reports whether a body is one that mitmproxy decodes as
// Latin-1 and Chromium as Windows-1252: text that is not JSON, with no charset.
func mayBeMisdecoded(headers tape.Headers, content gjson.Result, creator string) bool {
	contentType := strings.ToLower(headers.Get("content-type") + " " + content.Get("mimeType").Str)
	isDecoded := content.Get("encoding").Str == "" && !content.Get("_isBinary").Bool()
	return isDecoded && !slices.Contains(utf8Creators, creator) &&
		!strings.Contains(contentType, "charset=") && !strings.Contains(contentType, "json")
}

// undoWindows1252 returns the bytes that were decoded to text, if they are UTF-8
// and differ from it. Latin-1 is the same code but for its control characters.
func undoWindows1252(text string) (sent string, ok bool) {
	data := make([]byte, 0, len(text))
	for _, r := range text {
		b, encodable := byte(r), r <= unicode.MaxLatin1
		if !encodable {
			b, encodable = charmap.Windows1252.EncodeRune(r)
		}
		if !encodable {
			return "", false
		}
		data = append(data, b)
	}
	return string(data), len(data) < len(text) && utf8.Valid(data)
}
