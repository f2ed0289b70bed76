package redact_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tokentape/tokentape/formats/redact"
	"github.com/tokentape/tokentape/formats/tape"
)

func TestSecretHeadersAreToldFromMeasurements(t *testing.T) {
	for name := range strings.FieldsSeq(`Authorization Proxy-Authorization X-Api-Key api-key x-goog-api-key Cookie Set-Cookie
		X-Amz-Security-Token x-amz-signature Ocp-Apim-Subscription-Key Sec-WebSocket-Protocol Helicone-Auth
		CF-Access-Client-Secret cf-access-jwt-assertion x_api_key auth-token-bin X-Tenant-Pass
		x-bf-vk x-llamastack-provider-data x-ogx-provider-data x-portkey-vertex-service-account-json
		x-vercel-protection-bypass helicone-fallbacks`) {
		if !redact.IsSecretHeader(name, "x-tenant-pass") {
			t.Errorf("%s would be stored", name)
		}
	}
	for name := range strings.FieldsSeq(`content-type x-request-id x-ratelimit-remaining-tokens x-amzn-bedrock-input-token-count
		anthropic-ratelimit-tokens-reset idempotency-key sec-websocket-key keep-alive www-authenticate grpc-status-details-bin`) {
		if redact.IsSecretHeader(name) {
			t.Errorf("%s would be lost", name)
		}
	}
}

func TestURLKeepsEverythingButSecrets(t *testing.T) {
	for in, want := range map[string]string{
		"":                                       "",
		"/v1/chat?":                              "/v1/chat?",
		"/m:stream?alt=sse&key=S&max_tokens=5":   "/m:stream?alt=sse&key=[redacted]&max_tokens=5",
		"/?a=%zz;api%5Fkey=S;S&&b":               "/?a=%zz;api%5Fkey=[redacted]&&b",
		"/?X-Amz-Signature=S&X-Amz-Credential=S": "/?X-Amz-Signature=[redacted]&X-Amz-Credential=[redacted]",
		"https://me:S@S@host/a@b#access_token=S": "https://host/a@b#access_token=[redacted]",
	} {
		if got := redact.URL(in); got != want || redact.URL(got) != got {
			t.Errorf("URL(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestURLsInHeadersAndMessagesAreRedacted(t *testing.T) {
	got := redact.HTTPHeader(http.Header{"Location": {"/next?token=S"}, "Cookie": {"a=S", "b=S"}})
	want := tape.Headers{{Name: "cookie", Value: tape.Redacted}, {Name: "cookie", Value: tape.Redacted}, {Name: "location", Value: "/next?token=[redacted]"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	x := tape.Exchange{End: tape.End{Error: `Post "http://me:S@host/?key=S": EOF`}}
	redact.Exchange(&x)
	if x.End.Error != `Post "http://host/?key=[redacted]": EOF` {
		t.Error(x.End.Error)
	}
}
