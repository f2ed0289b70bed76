package replay

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tokentape/tokentape/formats/redact"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay/play"
)

// A request is what matters of a request in choosing its response.
type request struct {
	// Route is the method and path.
	Route string
	query url.Values
	// body is a tree of maps, slices and scalars, as JSON decodes to.
	body any
}

// A requestKey is equal for requests that mean the same.
type requestKey [sha256.Size]byte

// describeHTTP describes a request by its whole body, decompressed.
func describeHTTP(method, target, contentType string, body []byte) request {
	if _, params, _ := mime.ParseMediaType(contentType); params["boundary"] != "" {
		body = bytes.ReplaceAll(body, []byte(params["boundary"]), nil) // it is random
	}
	return request{play.Route(method, target), publicQuery(target), parseBody(body)}
}

// publicQuery leaves out credentials, which no tape has.
func publicQuery(target string) url.Values {
	_, raw, _ := strings.Cut(redact.URL(target), "?")
	query, _ := url.ParseQuery(raw)
	for name, values := range query {
		if slices.Contains(values, tape.Redacted) {
			delete(query, name)
		}
	}
	return query
}

// opaque stands for bytes that are only ever equal or not.
type opaque struct {
	Size int
	Sum  [sha256.Size]byte
}

func parseBytes(data []byte) any {
	if utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 {
		return string(data)
	}
	return opaque{len(data), sha256.Sum256(data)}
}

func parseBody(body []byte) any {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return parseBytes(body)
	}
	value = normalNumbers(value)
	// KServe puts binary tensors after the JSON.
	if rest := body[decoder.InputOffset():]; len(bytes.TrimSpace(rest)) > 0 {
		return map[string]any{"json": value, "rest": parseBytes(rest)}
	}
	return value
}

// normalNumbers gives 1, 1.0 and 1e0 one spelling, and keeps all digits of an integer.
func normalNumbers(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for name, member := range v {
			v[name] = normalNumbers(member)
		}
	case []any:
		for i, element := range v {
			v[i] = normalNumbers(element)
		}
	case json.Number:
		if f, err := v.Float64(); err == nil && strings.ContainsAny(string(v), ".eE") {
			return json.Number(strconv.FormatFloat(f, 'f', -1, 64))
		}
	}
	return value
}

// Key covers the method, path, query and body.
func (r request) Key() (key requestKey) {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q ", r.Route, r.query.Encode())
	writeJSON(hash, r.body)
	hash.Sum(key[:0])
	return key
}

func writeJSON(w io.Writer, value any) {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // the tree holds only what JSON can spell
}
