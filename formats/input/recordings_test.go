package input_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

func ms(n time.Duration) tape.Offset { return tape.At(n * time.Millisecond) }

func TestHARKeepsItsDurationsAndInventsNoChunkTimes(t *testing.T) {
	body := sample(t, "curl.sse")
	x := readSound(t, sample(t, "chrome.har"), 1).exchanges[0]
	equal(t, x.Chunks, []tape.Chunk{{Data: []byte(body)}})
	equal(t, []any{x.Start.Unix(), x.End.Offset, x.Request.Protocol}, []any{int64(1767323045), ms(260), "HTTP/2.0"})
	equal(t, x.Response, tape.Response{Offset: ms(40), Status: 200, Headers: tape.Headers{
		{Name: "content-type", Value: "text/event-stream"}, {Name: "content-length", Value: "616"}, {Name: "set-cookie", Value: tape.Redacted},
	}})
}

func harOf(entry string) string {
	return `{"log":{"entries":[{"startedDateTime":"2026-01-02T03:04:05Z","time":90,"timings":{"wait":90},"request":{"method":"POST"},` + entry + `}]}}`
}

func TestHARVariants(t *testing.T) {
	polly := readSound(t, harOf(`"_order":0,"response":{"status":200,"content":{"encoding":"base64","text":"[\"YQ==\",\"Yg==\"]"}}`), 1).exchanges[0]
	equal(t, []any{string(polly.Body()), polly.Response.Offset, polly.End.Offset}, []any{"ab", tape.Offset{}, ms(90)})

	timed := readSound(t, harOf(`"response":{"status":200},"_eventSourceMessages":[{"time":1767323045.25,"eventName":"ping","data":"{}"}]`), 1).exchanges[0]
	equal(t, timed.Chunks, []tape.Chunk{{Offset: ms(250), Data: []byte("event: ping\ndata: {}\n\n")}})

	aborted := readSound(t, harOf(`"response":{"status":0,"_error":"net::ERR_ABORTED"}`), 1).exchanges[0]
	equal(t, aborted.End.Outcome, tape.ClientClosed)

	for content, note := range map[string]string{`{"size":70}`: "did not save", `{"text":"` + strings.Repeat("a", 1<<20) + `"}`: "cut a response"} {
		r := readSound(t, harOf(`"response":{"status":200,"content":`+content+`}`), 1)
		equal(t, len(r.exchanges[0].Losses), 1)
		contains(t, r.notices, note)
	}
}

func TestCassettes(t *testing.T) {
	body := sample(t, "curl.sse")
	quoted, _ := json.Marshal(body + "😀")
	inJSON := `{"interactions":[{"request":{"method":"post","uri":"/v1/chat/completions"},"response":{"status":{"code":200},"body":{"string":` +
		strings.ReplaceAll(string(quoted), "😀", `\ud83d\ude00`) + `}}}]}`
	for text, want := range map[string]string{sample(t, "ruby-vcr.yml"): body, sample(t, "go-vcr.yaml"): body, inJSON: body + "😀"} {
		x := readSound(t, text, 1).exchanges[0]
		equal(t, []any{x.Request.Method, x.Target(), x.Response.Status, string(x.Body()), x.End.Offset}, []any{"POST", "/v1/chat/completions", 200, want, tape.Offset{}})
	}
	equal(t, readSound(t, sample(t, "go-vcr.yaml"), 1).exchanges[0].Response.Offset, ms(40))

	both := readSound(t, sample(t, "vcrpy.yaml"), 2).exchanges
	equal(t, string(both[0].Body()), `{"access_token": "[redacted]", "expires_in": 3599}`)
	equal(t, both[1].Response.Headers, tape.Headers{{Name: "content-type", Value: "text/event-stream"}, {Name: "content-encoding", Value: "gzip"}})
}

func TestCassetteBodiesInOtherShapes(t *testing.T) {
	for response, want := range map[string]string{
		`{status_code: 200, content: "a\n"}`:                                                    "a\n",
		`{status: {code: 200}, parsed_body: {n: 1, s: "<b>"}}`:                                  `{"n":1,"s":"<b>"}`,
		`{status: {code: 200}, body: {string: !!python/unicode é}}`:                             "é",
		`{status: {code: 200}, body: {string: a, base64_string: ""}}`:                           "a",
		`{status: {code: 200}, body: {string: null}}`:                                           "",
		`{status: {code: 200}, body: {encoding: UTF-8, base64_string: "YQ==\n"}}`:               "a",
		`{status: {code: 200}, body: !!python/object/new:_io.BytesIO {state: [!!binary YQ==]}}`: "a",
	} {
		equal(t, bodies(readSound(t, "interactions:\n- request: {method: GET}\n  response: "+response+"\n", 1)), []string{want})
	}
}

