package compare

import (
	"strings"
	"testing"

	"github.com/tokentape/tokentape/analyze/internal/streamtest"
	"github.com/tokentape/tokentape/analyze/stream"
)

func TestWhatAGatewayChangedInARequest(t *testing.T) {
	ask := func(path, body string) Ask { return AskOf(new(stream.Reader).Read(streamtest.Recorded(path, body))[0]) }
	const (
		mark    = `,"cache_control":{"type":"ephemeral"}`
		asSent  = `{"model":"m","system":"Be brief.","tools":[{"name":"tide"}],"messages":[{"role":"user","content":[{"type":"text","text":"Tide?"` + mark + `}]}]}`
		asChat  = `{"model":"m","tools":[{"function":{"name":"tide"}}],"messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Tide?"}]}`
		address = "/v1/messages"
	)
	sent := ask(address, asSent)
	for _, c := range []struct{ path, body, want string }{
		{address, asSent, ""},
		{"/v1/chat/completions", asChat, ""},
		{address, "", ""},
		{address, strings.Replace(asSent, `"m"`, `"other"`, 1), Model},
		{address, strings.Replace(asSent, "brief", "kind", 1), SystemPrompt},
		{address, strings.Replace(asSent, `{"name":"tide"}`, "", 1), Tools},
		{address, strings.Replace(asSent, "Tide?", "Moon?", 1), Messages},
		{address, strings.Replace(asSent, mark, "", 1), CacheMarks},
	} {
		if got := strings.Join(sent.PartsChangedIn(ask(c.path, c.body)), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.body, got, c.want)
		}
	}
}
