package main

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

const roleChunk = `{"id":"c7","created":1,"choices":[{"index":0,"delta":{"role":"assistant","content":""},"finish_reason":null}]}`

func deltaChunk(delta string) string {
	return `{"id":"c7","created":1,"choices":[{"index":0,"delta":` + delta + `,"finish_reason":null}]}`
}

func finishChunk(reason string) string {
	return `{"id":"c7","created":1,"choices":[{"index":0,"delta":{},"finish_reason":"` + reason + `"}]}`
}

func textChunks(pieces ...string) []string {
	chunks := []string{roleChunk}
	for _, piece := range pieces {
		chunks = append(chunks, deltaChunk(`{"content":"`+piece+`"}`))
	}
	return append(chunks, finishChunk("stop"))
}

func TestAFaultIsFoundHoweverItsChunksAreWritten(t *testing.T) {
	asIs := func(chunk string) string { return chunk }
	python := strings.NewReplacer(`"`, `'`, ":", ": ", "null", "None").Replace
	for name, form := range map[string]struct {
		line  string
		write func(chunk string) string
	}{
		"dict":             {"%s\n", python},
		"bytes":            {"b'data: %s\\n\\n'\n", asIs},
		"boto3":            {"{'chunk': {'bytes': b'%s'}}\n", asIs},
		"logger":           {"14:35:44.736 [main] DEBUG client -- onEvent() %s\n", asIs},
		"every line twice": {"DEBUG chunk: %[1]s\nDEBUG chunk: %[1]s\n", asIs},
		"logfmt":           {"level=DEBUG msg=chunk data=%s\n", strconv.Quote},
		"JSON log":         {`{"level":20,"chunk":%s,"msg":"got"}` + "\n", asIs},
		"DevTools":         {"\tmessage\t%s\t10:11:12.100\n", asIs},
		"numbered process": {"[1] %s\n", strings.NewReplacer(`{"id"`, "{\n[1]   \"id\"", "]}", "]\n[1] }").Replace},
		"spread":           {"data: %s\n\n", strings.NewReplacer(",", ",\n  ").Replace},
		"no-break spaces":  {"data:\u00a0%s\n\n", strings.NewReplacer(",", ",\n\u00a0\u00a0").Replace},
		"wrapped":          {"data: %s\n\n", func(chunk string) string { return chunk[:74] + "\n" + chunk[74:] }},
		"HTML":             {"data: %s<br>\n", asIs},
		"remarks":          {"data: %s  this one is odd\n\n", asIs},
		"bold line":        {"**data: %s**\n\n", asIs},
		"bold member":      {"data: %s\n\n", strings.NewReplacer(`"index":0`, `**"index":0**`).Replace},
		"struck out":       {"data: %s\n\n", strings.NewReplacer(`"c7"`, "<redacted>", ":1,", ":***,").Replace},
		"Elixir":           {"%s\n", strings.NewReplacer("{", "%{", ":", " => ", "null", "nil").Replace},
	} {
		t.Run(name, func(t *testing.T) {
			for findings, chunks := range map[string][]string{
				`[]`:                  textChunks("The", " tide", " is", " low", " today."),
				`["cumulative-text"]`: textChunks("The", "The tide", "The tide is", "The tide is low", "The tide is low today."),
			} {
				var report strings.Builder
				report.WriteString("I get this:\n")
				for _, chunk := range chunks {
					fmt.Fprintf(&report, form.line, form.write(chunk))
				}
				path := clitest.WriteFile(t, "issue.md", report.String())
				wantLines(t, requestFields(t, path, "text", "findings"), `"The tide is low today." `+findings)
			}
		})
	}
}

