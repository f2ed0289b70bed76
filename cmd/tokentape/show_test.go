package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

func TestShowFindsAnExchangeByAnyOfItsIDs(t *testing.T) {
	const rows = `{"exchange":"eN","kind":"request","method":"POST","target":"/v1/completions","headers":[{"name":"x-request-id","value":"req-N"}]}
{"exchange":"eN","kind":"chunk","offset_ns":N000000,"data":"data: {\"id\":\"cmpl-N\",\"choices\":[{\"text\":\"reply N\"}]}\n\n"}
{"exchange":"eN","kind":"end","outcome":"complete"}
`
	text := clitest.WriteFile(t, "two.jsonl", strings.ReplaceAll(rows, "N", "1")+strings.ReplaceAll(rows, "N", "2"))
	parquet := text + ".parquet"
	clitest.OK(t, "convert", text, "-o", parquet)
	for _, id := range []string{"e2", "cmpl-2", "req-2"} {
		clitest.Contains(t, clitest.OK(t, "show", parquet, id), "e2 in ", `2.000`, `text "reply 2"`, "^  error truncated-stream")
	}
	for args, want := range map[string]string{"": "more than one", "e3": "no exchange matches e3"} {
		if got := clitest.Run(t, append([]string{"show", parquet}, strings.Fields(args)...)...); got.Status != 2 || !strings.Contains(got.Stderr, want) {
			t.Errorf("show %s: %+v", args, got)
		}
	}
	clitest.Contains(t, clitest.OK(t, "show", parquet, "--grep", "reply 2"), "e2 in ")
	if got := clitest.Run(t, "show", parquet, "e1", "--diff", "cmpl-2"); got.Status != 1 || !strings.Contains(got.Stdout, `from character 6, "1" against "2"`) {
		t.Errorf("%+v", got)
	}
}

func TestDiffLooksAtEveryChoice(t *testing.T) {
	const events = `data: {"choices":[{"index":0,"delta":{"content":"one"},"finish_reason":"stop"},` +
		`{"index":1,"delta":{"content":"two"},"finish_reason":"stop"}]}` + "\n\ndata: [DONE]\n\n"
	a, b := clitest.WriteFile(t, "a.sse", events), clitest.WriteFile(t, "b.sse", strings.Replace(events, "two", "ten", 1))
	if got := clitest.Run(t, "show", a, "--diff", b); got.Status != 1 || !strings.Contains(got.Stdout, `choice 1: from character 1, "wo" against "en"`) {
		t.Errorf("%+v", got)
	}
}

func TestEveryFindingInTheSummaryComesWithACommandThatShowsIt(t *testing.T) {
	shown := 0
	withCommand := regexp.MustCompile(`(?m)^(?:error|warning) +(\S+).*\n(?:  and so.*\n)*  tokentape (.*)`)
	for _, match := range withCommand.FindAllStringSubmatch(clitest.OK(t, "analyze", clitest.Fixture("metrics/run.jsonl")), -1) {
		clitest.Contains(t, clitest.OK(t, strings.Fields(match[2])...), match[1])
		shown++
	}
	if shown < 2 {
		t.Errorf("the summary has %d commands", shown)
	}
}

func TestShowDecodesTensorsAndComparesRESTWithGRPC(t *testing.T) {
	grpc, rest := clitest.Fixture("servers/mlserver-grpc-raw.jsonl"), clitest.Fixture("servers/mlserver-rest.jsonl")
	clitest.Contains(t, clitest.OK(t, "show", grpc), "input0 FP32 [1,12] = [-0.7, ", `labels BYTES [3,1] = ["red", "", "café 光😀"]`, "note raw-tensor")
	clitest.Contains(t, clitest.OK(t, "show", rest, "--diff", grpc), "same     tensor output0", "are the same")

	reply := func(last float64) string {
		return clitest.WriteFile(t, "reply.json", fmt.Sprintf(`{"model_name":"m","outputs":[{"name":"t","datatype":"FP32","shape":[100],"data":[%s%v]}]}`, strings.Repeat("7,", 99), last))
	}
	a, b := reply(1), reply(1.01)
	clitest.Contains(t, clitest.OK(t, "show", a), "84 more")
	clitest.Contains(t, clitest.OK(t, "show", a, "--all"), strings.Repeat("7, ", 99))
	clitest.OK(t, "show", a, "--diff", b, "--tolerance", "0.02")
	if got := clitest.Run(t, "show", a, "--diff", b); got.Status != 1 || !strings.Contains(got.Stdout, "1 of 100 values, first at 99: 1 against 1.01") {
		t.Errorf("%+v", got)
	}
}

func TestControlCharactersFromATapeNeverReachTheTerminal(t *testing.T) {
	const evil = `\u001b]0;x\u0007\u009b2J\r`
	tape := clitest.WriteFile(t, "evil.jsonl", strings.NewReplacer("EVIL", evil, "INNER", strings.ReplaceAll(evil, `\`, `\\`)).Replace(
		`{"exchange":"EVIL","kind":"request","method":"POST","url":"http://h/EVIL","labels":{"EVIL":"EVIL"},"headers":[{"name":"EVIL","value":"EVIL"}],"data":"EVIL"}
{"exchange":"EVIL","kind":"chunk","offset_ns":1,"data":"data: {\"model\":\"INNER\",\"id\":\"INNER\",\"choices\":[{\"delta\":{\"content\":\"INNER\",\"tool_calls\":[{\"function\":{\"name\":\"INNER\",\"arguments\":\"INNER\"}}]},\"finish_reason\":\"INNER\"}]}\n\ndata: EVIL\n\ndata: {\"error\":\"INNER\"}\n\n"}
{"exchange":"EVIL","kind":"end","outcome":"complete","error":"EVIL"}
`))
	for _, command := range []string{"show", "show --all", "show --raw", "check", "check --format json", "analyze", "requests --text", "requests --text --format jsonl"} {
		got := clitest.Run(t, append(strings.Fields(command), tape)...)
		if got.Status > 1 || got.Stdout == "" || strings.ContainsAny(got.Stdout+got.Stderr, "\x1b\a\u009b\r") {
			t.Errorf("%s: %#v", command, got)
		}
	}
}
