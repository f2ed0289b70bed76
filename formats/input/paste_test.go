package input_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

func prefixLines(prefix, text string) string {
	return regexp.MustCompile(`(?m)^`).ReplaceAllLiteralString(strings.TrimSuffix(text, "\n"), prefix) + "\n"
}

func bodies(r reading) (all []string) {
	for _, x := range r.exchanges {
		all = append(all, string(x.Body()))
	}
	return all
}

func offsets(x *tape.Exchange) (ms []float64) {
	for _, c := range x.Chunks {
		ms = append(ms, float64(c.Offset.Duration)/float64(time.Millisecond))
	}
	return ms
}

func TestPastingIsMendedWithANote(t *testing.T) {
	for _, name := range []string{"curl.sse", "../faults/ok-anthropic-usage-and-pings.sse", "../faults/chat-nan-in-timings.sse", "../faults/chat-content-after-done.sse"} {
		body := sample(t, name)
		packed := strings.ReplaceAll(body, "\n\n", "\n")
		for damage, test := range map[string]struct{ text, note string }{
			"prose":       {"Hello,\nI get this:\n" + body + "It should end in data: [DONE]\nThanks\n", "surrounding text"},
			"prompt":      {"me@box:~$ curl -N localhost:8000 -d '{\n  \"model\": \"m\"\n}'\n" + body + "me@box:~$ ", "surrounding text"},
			"request":     {"I sent\n{\"model\":\"m\",\"messages\":[]}\nand got\n" + body, "surrounding text"},
			"fence":       {"```\n" + strings.TrimSpace(body) + "\n```\n", "blank lines"},
			"blank lines": {packed, "blank lines"},
			"no ending":   {strings.TrimSpace(body), "blank lines"},
			"indented":    {prefixLines("    ", body), "indentation"},
			"quoted":      {prefixLines("> ", body), "indentation"},
			"everything":  {"Look:\n\n\t```text\n" + prefixLines("\t", packed) + "\t```\n", "text, removed indentation, restored"},
		} {
			t.Run(name+"/"+damage, func(t *testing.T) {
				r := readSound(t, test.text, 1)
				equal(t, bodies(r), []string{body})
				equal(t, r.exchanges[0].Request.Fidelity, tape.Rebuilt)
				contains(t, r.notices, test.note)
			})
		}
	}
}

func TestEventsAfterALoggersPrefix(t *testing.T) {
	body := sample(t, "curl.sse")
	equal(t, bodies(readSound(t, strings.ReplaceAll(body, "data:", "12:00:01 DEBUG data:"), 1)), []string{body})
}

func TestDataLinesAreFirstTriedAsOneEvent(t *testing.T) {
	spread := "data: {\"choices\":\ndata: [{\"delta\":{\"content\":\"a\"}}]}\n"
	equal(t, readSound(t, spread+"\n", 1).notices, "")
	equal(t, bodies(readSound(t, spread+spread+"data: [DONE]\n", 1)), []string{spread + "\n" + spread + "\ndata: [DONE]\n\n"})
}

func TestACutStaysCut(t *testing.T) {
	events, lines := sample(t, "curl.sse")[:200], sample(t, "chunks.jsonl")[:200]
	equal(t, bodies(readSound(t, events, 1)), []string{events})
	equal(t, bodies(readSound(t, "```\n"+events+"\n```\n", 1)), []string{events})
	equal(t, bodies(readSound(t, lines, 1)), []string{lines})
}

func TestSeveralResponsesInOneFile(t *testing.T) {
	chat, log := sample(t, "curl.sse"), sample(t, "chunks.jsonl")
	anthropic, ollama := sample(t, "../faults/ok-anthropic-usage-and-pings.sse"), sample(t, "../faults/ok-ollama-sentence-said-twice.ndjson")
	other := func(s string) string { return strings.ReplaceAll(s, `"c1"`, `"c2"`) }
	whole := `{"id":"c1","choices":[{"message":{"content":"Hi"},"finish_reason":"stop"}]}` + "\n"
	triton := "data: {\"text_output\":\"a\"}\n\ndata: {\"text_output\":\"b\"}\n\n"
	for _, want := range [][]string{
		{chat, other(chat)}, {chat, chat}, {anthropic, anthropic, chat}, {ollama, ollama}, {log, other(log)}, {whole, whole}, {whole, chat, whole},
		{"data: {\"error\":{\"message\":\"busy\"}}\n\n", strings.Replace(chat, `"delta":{`, `"delta":{"role":"assistant",`, 1)},
	} {
		equal(t, bodies(readSound(t, strings.Join(want, ""), len(want))), want)
	}
	gemini := "[{\n  \"candidates\": [{\"finishReason\": \"STOP\"}]\n}\n]\n"
	unfinished := strings.Join(strings.SplitAfter(chat, "\n\n")[:2], "")
	for _, want := range [][]string{{triton, triton}, {unfinished, other(chat)}, {unfinished, chat}, {gemini, gemini}} {
		equal(t, bodies(readSound(t, strings.Join(want, "$ curl localhost\n"), 2)), want)
	}
}

