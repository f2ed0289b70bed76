package redact_test

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tokentape/tokentape/formats/redact"
)

func stored(value string) string {
	return redact.HTTPHeader(http.Header{"X-Acme-Gate": {value}})[0].Value
}

func TestASecretIsKnownByItsShapeUnderAnyName(t *testing.T) {
	inBase64 := base64.StdEncoding.EncodeToString([]byte(`{"note":"???>>>???","api_key":"SECRET"}`))
	for _, value := range []string{
		"sk-proj-SECRET0123456789", "tenant=a; gate=sk-ant-api03-SECRET0123", "gsk_SECRET0123456789abcdef", "AIzaSECRET0123456789abcdefghij",
		"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.SECRET", "Bearer SECRET0123", "Basic SECRETdXNyOnB3ZA==",
		`-----BEGIN RSA PRIVATE KEY-----\nSECRET\n-----END RSA PRIVATE KEY-----`,
		`{"openai_api_key": "SECRET"}`, `[{"headers":{"Authorization":"SECRET"}}]`, `{"a":"{\"password\":\"SECRET\"}"}`, `{'token': 'SECRET'}`,
		`{"h":"Bearer SECRET0123"}`, "user=1,api_key=SECRET", inBase64,
		"https://x.test/?api_key=SECRET", "https://me:SECRET@x.test/", "https://x.test/?next=https://y.test/?token=SECRET",
		"https://x.test/sk-SECRET0123456789abcdefgh/chat",
	} {
		once := url.QueryEscape(value)
		for _, got := range []string{stored(value), stored(once), redact.URL("/?q=" + once), redact.URL("/?a=1;q=" + url.QueryEscape(once))} {
			if strings.Contains(got, "SECRET") || strings.Contains(got, inBase64[len(inBase64)-12:len(inBase64)-4]) {
				t.Errorf("%s is stored as %s", value, got)
			}
			if again := stored(got); again != got {
				t.Errorf("%s is redacted a second time, to %s", got, again)
			}
		}
	}
}

func TestOrdinaryValuesAreKept(t *testing.T) {
	for _, value := range []string{
		"sk-SK,sk;q=0.9", "task-0123456789abcdef", "req_0123456789abcdef0123456789abcdef", "text/event-stream; charset=utf-8",
		"00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01", "dGhlIHNhbXBsZSBub25jZWkey==", "max-age=31536000; includeSubDomains",
		`Bearer realm="api", error="invalid_token"`, `Bearer resource_metadata="https://x.test/meta"`, "basic plan",
		`{"tenant":"acme","max_tokens":5}`, `h3=":443"; ma=86400`, "OpenAI/Python 1.2.3", "https://x.test/a?b=c@d",
		base64.StdEncoding.EncodeToString([]byte(`{"page":2,"after":"abc"}`)),
	} {
		if got := stored(value); got != value {
			t.Errorf("%s is stored as %s", value, got)
		}
	}
	const target = "/v2/models/sk-learn-iris-classifier/infer?next=https://x.test/?page=2&api-version=2024-10-21"
	if got := redact.URL(target); got != target {
		t.Errorf("%s is stored as %s", target, got)
	}
}

// Work that grew with the square of the length would take minutes here.
func TestRedactionOfAHugeValueEnds(t *testing.T) {
	for _, unit := range []string{";", "&", "=", "a=", "?", `"`, `":`, " :", "%25", "://", "eyJ+", "eyJhbGciOiJI/", "sk-0123456789 "} {
		done := make(chan bool)
		go func() {
			value := "/?" + strings.Repeat(unit, 100_000/len(unit))
			redact.SecretsOf(http.Header{"Cookie": {value}}, redact.URL(value))
			done <- stored(value) != ""
		}()
		select {
		case <-done:
		case <-time.After(10 * time.Second):
			t.Fatalf("a value made of %q takes too long", unit)
		}
	}
}
