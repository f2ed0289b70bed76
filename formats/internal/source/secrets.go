package source

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tokentape/tokentape/formats/redact"
	"github.com/tokentape/tokentape/formats/store"
	"github.com/tokentape/tokentape/formats/tape"
)

// maxSecretBody is far above the size of a token service's reply.
const maxSecretBody = 64 << 10

func redactAll(x *tape.Exchange) {
	if len(x.Chunks) == 1 && x.Response.Status >= http.StatusBadRequest {
		if body := withoutEchoes(x.Chunks[0].Data, x.Request.Headers); !bytes.Equal(body, x.Chunks[0].Data) {
			x.Chunks[0].Data = body
			x.Response.Headers = WithLength(x.Response.Headers, len(body))
			x.Request.Fidelity = tape.Rebuilt
		}
	}
	redact.Exchange(x)
	if body, changed := redactBody(x.Request.Data, x.Request.Headers); changed {
		x.Request.Data = body
		x.Request.Headers = uncompressedHeaders(body, x.Request.Headers)
	}
	if len(x.Chunks) != 1 {
		return
	}
	if body, changed := redactBody(x.Chunks[0].Data, x.Response.Headers); changed {
		x.Chunks[0].Data = body
		x.Response.Headers = uncompressedHeaders(body, x.Response.Headers)
		x.Request.Fidelity = tape.Rebuilt
	}
}

// wholeForm recognises a form whose content type was not saved.
var wholeForm = regexp.MustCompile(`\A[\w.-]+=\S*\z`)

// redactBody redacts the secret fields of a form, a JSON object or XML.
func redactBody(body []byte, headers tape.Headers) (redacted []byte, changed bool) {
	if store.Compression(string(body[:min(len(body), 4)])) != "" {
		body, _ = io.ReadAll(io.LimitReader(store.Decompress(bytes.NewReader(body)), maxSecretBody))
		if len(body) == maxSecretBody {
			return nil, false
		}
	}
	text := strings.TrimPrefix(string(body), "\ufeff")
	original := text
	switch {
	case strings.HasPrefix(strings.TrimSpace(text), "{"):
		text = redactJSON(text)
	case strings.HasPrefix(text, "<"):
		text = awsCredentials.ReplaceAllString(text, "${1}"+tape.Redacted)
	case strings.Contains(headers.Get("content-type"), "x-www-form-urlencoded") || wholeForm.MatchString(text):
		text = redactForm(text)
	}
	if text == original {
		return nil, false
	}
	return []byte(text), true
}

func redactForm(form string) string {
	fields := strings.Split(redact.URL("?" + form)[1:], "&")
	for i, field := range fields {
		if name, _, _ := strings.Cut(field, "="); isSecretField(name) {
			fields[i] = name + "=" + tape.Redacted
		}
	}
	return strings.Join(fields, "&")
}

// uncompressedHeaders returns headers that are true of an uncompressed body.
func uncompressedHeaders(body []byte, headers tape.Headers) tape.Headers {
	return WithLength(Without(headers, "content-encoding"), len(body))
}

// Without removes the named header.
func Without(headers tape.Headers, name string) tape.Headers {
	return slices.DeleteFunc(headers, func(h tape.Header) bool { return strings.EqualFold(h.Name, name) })
}

// WithLength corrects the content-length header, if there is one.
func WithLength(headers tape.Headers, length int) tape.Headers {
	for i, h := range headers {
		if strings.EqualFold(h.Name, "content-length") {
			headers[i].Value = strconv.Itoa(length)
		}
	}
	return headers
}
