package input_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/tokentape/tokentape/formats/tape"
)

func harReply(t *testing.T, creator, header, value, text string) *tape.Exchange {
	t.Helper()
	quoted, _ := json.Marshal(text)
	har := fmt.Sprintf(`{"log":{"creator":{"name":%q},"entries":[{"request":{"method":"POST"},
		"response":{"status":200,"headers":[{"name":%q,"value":%q}],"content":{"text":%s}}}]}}`, creator, header, value, quoted)
	return readSound(t, har, 1).exchanges[0]
}

func TestHARBodyWithNoCharsetIsDecodedAgain(t *testing.T) {
	const events = "text/event-stream"
	for _, c := range []struct{ why, creator, contentType, saved, want string }{
		{"Latin-1", "mitmproxy", events, "Ã© â\u0080\u0094", "é —"},
		{"Windows-1252, with a byte that it leaves undefined", "WebInspector", events, "â€œaâ€\u009d", "“a”"},
		{"already right", "WebInspector", events, "café", "café"},
		{"partly beyond one byte", "WebInspector", events, "Ã© 光", "Ã© 光"},
		{"a charset was given", "mitmproxy", events + "; Charset=utf-8", "Ã©", "Ã©"},
		{"JSON is always UTF-8", "mitmproxy", "application/json", "Ã©", "Ã©"},
		{"our own export", "tokentape", events, "Ã©", "Ã©"},
	} {
		x := harReply(t, c.creator, "Content-Type", c.contentType, c.saved)
		equal(t, []any{c.why, string(x.Body()), x.Request.Fidelity == tape.Rebuilt}, []any{c.why, c.want, c.want != c.saved})
	}
}

func TestHAREmptyBodyIsALossUnlessKnownToBeEmpty(t *testing.T) {
	equal(t, len(harReply(t, "mitmproxy", "Transfer-Encoding", "chunked", "").Losses), 1)
	equal(t, len(harReply(t, "mitmproxy", "Content-Length", "90", "").Losses), 1)
	equal(t, len(harReply(t, "mitmproxy", "Content-Length", "0", "").Losses), 0)
	equal(t, len(harReply(t, "tokentape", "Transfer-Encoding", "chunked", "").Losses), 0)
}
