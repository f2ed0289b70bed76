package source

import (
	"bytes"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/redact"
	"github.com/tokentape/tokentape/formats/tape"
)

// secretFields are where logins and token services put credentials in a body.
// A browser's or a test's recording holds those exchanges beside the model's.
var secretFields = []string{
	"api_key", "apiKey", "password", "client_secret", "client_assertion", "assertion",
	"access_token", "accessToken", "refresh_token", "refreshToken", "id_token", "idToken",
}

// maxSecretBody is far above the size of a token service's reply.
const maxSecretBody = 64 << 10

func redactAll(x *tape.Exchange) {
	redact.Exchange(x)
	if body, changed := redactBody(x.Request.Data, x.Request.Headers); changed {
		x.Request.Data, x.Request.Headers = body, describing(body, x.Request.Headers)
	}
	if len(x.Chunks) != 1 {
		return
	}
	if body, changed := redactBody(x.Chunks[0].Data, x.Response.Headers); changed {
		x.Chunks[0].Data, x.Response.Headers = body, describing(body, x.Response.Headers)
		x.Request.Fidelity = tape.Rebuilt
	}
}

// redactBody redacts a form's fields, or the top-level fields of a JSON object.
func redactBody(body []byte, headers tape.Headers) (redacted []byte, changed bool) {
	if Compression(string(body[:min(len(body), 4)])) != "" {
		plain := &File{stored: io.NewSectionReader(bytes.NewReader(body), 0, int64(len(body)))}
		if body, _ = io.ReadAll(io.LimitReader(plain.Reader(), maxSecretBody)); len(body) == maxSecretBody {
			return nil, false
		}
	}
	text := string(body)
	switch {
	case strings.HasPrefix(strings.TrimSpace(text), "{"):
		for _, name := range secretFields {
			if field := gjson.Get(text, name); field.Type == gjson.String && field.Index > 0 {
				text = text[:field.Index] + strconv.Quote(tape.Redacted) + text[field.Index+len(field.Raw):]
			}
		}
	case strings.Contains(headers.Get("content-type"), "x-www-form-urlencoded"):
		text = redactForm(text)
	}
	if text == string(body) {
		return nil, false
	}
	return []byte(text), true
}

func redactForm(form string) string {
	fields := strings.Split(redact.URL("?" + form)[1:], "&")
	for i, field := range fields {
		if name, _, _ := strings.Cut(field, "="); slices.Contains(secretFields, name) {
			fields[i] = name + "=" + tape.Redacted
		}
	}
	return strings.Join(fields, "&")
}

// describing returns headers that are true of an uncompressed body.
func describing(body []byte, headers tape.Headers) tape.Headers {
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
