//go:build peers

package peers

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

// markup would run, or fetch a picture, if a page took it for anything but text.
const markup = `</script><script>window.ran=1</script><img src=x onerror="window.ran=1"><!--`

// TestPeerChromiumShowsReports writes the pages that browser/report.test.mjs then uses.
func TestPeerChromiumShowsReports(t *testing.T) {
	dir := t.TempDir()
	before := madeUp(t, dir, "before", clitest.Traffic{Requests: 1200, Tokens: 20, Step: 80 * time.Millisecond, Seed: 1})
	after := madeUp(t, dir, "after", clitest.Traffic{Requests: 1200, Tokens: 20, Step: 20 * time.Millisecond, Seed: 2})
	large := madeUp(t, dir, "large", clitest.Traffic{Requests: 6000, Tokens: 1, Step: 10 * time.Millisecond})
	faults, _ := filepath.Glob(clitest.Fixture("faults/*-*"))
	servers, _ := filepath.Glob(clitest.Fixture("servers/*-*.jsonl"))
	for name, args := range map[string][]string{
		"run":      {"analyze", before, "--group-by", "labels.rate", "--goodput", "ttft:500"},
		"compare":  {"compare", before, after, "--group-by", "labels.rate"},
		"large":    {"analyze", large},
		"markup":   {"analyze", markupTape(t), "--text", "--group-by", "model"},
		"fixtures": append(append([]string{"analyze", "--text"}, faults...), servers...),
		"incident": {"analyze", clitest.Fixture("incidents/llamacpp.parquet")},
		"untimed":  {"analyze", clitest.Fixture("faults/chat-cumulative.sse")},
		"sweep":    {"analyze", before, "--group-by", "stages"},
		"stated":   {"analyze", clitest.WriteFile(t, "summary.json", `{"num_prompts":10,"completed":8,"duration":2,"total_output_tokens":9,"median_ttft_ms":321}`)},
		"agents":   {"analyze", clitest.Fixture("conversations/anthropic.parquet"), "--prices", clitest.Fixture("conversations/prices.json"), "--group-by", "model"},
		"aliases":  {"analyze", aliasTape(t), "--group-by", "model", "--dialect", "openai-chat", "--skip", "1", "--grep", "secret|.", "--percentiles", "50,99.9"},
		"tools":    {"analyze", before, "--definitions", "all"},
		"tool":     {"analyze", before, "--definitions", "vllm"},
		"broken":   {"compare", clitest.Fixture("metrics/run.jsonl"), aliasTape(t), "--fail-if", "ttft.p99>+10%"},
		"empty":    {"analyze", before, "--where", "ttft_ms<0"},
	} {
		clitest.OK(t, append(args, "--format", "html", "-o", filepath.Join(dir, name+".html"))...)
	}
	clitest.OK(t, "analyze", before, "--format", "json", "-o", filepath.Join(dir, "run.json"))
	counts := map[string]int{}
	for _, condition := range conditions {
		counts[condition] = strings.Count(clitest.OK(t, "requests", before, "--format", "jsonl", "--where", condition), "\n")
	}
	encoded, _ := json.Marshal(counts)
	t.Log(node(t, "report.test.mjs", dir, markup, string(encoded)))
}

// conditions must choose as many requests in a page as on the command line.
var conditions = []string{
	"ttft_ms>300", "ttft >= 0.25s and result=ok", "result!=ok or findings=stall", "findings=null", "findings!~^(split|coal)", "labels.rate>2",
	"labels.none=null && e2e<1m2s", "status=200 AND tpot=null || input_tokens<=100", `model="made-up-7b"`, "model~(?i)MADE", "streamed=true", "failure!=null",
}