func TestAnExcerptIsJudgedByWhatItShows(t *testing.T) {
	const gap = "..."
	const tools = `"tools":[{"type":"function","function":{"name":"tide"}}]`
	call := deltaChunk(`{"tool_calls":[{"index":0,"id":"t1","function":{"name":"tide","arguments":"{\"at\""}}]}`)
	callEnd := deltaChunk(`{"tool_calls":[{"index":0,"function":{"arguments":"}"}}]}`)
	words := deltaChunk(`{"content":"Low tide."}`)
	for name, test := range map[string]struct {
		settings string
		chunks   []string
		want     string
	}{
		"a call is promised":        {tools, []string{roleChunk, words, finishChunk("tool_calls")}, `["missing-tool-call"]`},
		"it may be in the gap":      {tools, []string{roleChunk, words, gap, finishChunk("tool_calls")}, `[]`},
		"arguments are broken":      {tools, []string{roleChunk, call, callEnd, finishChunk("tool_calls")}, `["invalid-tool-arguments"]`},
		"arguments are shortened":   {tools, []string{roleChunk, call, gap, callEnd, finishChunk("tool_calls")}, `[]`},
		"a shortened call and stop": {tools, []string{roleChunk, call, gap, callEnd, finishChunk("stop")}, `["wrong-finish-reason"]`},
		"an id is shortened":        {tools, []string{roleChunk, strings.Replace(words, "c7", "c...", 1), finishChunk("stop")}, `[]`},
		"a name is shortened":       {tools, []string{roleChunk, strings.NewReplacer("tide", "...", `{\"at\"`, "{}").Replace(call), finishChunk("tool_calls")}, `[]`},
		"JSON is shortened":         {`"response_format":{"type":"json_object"}`, textChunks(`{`, "..."), `[]`},
		"a stop string is shown":    {`"stop":["tide"]`, []string{gap, words, gap}, `["stop-string-leak"]`},
		"text is not JSON":          {`"response_format":{"type":"json_object"}`, []string{roleChunk, words, finishChunk("stop")}, `["invalid-json-output"]`},
		"JSON may start in the gap": {`"response_format":{"type":"json_object"}`, []string{gap, words, finishChunk("stop")}, `[]`},
	} {
		t.Run(name, func(t *testing.T) {
			var report strings.Builder
			report.WriteString("```\ncurl localhost/v1/chat/completions -d '{\"stream\":true," + test.settings + "}'\n```\ngives\n```\n")
			for _, chunk := range test.chunks {
				report.WriteString("data: " + chunk + "\n\n")
			}
			wantLines(t, requestFields(t, clitest.WriteFile(t, "issue.md", report.String()+"```\n"), "findings"), test.want)
		})
	}
}

func TestOnlyAPartOfEachChunkMayBeShown(t *testing.T) {
	for _, line := range []string{
		"Chunk: %s\n", "[%s]\n", `{"tool_calls":[%s]}` + "\n", "{\n  \"tool_calls\": [%s]\n}\n", `delta: {"tool_calls":[%s]}` + "\n",
		`data: {"delta":{"tool_calls":[%s]}}` + "\n\n", `{"delta":{"tool_calls":[%s]},"finish_reason":null}` + "\n",
	} {
		report := "I sent\n" + `{"role":"user","content":"When?"}` + "\nand got\n" +
			fmt.Sprintf(line, `{"index":0,"id":"t1","function":{"name":"tide","arguments":"{"}}`) +
			fmt.Sprintf(line, `{"index":0,"function":{"name":"tide","arguments":"}"}}`)
		wantLines(t, requestFields(t, clitest.WriteFile(t, "issue.md", report), "text", "findings"), `"" ["repeated-tool-name"]`)
	}
}

func TestInASavedBodyDamageIsTheServers(t *testing.T) {
	for _, chunk := range []string{roleChunk + " and more", strings.Replace(roleChunk, `"c7"`, "c7", 1)} {
		path := clitest.WriteFile(t, "body.sse", "data: "+chunk+"\n\ndata: [DONE]\n\n")
		clitest.Contains(t, clitest.Run(t, "check", path).Stdout, "error malformed-event")
	}
}
