package resend

import (
	"io"
	"testing"

	"github.com/tokentape/tokentape/formats/tape"
)

func TestRequestCarriesTheNewKeyAndNoOldOne(t *testing.T) {
	for _, c := range []struct {
		target, recordedHeader string
		wantHeader, wantValue  string
	}{
		{"/chat", "authorization", "Authorization", "Bearer new"},
		{"/chat", "x-api-key", "X-Api-Key", "new"},
		{"/chat?key=old", "idempotency-key", "X-Goog-Api-Key", "new"},
	} {
		x := &tape.Exchange{Request: tape.Request{
			Method: "POST", Target: c.target, URL: "https://example.test/v1/chat", Data: []byte("{}"),
			Headers: tape.Headers{{Name: c.recordedHeader, Value: "old"}},
		}}
		options := Options{Upstream: "http://127.0.0.1:1", APIKey: "new"}
		r, err := options.request(t.Context(), "http://origin", x)
		if err != nil {
			t.Fatal(err)
		}
		r.Header.Del("User-Agent")
		body, _ := io.ReadAll(r.Body)
		if r.URL.String() != "http://origin/v1/chat" || len(r.Header) != 1 || r.Header.Get(c.wantHeader) != c.wantValue || string(body) != "{}" {
			t.Errorf("%+v: got %s with %v and %q", c, r.URL, r.Header, body)
		}
	}
}

func TestSwapModelChangesNothingElse(t *testing.T) {
	for _, c := range []struct{ target, body, want string }{
		{"/v1/chat", `{"a":{"model":1}, "model" : "old" }`, `/v1/chat {"a":{"model":1}, "model" : "new" }`},
		{"/v1/models/old:generateContent?alt=sse", `{}`, `/v1/models/new:generateContent?alt=sse {}`},
		{"/model/old-v1:0/converse", `{}`, `/model/new/converse {}`},
	} {
		x := &tape.Exchange{Request: tape.Request{Target: c.target, Data: []byte(c.body)}}
		if err := swapModel(x, "new"); err != nil {
			t.Fatal(err)
		}
		if got := x.Target() + " " + string(x.RequestBody()); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