func TestCurlOutput(t *testing.T) {
	body := sample(t, "curl.sse")
	for _, name := range []string{"curl-i.txt", "curl-v.txt", "curl-v-meter.txt", "curl-vi-time.txt", "curl-trace.txt", "curl-trace-stdout.txt"} {
		t.Run(name, func(t *testing.T) {
			r := readSound(t, strings.Repeat(sample(t, name), 2), 2)
			for _, x := range r.exchanges {
				equal(t, strings.TrimSpace(string(x.Body())), strings.TrimSpace(body))
				equal(t, []any{x.Response.Status, x.End.Outcome, x.Response.Headers.Get("transfer-encoding"), r.notices}, []any{200, tape.Complete, "", ""})
			}
		})
	}
}

func TestCurlHeadsAroundOtherBodies(t *testing.T) {
	body, page := sample(t, "curl.sse"), "<html>Bad gateway</html>\n"
	r := readSound(t, "HTTP/1.1 200 Connection established\r\n\r\nHTTP/1.1 100 Continue\r\n\r\nHTTP/2 502 \r\nserver: nginx\r\n\r\n"+page+
		"HTTP/2 200\r\n\r\n{\"data\":[]}HTTP/2 200\nx-a: b\n"+body, 3)
	equal(t, bodies(r), []string{page, `{"data":[]}`, body})
	equal(t, r.exchanges[0].Response.Status, 502)

	x := readSound(t, "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n"+gzipped(body), 1).exchanges[0]
	equal(t, []string{string(x.Body()), x.Response.Headers.Get("content-encoding")}, []string{gzipped(body), "gzip"})
}

func TestTraceKeepsTheTimeOfEachRead(t *testing.T) {
	text := sample(t, "curl-trace-ascii.txt")
	want := []float64{50.895, 101.192, 151.452, 201.66, 251.973}
	r := readSound(t, text, 1)
	equal(t, offsets(r.exchanges[0]), want)
	equal(t, bodies(r), []string{strings.ReplaceAll(sample(t, "curl.sse"), "é", "..")})
	contains(t, r.notices, "outside ASCII")

	overMidnight := strings.NewReplacer("09:55:52.7", "23:59:59.7", "09:55:52.", "00:00:00.").Replace(text)
	equal(t, offsets(readSound(t, overMidnight, 1).exchanges[0])[4], want[4]+1000)

	exact := sample(t, "curl-trace.txt")
	x := readSound(t, exact, 1).exchanges[0]
	equal(t, []any{len(x.Chunks), x.Request.Fidelity, x.Start.IsZero(), len(x.RequestBody())}, []any{5, tape.Exact, true, 71})

	stopped := exact[:strings.LastIndex(exact, "<= Recv data")]
	equal(t, readSound(t, stopped, 1).exchanges[0].End.Outcome, tape.Interrupted)
	equal(t, readSound(t, stopped+"== Info: transfer closed with outstanding read data remaining\n", 1).exchanges[0].End.Outcome, tape.UpstreamError)
}

func TestChunkLogs(t *testing.T) {
	log, timed := sample(t, "chunks.jsonl"), sample(t, "chunks-timed.jsonl")
	asArray := func(lines string) string {
		return "[\n" + strings.ReplaceAll(strings.TrimSpace(lines), "\n", ",\n") + "\n]"
	}
	for _, text := range []string{log, asArray(log), log + "[DONE]\n", timed, asArray(timed)} {
		x := readSound(t, text, 1).exchanges[0]
		equal(t, []any{string(x.Body()), x.Request.Fidelity}, []any{log, tape.Rebuilt})
	}
	for _, x := range readSound(t, timed+timed, 2).exchanges {
		equal(t, offsets(x), []float64{100, 120, 140, 160})
	}

	r := readSound(t, strings.ReplaceAll(timed, `"t_ms": `, `"t_ms": 1767323045`), 1)
	equal(t, r.exchanges[0].Chunks, []tape.Chunk{{Data: []byte(log)}})
	contains(t, r.notices, "times were left out")

	r = readSound(t, strings.Replace(timed, `"t_ms": 100`, `"t_ms": NaN`, 1), 1)
	contains(t, string(r.exchanges[0].Body()), "Hello", "Bye")
	equal(t, r.exchanges[0].End.Offset, tape.Offset{})
}
