package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

const tideReply = "High water is at a quarter past nine."

// chatTurn takes 100 ms. It continues the first turn unless that is its id, and counts its cached tokens unless they are "".
func chatTurn(id string, start float64, cached string) scripted {
	messages := `{"role":"user","content":"Tide?"}`
	if id != "first" {
		messages += `,{"role":"assistant","content":"` + tideReply + `"},{"role":"user","content":"And then?"}`
	}
	if cached != "" {
		cached = `,"prompt_tokens_details":{"cached_tokens":` + cached + `}`
	}
	return scripted{id: id, start: start, request: `{"stream":true,"messages":[` + messages + `]}`, chunks: []scriptedChunk{
		textAt(50, tideReply), eventAt(100, stopEvent),
		eventAt(100, fmt.Sprintf(`{"choices":[],"usage":{"prompt_tokens":2000,"completion_tokens":9%s}}`, cached)), {100, "data: [DONE]\n\n"},
	}}
}

func TestAConversationIsFollowedAcrossFiles(t *testing.T) {
	folder := t.TempDir()
	for name, turn := range map[string]scripted{"a.jsonl": chatTurn("first", 0, "0"), "b.jsonl": chatTurn("second", 1000, "0")} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(scriptedRows(turn)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	hint := regexp.MustCompile(`See why:\s+tokentape (.*)`).FindStringSubmatch(clitest.OK(t, "analyze", folder))
	if hint == nil {
		t.Fatal("analyze suggests no command for the break")
	}
	clitest.Contains(t, clitest.OK(t, strings.Fields(hint[1])...), "2,000 tokens lost")
	clitest.Contains(t, clitest.OK(t, "show", filepath.Join(folder, "b.jsonl"), "second", "--conversation"), "an earlier turn is not in the input")
}

func TestTimeBeforeARetryCountsOnce(t *testing.T) {
	path := clitest.WriteFile(t, "retried.jsonl", scriptedRows(chatTurn("first", 0, "0"), chatTurn("try", 2000, "2000"), chatTurn("retry", 3000, "2000")))
	clitest.Contains(t, clitest.OK(t, "show", path, "retry", "--conversation"), "3.10 s: 0.30 s in requests, 2.80 s between turns")
}

func TestAHitRateSaysHowManyRequestsItCovers(t *testing.T) {
	path := clitest.WriteFile(t, "silent.jsonl", scriptedRows(chatTurn("first", 0, ""), chatTurn("second", 1000, "2000")))
	wantValues(t, summaryJSON(t, path), "cache_hit_rate=1 cache_coverage=0.5")
	clitest.Contains(t, clitest.OK(t, "analyze", path), "in the 50.0% of ok requests that tell")
}
