package main

import (
	"fmt"
	"slices"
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

// lines writes each chunk into a format.
func lines(format string, chunks ...string) string {
	var text strings.Builder
	for _, chunk := range chunks {
		fmt.Fprintf(&text, format, chunk)
	}
	return text.String()
}

func TestWhatAProgramDoesToAHealthyStreamIsNoFault(t *testing.T) {
	const text = `"The tide is low." []`
	tide := textChunks("The", " tide", " is", " low.")
	start := `{"index":0,"id":"t1","function":{"name":"tide","arguments":"{\"at\""}}`
	fragments := []string{start, `{"index":0,"function":{"arguments":":9"}}`, `{"index":0,"function":{"arguments":"}"}}`}
	call := []string{roleChunk}
	for _, fragment := range fragments {
		call = append(call, deltaChunk(`{"tool_calls":[`+fragment+`]}`))
	}
	call = append(call, finishChunk("tool_calls"))
	assembled := strings.Replace(start, `\""}`, `\":9}"}`, 1)
	reversed := slices.Clone(tide)
	slices.Reverse(reversed)
	body := lines("data: %s\n\n", tide...)
	const crash = "Traceback (most recent call last):\nTypeError: can only concatenate str\nme@box:~$ "

	for name, test := range map[string]struct {
		report string
		want   []string
	}{
		"the assembled call": {lines("got %s\n", call...) + "Final: [" + assembled + "]\n", []string{`"" []`}},
		"a snapshot beside each chunk": {
			lines("Event(type='chunk', chunk=%s, snapshot=["+assembled+"])\n", call...), []string{`"" []`},
		},
		"a remark for a gap":     {lines("data: %s\n\n", call[:2]...) + "<many more of these>\n" + lines("data: %s\n\n", call[3:]...), []string{`"" []`}},
		"numbers with a gap":     {"chunk 1: " + call[0] + "\nchunk 2: " + call[1] + "\nchunk 4: " + call[3] + "\nchunk 5: " + call[4] + "\n", []string{`"" []`}},
		"the first and the last": {"First: " + call[0] + "\nLast: " + call[4] + "\n", []string{`"" []`}},
		"its own crash":          {lines("got %s\n", tide[:5]...) + crash, []string{text}},
		"the newest line first":  {lines("09:14:02 got %s\n", reversed...), []string{text}},
		"reads as they came":     {lines("[read] %s\n", body[:150], body[150:400], body[400:]), []string{text}},
		"reads on Windows":       {lines("[read] %s\r\n", body[:150], body[150:400], body[400:]), []string{text}},
		"lines cut to a length":  {lines("DEBUG %.112s\n", strings.Split(strings.TrimSpace(body), "\n\n")...), []string{text}},
		"an arrow in the JSON":   {strings.Replace(body, `"stop"`, "\"stop\"  <-- here\n", 1) + "data: [DONE]\n\nWhy?\n", []string{text}},
		"bare deltas": {
			lines("%s\n", `{"role":"assistant","content":""}`, `{"content":"The tide"}`, `{"content":" is low."}`), []string{text},
		},
		"two runs of fragments": {lines("[%s]\n", fragments...) + "Turn two\n" + lines("[%s]\n", fragments...), []string{`"" []`, `"" []`}},
		"the text echoed in front of each chunk": {
			"Chunk(choices=[{'delta': {'role': 'assistant', 'content': '{\"'}}])\n{\"Chunk(choices=[{'delta': {'content': 'a'}}])\n" +
				"aChunk(choices=[{'delta': {'content': '\"'}}])\n",
			[]string{`"{\"a\"" []`},
		},
		"a blob from boto3": {
			"{'messageStart': {'role': 'assistant'}}\n{'contentBlockDelta': {'delta': {'reasoningContent': {'redactedContent': b'\\x8f'}}, 'contentBlockIndex': 0}}\n",
			[]string{`"" []`},
		},
		"a command that asks for no stream": {
			"curl localhost/v1/chat/completions -d '{\"stream\":false,\"stop\":[\"tide\"]}'\n```\nworks, but:\n" + lines("got %s\n", tide...), []string{text},
		},
	} {
		t.Run(name, func(t *testing.T) {
			wantLines(t, requestFields(t, clitest.WriteFile(t, "issue.md", test.report), "text", "findings"), test.want...)
		})
	}
}

func TestACommandAboveItsOutputLetsMoreBeJudged(t *testing.T) {
	call := deltaChunk(`{"tool_calls":[{"index":0,"id":"t1","function":{"name":"moon","arguments":"{}"}}]}`)
	for name, test := range map[string]struct {
		tools  string
		chunks []string
		want   string
	}{
		"a start that may be cut off": {`[]`, textChunks("The", " tide.")[1:], `[]`},
		"tools that are left out":     {`[...]`, textChunks("<tool_call>", "{}"), `["tool-call-leak"]`},
		"a tool that is not listed":   {`[{"function":{"name":"tide"}}]`, []string{roleChunk, call, finishChunk("tool_calls")}, `["malformed-tool-call"]`},
		"it may be among the rest":    {"[{\"function\":{\"name\":\"tide\"}}, // 12 more\n]", []string{roleChunk, call, finishChunk("tool_calls")}, `[]`},
	} {
		t.Run(name, func(t *testing.T) {
			report := "```\ncurl localhost/v1/chat/completions -d '{\"stream\":true,\"tools\":" + test.tools + "}'\n```\ngives\n```\n" +
				lines("data: %s\n\n", append(test.chunks, "[DONE]")...) + "```\n"
			wantLines(t, requestFields(t, clitest.WriteFile(t, "issue.md", report), "findings"), test.want)
		})
	}
}

func TestWhatNodePrintsIsReadOrRefusedByName(t *testing.T) {
	const cut = "\n<<<<<<-- cut here -->>>>>>\n"
	recording := `{"scope":"http://h","method":"POST","path":"/v1/chat/completions","status":200,"response":` +
		strconv.Quote(lines("data: %s\n\n", append(textChunks("Low."), "[DONE]")...)) + `}`
	wantLines(t, requestFields(t, clitest.WriteFile(t, "nock.txt", cut+recording+cut+cut+recording+cut), "text"), `"Low."`, `"Low."`)
	wantRefusal(t, "chunk.toString()", "check", clitest.WriteFile(t, "log.txt", "<Buffer 64 61 74 61 3a ... 162 more bytes>\n"))
}

func TestWhatOnlyLooksLikeAClientsDoingHidesNoFault(t *testing.T) {
	fragment := func(arguments string) string {
		return `{"index":0,"id":"t1","function":{"arguments":"` + arguments + `"}}`
	}
	unclosed := lines("data: %s\n\n", roleChunk, deltaChunk(`{"tool_calls":[{"index":0,"id":"t1","function":{"name":"tide","arguments":"{"}}]}`))
	finish := lines("data: %s\n\n", finishChunk("tool_calls"), "[DONE]")
	cut := "$ python app.py\n" + lines("got %s\n", textChunks("Low", " tide")[:3]...)
	for name, test := range map[string]struct{ report, want string }{
		"a remark on the fault": {unclosed + "# no more chunks with arguments\n" + finish, "invalid-tool-arguments"},
		"a line of the log":     {unclosed + "[cache] removed stale entry [k1]\n" + finish, "invalid-tool-arguments"},
		"a remark on the cut":   {cut + "[connection cut by server]\n$ \n", "truncated-stream"},
		"a complaint of it":     {cut + "ValueError: the stream has no finish reason\n$ \n", "truncated-stream"},
		"a last chunk that repeats all": {
			lines("chunk: [%s]\n", fragment(`{\"city`), fragment(`\":\"Par`), fragment(`is\"}`)) + "last chunk: [" + fragment(`{\"city\":\"Paris\"}`) + "]\n",
			"cumulative-tool-arguments",
		},
	} {
		t.Run(name, func(t *testing.T) {
			clitest.Contains(t, clitest.Run(t, "check", clitest.WriteFile(t, "issue.md", test.report)).Stdout, "error "+test.want)
		})
	}
	wantRefusal(t, "not a tape", "check", clitest.WriteFile(t, "issue.md", "This message gets a 400:\n"+`{"role":"assistant","content":""}`+"\n"))
}

func TestAFewChunksWhoseIndexCountsThemAreOneText(t *testing.T) {
	numbered := func(index int, chunk string) string {
		return strings.Replace(chunk, `"index":0`, fmt.Sprint(`"index":`, index), 1)
	}
	low, tide := deltaChunk(`{"content":"Low"}`), deltaChunk(`{"content":" tide."}`)
	for want, chunks := range map[string][]string{
		`"Low tide." "stop"`: {numbered(1, low), numbered(2, tide), numbered(3, finishChunk("stop"))},
		`"Low tide." null`:   {numbered(197, low), numbered(198, tide)},
		`"Low" null`:         {low, numbered(1, tide)},
	} {
		path := clitest.WriteFile(t, "issue.md", "I get:\n"+lines("data: %s\n\n", chunks...))
		wantLines(t, requestFields(t, path, "text", "finish_reason", "findings"), want+" []")
	}
}
