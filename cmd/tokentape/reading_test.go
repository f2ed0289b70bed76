package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

func customersTape(t *testing.T) string {
	t.Helper()
	a, b, c := threeTokens("a", 0, 100), threeTokens("b", 3_600_000, 6000), threeTokens("c", 7_200_000, 300)
	a.labels, a.request = map[string]string{"tenant": "acme", "rate": "10"}, `{"model":"m","messages":[{"role":"user","content":"Zo\u00eb, z+1@example.com"}]}`
	b.labels, b.requestID = map[string]string{"tenant": "bolt and nut", "rate": "9"}, "req-7"
	c.chunks = []scriptedChunk{eventAt(300, `{"id":"chatcmpl-9","choices":[{"index":0,"delta":{"content":"cut"}}]}`)}
	return scriptedTape(t, a, b, c)
}

func chosenIDs(t *testing.T, args ...string) (ids string) {
	t.Helper()
	for _, row := range clitest.Decode[struct{ Exchange, Text string }](t, clitest.OK(t, append([]string{"requests", "--format", "jsonl"}, args...)...)) {
		ids += row.Exchange + row.Text
	}
	return ids
}

func TestFiltersChooseRequests(t *testing.T) {
	tape := customersTape(t)
	for flags, want := range map[string]string{
		"--since;2026-03-01T01:00Z":                  "bc",
		"--until;2026-03-01 03:00+02:00":             "a",
		"--since;1772326800;--until;1772326801":      "b",
		"--id;req-7;--id;chatcmpl-9":                 "bc",
		"--id;a;--invert":                            "bc",
		"--grep;Zoë":                                 "a",
		"--grep;z+1@example.com":                     "a",
		"--grep;one two":                             "ab",
		"--grep;(?i)^CUT":                            "c",
		"--where;ttft_ms>5000":                       "b",
		"--where;ttft<=0.3s;--where;result=ok":       "a",
		"--where;labels.tenant!=acme":                "bc",
		"--where;labels.rate>9":                      "a",
		"--where;labels.tenant=null":                 "c",
		"--where;findings=truncated-stream":          "c",
		"--where;server.queue_ms<1":                  "",
		"--where;text~^one and model=m":              "a",
		"--where;start_unix_ns>1772323200000000000":  "bc",
		"--where;labels.tenant='bolt and nut' or id": "error",
	} {
		args := append(strings.Split(flags, ";"), tape)
		if want == "error" {
			wantRefusal(t, "write FIELD", append([]string{"requests"}, args...)...)
		} else if got := chosenIDs(t, args...); got != want {
			t.Errorf("%s chose %q, want %q", flags, got, want)
		}
	}
	clitest.Contains(t, clitest.Run(t, "requests", tape, "--id", "z").Stderr, "nothing matches")
}

func TestFiltersKeepWholeExchanges(t *testing.T) {
	tape, dir := customersTape(t), t.TempDir()
	for name, c := range map[string]struct{ command, flags, want string }{
		"one.parquet":    {"convert", "--where;labels.tenant='bolt and nut' or result=failed", "bc"},
		"folder/":        {"convert", "--grep;Zoë;--invert", "bc"},
		"early.parquet":  {"convert", "--since;2026-03-01T01:00Z;--invert", "a"},
		"scrubbed.jsonl": {"scrub", "--id;req-7", "b"},
	} {
		out := dir + string(filepath.Separator) + name
		clitest.OK(t, append([]string{c.command, tape, "-o", out}, strings.Split(c.flags, ";")...)...)
		if got := chosenIDs(t, out); c.command == "convert" && got != c.want {
			t.Errorf("%s %s kept %q, want %q", c.command, c.flags, got, c.want)
		}
		if c.command == "scrub" {
			wantValues(t, summaryJSON(t, out), "requests.total=1 ttft_ms.max=6000")
		}
	}
}

func TestFiltersRefuseMistakes(t *testing.T) {
	tape := customersTape(t)
	for flags, message := range map[string]string{
		"--where;ttf>1":          `no field "ttf"`,
		"--where;ttft_ms>slow":   "not a number",
		"--where;result=error":   "use one of ok, failed",
		"--where;labels.tenant=": "compared with nothing",
		"--since;yesterday":      "an age like",
		"--since;1h;--until;2h":  "must be earlier",
		"--id;":                  "give the id",
	} {
		wantRefusal(t, message, append([]string{"analyze", tape}, strings.Split(flags, ";")...)...)
	}
}
