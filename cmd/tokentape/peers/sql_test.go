//go:build peers

package peers

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/cmd/internal/clitest"
	"github.com/tokentape/tokentape/formats/tape"
)

// variedChat streams replies of many lengths. Odd ones open with a role, some are cumulative and some are cut.
func variedChat(w http.ResponseWriter, r *http.Request) {
	var n int
	_, _ = fmt.Sscanf(r.URL.RawQuery, "n=%d", &n)
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(delta, reason, more string) {
		fmt.Fprintf(w, `data: {"object":"chat.completion.chunk","model":"m","choices":[{"index":0,"delta":{%s},"finish_reason":%s}]%s}`+"\n\n", delta, reason, more)
		w.(http.Flusher).Flush()
		time.Sleep(2 * time.Millisecond)
	}
	if n%2 == 1 {
		send(`"role":"assistant","content":""`, "null", "")
	}
	text, words := "", 8+n%13
	for i := range words {
		if n%7 != 0 {
			text = ""
		}
		text += fmt.Sprint("word", i, " ")
		send(fmt.Sprintf(`"content":%q`, text), "null", "")
	}
	if n%11 != 0 {
		send("", `"stop"`, fmt.Sprintf(`,"usage":{"prompt_tokens":5,"completion_tokens":%d}`, words))
		io.WriteString(w, "data: [DONE]\n\n")
	}
}

func askChat(url string) error {
	response, err := http.Post(url, "application/json", strings.NewReader(`{"model":"m","stream":true,"messages":[]}`))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return err
}

type sqlRow = map[string]any

// An sqlEngine runs scripts in one session in dir, and returns the rows of each one's last statement.
type sqlEngine func(t *testing.T, dir string, scripts []string) [][]sqlRow

func TestPeerDuckDBRunsTheRecipes(t *testing.T) {
	dir := checkRecipes(t, "DuckDB", func(t *testing.T, dir string, scripts []string) (answers [][]sqlRow) {
		for _, script := range scripts {
			cmd := exec.CommandContext(t.Context(), peer(t, "tools", "duckdb"), "-jsonlines", "session.db", "-c", "SET autoinstall_known_extensions = false;\n"+script)
			cmd.Dir = dir
			got := clitest.Finish(t, cmd)
			if got.Status != 0 {
				t.Fatalf("%s\n%s", script, got.Stderr)
			}
			answers = append(answers, clitest.Decode[sqlRow](t, got.Stdout))
		}
		return answers
	})
	smaller, filtered := summaryOf(t, filepath.Join(dir, "failed.parquet")), summaryOf(t, filepath.Join(dir, "tapes"), "--where", "result=failed")
	if diff := cmp.Diff(filtered, smaller); diff != "" || smaller.Requests.Failed == 0 {
		t.Errorf("the smaller tape has %+v, and differs:\n%s", smaller.Requests, diff)
	}
}

func summaryOf(t *testing.T, args ...string) analyze.Summary {
	t.Helper()
	return clitest.Decode[analyze.Summary](t, clitest.OK(t, append([]string{"analyze", "--format", "json"}, args...)...))[0]
}