// aliasTape has two models, which clients know by other names. One of them fails in many ways, and one of its streams stalls often.
func aliasTape(t *testing.T) string {
	var rows strings.Builder
	for n := range 120 {
		row := func(kind string, ms int, more string) {
			fmt.Fprintf(&rows, `{"exchange":"e%d","kind":%q,"offset_ns":%d,%s}`+"\n", n, kind, ms*1e6, more)
		}
		alias := [...]string{"small", "large"}[n%2]
		row("request", 0, fmt.Sprintf(`"start_unix_ns":%d,"method":"POST","target":"/v1/chat/completions","data":%q`,
			1_772_323_200_000_000_000+n*3_600_000_000_000, `{"stream":true,"messages":[{"role":"user","content":"Hi"}],"model":"`+alias+`"}`))
		switch {
		case n == 3:
			row("end", 30_000, `"outcome":"upstream_error","error":"no answer"`)
			continue
		case n%2 == 1 && n < 20:
			row("response", 1, fmt.Sprintf(`"status":%d`, 500+n))
			row("end", 2, `"outcome":"complete"`)
			continue
		}
		row("response", 1, `"status":200`)
		at := 0
		for i := range 40 {
			at += 10
			if n == 21 && i%5 == 4 {
				at += 900
			}
			row("chunk", at, fmt.Sprintf(`"data":%q`, fmt.Sprintf(`data: {"model":"%s-v2","choices":[{"index":0,"delta":{"role":"assistant","content":" w%d"}}]}`+"\n\n", alias, i)))
		}
		if n%2 == 0 || n > 100 {
			row("chunk", at, fmt.Sprintf(`"data":%q`, `data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n"))
		}
		row("end", at+2000*(n%2), `"outcome":"complete"`)
	}
	return clitest.WriteFile(t, "aliases.jsonl", rows.String())
}

// BenchmarkReportOfAMillionRequests gives the figures in docs/reports.md.
func BenchmarkReportOfAMillionRequests(b *testing.B) {
	dir := b.TempDir()
	tape := madeUp(b, dir, "million", clitest.Traffic{Requests: 1_000_000, Tokens: 20, Step: 55 * time.Millisecond})
	page := filepath.Join(dir, "million.html")
	for b.Loop() {
		clitest.OK(b, "analyze", tape, "--format", "html", "-o", page, "--force")
	}
	info, err := os.Stat(page)
	if err != nil {
		b.Fatal(err)
	}
	opening, err := strconv.ParseFloat(strings.TrimSpace(node(b, "opening.mjs", page)), 64)
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(info.Size())/1e6, "MB")
	b.ReportMetric(opening, "ms-to-open")
}

func madeUp(t testing.TB, dir, name string, run clitest.Traffic) string {
	t.Helper()
	path := filepath.Join(dir, name+".parquet")
	if err := run.Write(path); err != nil {
		t.Fatal(err)
	}
	return path
}

// markupTape has markup in every string that a page shows.
func markupTape(t *testing.T) string {
	type object = map[string]any
	encode := func(value any) string {
		data, _ := json.Marshal(value)
		return string(data)
	}
	rows := []object{
		{"kind": "request", "method": "POST", "target": "/v1/chat/completions", "labels": object{"tenant": markup}, "start_unix_ns": 1e9, "offset_ns": 0,
			"data": encode(object{"model": markup, "stream": true, "messages": []object{{"role": "user", "content": markup}}})},
		{"kind": "response", "status": 200, "offset_ns": 1e6},
	}
	for _, event := range []object{
		{"id": markup, "choices": []object{{"index": 0, "delta": object{"content": markup}}}},
		{"choices": []object{{"index": 0, "delta": object{"content": markup + " one"}}}},
		{"choices": []object{{"index": 0, "delta": object{"content": markup + " one two"}}}},
		{"error": object{"message": markup}},
	} {
		rows = append(rows, object{"kind": "chunk", "offset_ns": len(rows) * 1e6, "data": "data: " + encode(event) + "\n\n"})
	}
	var tape strings.Builder
	for _, row := range append(rows, object{"kind": "end", "outcome": "complete", "offset_ns": 9e6}) {
		row["exchange"] = markup
		tape.WriteString(encode(row) + "\n")
	}
	return clitest.WriteFile(t, "<b>.jsonl", tape.String())
}

func node(t testing.TB, script string, args ...string) string {
	t.Helper()
	got := clitest.Finish(t, exec.CommandContext(t.Context(), "node", append([]string{filepath.Join("browser", script)}, args...)...))
	if got.Status != 0 {
		t.Fatalf("%s: exit status %d\n%s%s", script, got.Status, got.Stdout, got.Stderr)
	}
	return got.Stdout
}
