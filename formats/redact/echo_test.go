package redact_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/formats/redact"
)

// secretsOf takes a header line, or else a URL.
func secretsOf(sent string) redact.Secrets {
	if name, value, isHeader := strings.Cut(sent, ": "); isHeader {
		return redact.SecretsOf(http.Header{name: {value}}, "")
	}
	return redact.SecretsOf(nil, sent)
}

// In the tables, «» marks what must be masked.
func checkMasking(t *testing.T, mask func([]byte) []byte, sent, marked string) {
	t.Helper()
	var quoted, want string
	for i, piece := range strings.Split(strings.ReplaceAll(marked, "»", "«"), "«") {
		quoted += piece
		if i%2 == 1 {
			piece = strings.Repeat("*", len(piece))
		}
		want += piece
	}
	data := []byte(quoted)
	if got := string(mask(data)); got != want || string(data) != quoted {
		t.Errorf("after %q:\n got %s\nwant %s", sent, got, want)
	}
}

func TestAnErrorLosesTheCredentialsThatItQuotes(t *testing.T) {
	for _, c := range [][2]string{
		{"Authorization: Bearer sk-0123456789", "bad Bearer «sk-0123456789», «sk-0123456789»"},
		{"Authorization: Bearer sk-1234", `{"key":"«sk-1234»","other":"sk-12345 task-1234 Bearer%20«sk-1234»"}`},
		{"Authorization: Bearer EMPTY", "the prompt is EMPTY"},
		{"Authorization: Bearer message", `{"message":"bad key «message»"}`},
		{"Authorization: Basic dXNyOmh1bnRlcjI=", "«dXNyOmh1bnRlcjI=» is usr:«hunter2»"},
		{"http://usr:hunter%32@host/?api_key=S3CRET", "Basic «dXNyOmh1bnRlcjI=», «hunter2», /?api_key=«S3CRET»"},
		{"/?key=SECRETaaaa%2Ba/aaa%3D", `«SECRETaaaa%2Ba/aaa%3D» «SECRETaaaa+a/aaa=» «SECRETaaaa%2ba%2faaa%3d» «SECRETaaaa\u002Ba\/aaa=»`},
		{"/?key=SECRET+aaaaaaaaaaaa", "«SECRET+aaaaaaaaaaaa» «SECRET aaaaaaaaaaaa»"},
		{"/?key=SECRETaaaaaaaaaaaaa;x=1", "?key=«SECRETaaaaaaaaaaaaa»;x=1"},
		{"/?next=https%3A%2F%2Fx.test%2F%3Fapi_key%3DSECRETaaaaaaaa", "api_key%3D«SECRETaaaaaaaa»"},
		{"/?next=https://x.test/?api_key=S3CRET", "?api_key=«S3CRET»"},
		{"Cookie: theme=dark; sid=SECRETaaaaaaaaaaaaaa", "dark session «SECRETaaaaaaaaaaaaaa»"},
		{"X-Acme-Gate: sk-0123456789", "bad «sk-0123456789»"},
		{`X-Ogx-Provider-Data: {"a_key":"0123456789abcdef"}`, "bad «0123456789abcdef»"},
		{"X-Api-Key: " + strings.Repeat("0123456789", 200), "«" + strings.Repeat("0123456789", 8) + "»..."},
		{"X-Request-Id: 0123456789abcdef", "request 0123456789abcdef"},
	} {
		secrets := secretsOf(c[0])
		checkMasking(t, secrets.MaskError, c[0], c[1])
	}
}

func TestAnAnswerLosesKeysAndKeepsOrdinaryWords(t *testing.T) {
	for _, c := range [][2]string{
		{"Authorization: Bearer my-very-own-key", `{"base_resp":{"status_msg":"bad «my-very-own-key»"}}`},
		{"Authorization: Bearer hello", `{"content":"hello","error":null}`},
		{"Authorization: Bearer hello", `{"error":{"message":"bad key «hello»"}}`},
		{"X-Routing-Key: llama-3-8b-instruct", `{"model":"llama-3-8b-instruct"}`},
		{"Cookie: sid=SECRETaaaaaaaaaaaaaa", "«SECRETaaaaaaaaaaaaaa»"},
	} {
		secrets := secretsOf(c[0])
		checkMasking(t, secrets.Mask, c[0], c[1])
	}
}

func TestLookingForAKeyAllocatesNothing(t *testing.T) {
	secrets := secretsOf("Authorization: Bearer " + strings.Repeat("a1", 40))
	chunk := []byte(`data: {"choices":[{"delta":{"content":"a1"}}]}`)
	if n := testing.AllocsPerRun(100, func() { secrets.Mask(chunk) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
