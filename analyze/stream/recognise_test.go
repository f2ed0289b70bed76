package stream_test

import (
	"net/http"
	"testing"

	"github.com/tokentape/tokentape/formats/tape"
)

func TestARequestThatGotNoBodyIsStreamedIfItAskedToBe(t *testing.T) {
	for _, c := range []struct {
		path, request string
		streamed      bool
	}{
		{"/v1/chat/completions", `{"stream":true}`, true},
		{"/v1/chat/completions", `{"stream":false}`, false},
		{"/v1/messages", `{}`, false},
		{"/api/chat", `{}`, true},
		{"/api/chat", `{"stream":false}`, false},
		{"/v1beta/models/g:streamGenerateContent?alt=sse", `{}`, true},
		{"/model/m/converse-stream", `{}`, true},
		{"/model/m/converse", `{}`, false},
		{"/v2/models/m/generate_stream", ``, true},
		{"/v1/embeddings", `{"stream":true}`, false},
	} {
		for _, outcome := range []tape.Outcome{tape.ClientClosed, tape.UpstreamError} {
			x := endedBy(outcome, recorded(c.path, c.request))
			x.Response = tape.Response{}
			if got := read(x).Streamed; got != c.streamed {
				t.Errorf("%s %s, %s: streamed = %v", c.path, c.request, outcome, got)
			}
		}
	}
	if read(recorded("/v1/chat/completions", `{"stream":true}`, `{"choices":[{"message":{"content":"a"}}]}`)).Streamed {
		t.Error("a whole reply is streamed, because the request asked for a stream")
	}
}

func TestOnlyGenerationsHaveADialect(t *testing.T) {
	const done = `{"object":"response","status":"completed","output":[]`
	for _, c := range []struct{ method, path, reply, want string }{
		{http.MethodPost, "/v1/responses", `{"object":"response","status":"queued","background":true}`, "unknown"},
		{http.MethodGet, "/v1/responses/r", `{"object":"response","status":"in_progress","background":true}`, "unknown"},
		{http.MethodGet, "/v1/responses/r", done + `,"background":true}`, "openai-responses"},
		{http.MethodGet, "/v1/responses/r", done + `}`, "unknown"},
		{http.MethodPost, "/model/canvas/invoke", `{"images":["AAAA"]}`, "unknown"},
		{http.MethodPost, "/model/arn%3Aprofile/invoke", `{"embedding":[0.5],"inputTextTokenCount":3}`, "unknown"},
		{http.MethodPost, "/model/rerank/invoke", `{"results":[{"index":0,"relevance_score":0.5}]}`, "unknown"},
		{http.MethodPost, "/model/titan/invoke", `{"results":[{"outputText":"a"}]}`, "bedrock"},
		{http.MethodPost, "/v1beta/models/e:embedContent", `{"embedding":{},"usageMetadata":{"promptTokenCount":3}}`, "unknown"},
	} {
		x := recorded(c.path, "", c.reply)
		x.Request.Method = c.method
		s := read(x)
		if s.Dialect.Name != c.want {
			t.Errorf("%s %s: got %s", c.method, c.reply, s.Dialect.Name)
		}
		if s.Dialect.IsKnown() && s.End.Known == (c.method == http.MethodGet) {
			t.Errorf("%s %s: the end is %v", c.method, c.reply, s.End)
		}
	}
}
