//go:build peers

package peers

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

func tokenizerMismatches(t *testing.T, tokenizer string, paths ...string) int64 {
	t.Helper()
	args := append([]string{"analyze", "--format", "json", "--tokenizer", tokenizer}, paths...)
	return clitest.Decode[analyze.Summary](t, clitest.OK(t, args...))[0].Findings["tokenizer-mismatch"]
}

func TestPeerLlamaTokenizerDoesNotFitAnotherModelsRun(t *testing.T) {
	run, err := filepath.Glob(clitest.Fixture("servers/llamacpp-*"))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"llama3", "llama2"} {
		wrong := filepath.Join(os.Getenv("PEERS"), "tokenizers", name, "models")
		if tokenizerMismatches(t, wrong, run...) == 0 || tokenizerMismatches(t, wrong, clitest.Fixture("servers/llamacpp-chat-stream.jsonl")) != 1 {
			t.Errorf("%s passes for the tiny model's tokenizer", name)
		}
		clitest.Contains(t, clitest.Run(t, append([]string{"check", "--tokenizer", wrong}, run...)...).Stdout, "warning tokenizer-mismatch")
	}
	for _, path := range run {
		if tokenizerMismatches(t, clitest.Fixture("model"), path) > 0 {
			t.Errorf("%s: the right tokenizer is called wrong", path)
		}
	}
}

// Each reply is analysed twice: as it came, and without the server's counts.
func TestPeerTokenizerCountsAsLlamaServerDoes(t *testing.T) {
	const replies = 30
	url, counted, bare := startLlama(t), t.TempDir(), t.TempDir()
	for seed := range replies {
		request := fmt.Sprintf(`{"prompt":"The Light of the Sun","max_tokens":128,"seed":%d}`, seed)
		response, err := http.Post(url+"/v1/completions", "application/json", strings.NewReader(request))
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		if err != nil {
			t.Fatal(err)
		}
		withoutCounts := strings.NewReplacer(`"usage"`, `"a"`, `"timings"`, `"b"`).Replace(string(body))
		for folder, reply := range map[string]string{counted: string(body), bare: withoutCounts} {
			rows := fmt.Sprintf(`{"exchange":"e","kind":"request","method":"POST","target":"/v1/completions","data":%q}
{"exchange":"e","kind":"response","status":%d}
{"exchange":"e","kind":"chunk","data":%q}
{"exchange":"e","kind":"end","outcome":"complete"}
`, request, response.StatusCode, reply)
			if err := os.WriteFile(filepath.Join(folder, fmt.Sprint(seed, ".jsonl")), []byte(rows), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	summarize := func(folder string) analyze.Summary {
		return clitest.Decode[analyze.Summary](t, clitest.OK(t, "analyze", "--format", "json", "--tokenizer", clitest.Fixture("model"), folder))[0]
	}
	server, ours := summarize(counted), summarize(bare)
	t.Logf("%d replies: the server counts %d in and %d out, the tokenizer %d and %d",
		server.Requests.OK, *server.InputTokens, *server.OutputTokens, *ours.InputTokens, *ours.OutputTokens)
	if server.TokenSources["tokenizer"] > 0 || ours.TokenSources["usage"] > 0 || server.Findings["tokenizer-mismatch"] > 0 {
		t.Errorf("sources %v and %v, findings %v", server.TokenSources, ours.TokenSources, server.Findings)
	}
	if short := *server.OutputTokens - *ours.OutputTokens; *ours.InputTokens != *server.InputTokens || short < 0 || short > 2*replies {
		t.Error("the counts differ by more than EOS and tokenizing anew explain")
	}
}