func TestRecordingsInCodeFences(t *testing.T) {
	for _, name := range []string{"chrome.har", "ruby-vcr.yml", "go-vcr.yaml", "../servers/llamacpp-chat-stream-one-token.jsonl"} {
		text := strings.TrimSuffix(sample(t, name), "\n")
		want := bodies(readSound(t, text, 1))
		for _, report := range []string{"It broke:\n\n```json\n" + text + "\n```\nWhy?\n", "~~~\r\n" + text, "1. See\n  ```\n  " + strings.ReplaceAll(text, "\n", "\n  ") + "\n  ```"} {
			r := readSound(t, report, 1)
			equal(t, bodies(r), want)
			contains(t, r.notices, "code fences")
		}
	}
	readSound(t, "```\n"+sample(t, "chrome.har")+"\n```\nand\n```\n"+sample(t, "curl.sse")+"```\n", 2)
}

func TestCredentialsInBodies(t *testing.T) {
	const key = "0123456789abcdefghij"
	for _, body := range []string{
		` {"mcp_servers":[{"url":"https://h/?key=KEY","authorization_token":"KEY"}],"messages":[{"password":"said"}]}`,
		`{"tools":[{"authorization":"KEY","headers":{"X-Token":"KEY","Accept":"a"}}],"max_tokens":5,"stop_token":"b"}`,
		`{"data_sources":[{"parameters":{"authentication":{"type":"api_key","key":"KEY"}}}]}`,
		`{"token":"KEY","Api-Key":"KEY","client_secret":{"value":"KEY"},"roleCredentials":{"secretAccessKey":"KEY"}}`,
		`{"token":"Hi"}`,
		`<Credentials><SecretAccessKey>KEY</SecretAccessKey><SessionToken>KEY</SessionToken></Credentials>`,
		`grant_type=a&client_secret=KEY`,
	} {
		quoted, _ := json.Marshal(strings.ReplaceAll(body, "KEY", key))
		x := readSound(t, "interactions:\n- request: {body: "+string(quoted)+"}\n  response: {code: 200, body: "+string(quoted)+"}\n", 1).exchanges[0]
		want := strings.ReplaceAll(body, "KEY", tape.Redacted)
		equal(t, []string{string(x.Request.Data), string(x.Body())}, []string{want, want})
	}
	echo := "interactions:\n- request: {headers: {Authorization: Bearer " + key + "}}\n  response: {code: 401, body: " + key + " is wrong}\n"
	equal(t, bodies(readSound(t, echo, 1)), []string{"[redacted] is wrong"})
}

func TestCassetteInTwoLists(t *testing.T) {
	const text = "requests:\n- body: q\n  method: POST\nresponses:\n- body: {string: a}\n  status: {code: 200}\n"
	equal(t, bodies(readSound(t, gzipped(text), 1)), []string{"a"})
}

func TestBrokenCassetteYieldsItsOtherInteractions(t *testing.T) {
	r := readText(t, strings.Replace(sample(t, "vcrpy.yaml"), "3599}'", "3599}", 1))
	equal(t, []any{len(r.exchanges), r.incomplete}, []any{1, true})
	contains(t, r.notices, "interaction 1: it is not valid YAML")
}

func TestGrpcurlIsEncodedAgain(t *testing.T) {
	const message = "\x0a\x06scores\x12\x011" + "\x2a\x13\x0a\x07output0\x12\x04FP32\x1a\x02\x01\x02" + "\x32\x08\x00\x00\x00\x3f\x00\x00\xc0\xbf"
	x := readSound(t, sample(t, "grpcurl.txt"), 1).exchanges[0]
	equal(t, []any{string(x.Body()), x.Target(), x.Request.Fidelity}, []any{"\x00\x00\x00\x00\x2a" + message, "/inference.GRPCInferenceService/ModelInfer", tape.Rebuilt})

	x = readSound(t, "Response contents:\n{\n  \"inferResponse\": {\"id\": \"a\", \"parameters\": {\"f\": {\"boolParam\": false}}}\n}\n"+
		"{\"errorMessage\": \"no\"}\nERROR:\n  Code: NotFound\n  Message: no model\n", 1).exchanges[0]
	equal(t, string(x.Body()), "\x00\x00\x00\x00\x0e\x12\x0c\x1a\x01a\x22\x07\x0a\x01f\x12\x02\x08\x00"+"\x00\x00\x00\x00\x04\x0a\x02no")
	equal(t, x.End.Trailers, tape.Headers{{Name: "grpc-status", Value: "5"}, {Name: "grpc-message", Value: "no model"}})

	contains(t, readText(t, strings.Replace(sample(t, "grpcurl.txt"), `"2"`, `"two"`, 1)).notices, `outputs: shape: "two" is not`)
}