// checkRecipes runs the engine's queries from docs/sql.md on a new recording, and returns the folder of it.
func checkRecipes(t *testing.T, name string, engine sqlEngine) (dir string) {
	dir = t.TempDir()
	tapes := filepath.Join(dir, "tapes")
	upstream := httptest.NewServer(http.HandlerFunc(variedChat))
	defer upstream.Close()
	recorder := clitest.Start(t, "record", "--upstream", upstream.URL, "--listen", "127.0.0.1:0", "--out", tapes, "--label", "tenant=a", "--roll-size", "30kB")
	for n := range 24 {
		if err := askChat(fmt.Sprint(recorder.URL, "/v1/chat/completions?n=", n)); err != nil {
			t.Fatal(err)
		}
	}
	recorder.Stop(os.Interrupt)
	clitest.OK(t, "requests", tapes, "-o", filepath.Join(dir, "requests.parquet"))

	headings, scripts := recipesFor(t, name)
	wants := recipeAnswers(t, tapes)
	anyOrder := cmpopts.SortSlices(func(a, b sqlRow) bool {
		return fmt.Sprint(a["exchange"], a["finding"]) < fmt.Sprint(b["exchange"], b["finding"])
	})
	for i, got := range engine(t, dir, scripts) {
		if diff := cmp.Diff(wants[headings[i]], got, anyOrder, cmpopts.EquateApprox(1e-12, 0), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s: -tokentape +%s:\n%s", headings[i], name, diff)
		}
		delete(wants, headings[i])
	}
	if len(wants) > 0 {
		t.Errorf("no query for %q", slices.Sorted(maps.Keys(wants)))
	}
	return dir
}

func recipesFor(t *testing.T, engine string) (headings, scripts []string) {
	page, err := os.ReadFile(filepath.Join(clitest.Root(), "docs", "sql.md"))
	if err != nil {
		t.Fatal(err)
	}
	var heading string
	for _, match := range regexp.MustCompile("(?m)^#+ (.*)|^```sql\n(?:-- (\\w+)\n)?([^`]*)").FindAllStringSubmatch(string(page), -1) {
		if match[1] != "" {
			heading = match[1]
		} else if match[2] == "" || match[2] == engine {
			headings, scripts = append(headings, heading), append(scripts, match[3])
		}
	}
	return headings, scripts
}

// recipeAnswers are tokentape's, by heading.
func recipeAnswers(t *testing.T, tapes string) map[string][]sqlRow {
	s := summaryOf(t, tapes)
	host, _ := os.Hostname()
	wants := map[string][]sqlRow{
		"How exchanges ended, by host": {{"host": host, "outcome": "complete", "exchanges": float64(s.Requests.Total)}},
		"Latency by model":             {{"model": "m", "n": float64(s.TTFT.N), "ttft_p50": *s.TTFT.P50, "ttft_p99": *s.TTFT.P99}},
		"Gaps between tokens":          {{"n": float64(s.ITL.N), "itl_p99": *s.ITL.P99}},
		"Tokens by tenant":             {{"tenant": "a", "answered": float64(s.Requests.OK), "counted": float64(s.Requests.OK), "output_tokens": float64(*s.OutputTokens)}},
	}
	add := func(heading string, row sqlRow) { wants[heading] = append(wants[heading], row) }
	// Where a reply opens with output, its first chunk must be at tokentape's TTFT.
	opensWithRole := map[string]float64{}
	for x, err := range tape.Read(tapes) {
		if err != nil {
			t.Fatal(err)
		}
		if strings.Contains(string(x.Chunks[0].Data), `"role"`) {
			opensWithRole[x.ID] = float64(x.Chunks[0].Offset.Duration) / 1e6
		}
	}
	examples := map[string][]string{}
	for _, r := range clitest.Decode[struct {
		Exchange string
		TTFB     float64 `json:"ttfb_ms"`
		TTFT     float64 `json:"ttft_ms"`
		Findings []string
	}](t, clitest.OK(t, "requests", tapes, "--format", "jsonl")) {
		firstChunk, hasRole := opensWithRole[r.Exchange]
		if !hasRole {
			firstChunk = r.TTFT
		}
		add("Time to first chunk", sqlRow{"exchange": r.Exchange, "ttfb_ms": r.TTFB, "first_chunk_ms": firstChunk})
		add("Time to first token", sqlRow{"exchange": r.Exchange, "ttft_ms": r.TTFT})
		for _, id := range r.Findings {
			examples[id] = append(examples[id], r.Exchange)
		}
	}
	for id, count := range s.Findings {
		add("Findings, with an example", sqlRow{"finding": id, "requests": float64(count), "example": slices.Min(examples[id])})
	}
	return wants
}
