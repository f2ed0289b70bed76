package main

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

// claiming is three tokens, from 100 to 120 ms, and then an event with a server's figures.
func claiming(last string) scripted {
	x := threeTokens("x", 0, 100)
	x.chunks[4] = eventAt(120, last)
	return x
}

func blockingReply(path, body string) scripted {
	return scripted{id: "x", path: path, chunks: []scriptedChunk{{120, body}}}
}

func TestEachServersFigures(t *testing.T) {
	const usage, message = `"usage":{"prompt_tokens":10,"completion_tokens":3`, `{"index":0,"message":{"content":"Hi"},"finish_reason":"stop"}`
	const llama = `"timings":{"cache_n":6,"prompt_n":4,"prompt_ms":80,"prompt_per_token_ms":20,"prompt_per_second":50,` +
		`"predicted_n":3,"predicted_ms":18,"predicted_per_token_ms":6,"predicted_per_second":166.67,"draft_n":4,"draft_n_accepted":1}`
	const webLLM = `"extra":{"e2e_latency_s":0.11,"time_to_first_token_s":0.08,"time_per_output_token_s":0.006,"prefill_tokens_per_s":125,"decode_tokens_per_s":166.666666667,`
	for name, c := range map[string]struct {
		exchange     scripted
		row, summary string
	}{
		"llama.cpp": {claiming(`{"choices":[],` + llama + `}`),
			`source="llama.cpp" cached_tokens=6 prefill_tokens=4 prefill_ms=80 prefill_per_token_ms=20 prefill_tokens_per_s=50 decode_tokens=3 decode_steps=2
			decode_ms=18 stated_tpot_ms=6 decode_tokens_per_s=166.67 draft_tokens=4 draft_accepted=1`,
			`wait_ms.max=20 tpot_ms.claimed.mean=9 tpot_ms.observed.mean=10 e2e_ms.claimed.mean=98 draft_acceptance=0.25 prefill_tokens_per_s=50`},
		"llama.cpp, blocking": {blockingReply("", `{"choices":[`+message+`],`+llama+`}`),
			`prefill_ms=80 decode_ms=18`, `wait_ms.n=0 tpot_ms.observed.n=0 e2e_ms.observed.mean=120 e2e_ms.claimed.mean=98`},
		"llama.cpp, a full cache and one token": {claiming(`{"choices":[],"timings":{"cache_n":10,"prompt_n":0,"prompt_ms":0,"prompt_per_token_ms":null,` +
			`"predicted_n":1,"predicted_ms":0.001,"predicted_per_token_ms":0.001,"predicted_per_second":1000000}}`),
			`prefill_per_token_ms=null decode_steps=0`, `prefill_tokens_per_s=null decode_tokens_per_s=null tpot_ms.claimed.n=0`},
		"WebLLM": {claiming(`{"choices":[],` + usage + `,` + webLLM + `"grammar_init_s":0.005,"grammar_per_token_s":0.0002}}}`),
			`source="webllm" prefill_ms=80 decode_ms=18 decode_steps=3 total_ms=110 grammar_init_ms=5 grammar_per_token_ms=0.2`,
			`tpot_ms.claimed.mean=6 grammar_init_ms.mean=5`},
		"WebLLM, early grammar names": {claiming(`{"choices":[],` + usage + `,` + webLLM + `"grammar_init_ms":5,"grammar_per_token_ms":0.2}}}`),
			`grammar_init_ms=5 grammar_per_token_ms=0.2`, `grammar_per_token_ms.mean=0.2`},
		"WebLLM, only rates": {claiming(`{"choices":[],` + usage + `,"extra":{"prefill_tokens_per_s":125,"decode_tokens_per_s":150}}}`),
			`prefill_ms=80 decode_ms=20 total_ms=null`, `decode_tokens_per_s=150`},
		"WebLLM, two choices": {blockingReply("", `{"choices":[`+message+`,`+strings.Replace(message, "0", "1", 1)+`],`+usage+`,`+webLLM+`"x":0}}}`),
			`sums_choices=true stated_ttft_ms=null`, `prefill_ms.n=0 prefill_tokens_per_s=125 tpot_ms.claimed.mean=6 e2e_ms.claimed.mean=110`},
		"WebLLM, no steps": {claiming(`{"choices":[],"usage":{"prompt_tokens":10,"completion_tokens":0,"extra":{"prefill_tokens_per_s":0,"decode_tokens_per_s":null}}}`),
			`prefill_ms=null decode_ms=null`, `decode_tokens_per_s=null tpot_ms.claimed.n=0`},
		"Groq": {claiming(`{"choices":[],"x_groq":{` + usage + `,"queue_time":0.01,"prompt_time":0.08,"completion_time":0.018,"total_time":0.098}}}`),
			`source="groq" queue_ms=10 prefill_ms=80 decode_ms=18 total_ms=98`, `e2e_ms.claimed.mean=108 ttft_ms.claimed.mean=90 tpot_ms.claimed.mean=6`},
		"Cerebras": {claiming(`{"choices":[],` + usage + `},"time_info":{"queue_time":0.01,"prompt_time":0.08,"completion_time":0.018,"total_time":0.11}}`),
			`source="cerebras" queue_ms=10 prefill_ms=80 decode_ms=18 total_ms=110`, `e2e_ms.claimed.mean=110`},
		"vLLM": {claiming(`{"choices":[],` + usage + `},"metrics":{"queue_time_ms":10,"time_to_first_token_ms":80,"generation_time_ms":18,"mean_itl_ms":9}}`),
			`source="vllm" queue_ms=10 prefill_ms=80 decode_ms=18 stated_tpot_ms=9`, `tpot_ms.claimed.mean=9 wait_ms.mean=20 queue_ms.mean=10`},
		"Ollama": {blockingReply("/api/generate", `{"response":"Hi","done":true,"total_duration":110000000,"load_duration":5000000,`+
			`"prompt_eval_count":10,"prompt_eval_duration":80000000,"eval_count":3,"eval_duration":18000000}`),
			`source="ollama" load_ms=5 prefill_ms=80 decode_ms=18 total_ms=110`, `prefill_tokens_per_s=null tpot_ms.claimed.mean=9`},
		"TensorRT-LLM": {blockingReply("/v2/models/m/generate", `{"model_name":"m","text_output":"Hi","arrival_time_ns":1772323200000000001,`+
			`"first_scheduled_time_ns":1772323200010000002,"first_token_time_ns":1772323200090000002,"last_token_time_ns":1772323200108000002}`),
			`source="tensorrt-llm" queue_ms=10.000001 prefill_ms=80 decode_ms=18`, `ttft_ms.claimed.mean=90.000001`},
		"Bedrock": {blockingReply("/model/m/converse", `{"output":{"message":{"role":"assistant","content":[{"text":"Hi"}]}},"stopReason":"end_turn",`+
			`"usage":{"inputTokens":10,"outputTokens":3},"metrics":{"latencyMs":110}}`),
			`source="bedrock" total_ms=110`, `e2e_ms.claimed.mean=110 e2e_ms.observed.mean=120`},
	} {
		t.Run(name, func(t *testing.T) {
			tape := scriptedTape(t, c.exchange)
			wantValues(t, gjson.Get(clitest.OK(t, "requests", tape, "--format", "jsonl"), "server").Raw, c.row)
			wantValues(t, gjson.Get(summaryJSON(t, tape), "server").Raw, c.summary)
		})
	}
}

func TestBedrocksStreamedFigures(t *testing.T) {
	const payload = `{"generation":"Hi","stop_reason":"stop","amazon-bedrock-invocationMetrics":` +
		`{"inputTokenCount":10,"outputTokenCount":1,"invocationLatency":110,"firstByteLatency":90}}`
	const headers = "\x0b:event-type\x07\x00\x05chunk\x0d:message-type\x07\x00\x05event"
	body := `{"bytes":"` + base64.StdEncoding.EncodeToString([]byte(payload)) + `"}`
	withChecksum := func(b []byte) []byte { return binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b)) }
	prelude := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(16+len(headers)+len(body))), uint32(len(headers)))
	frame := withChecksum(append(withChecksum(prelude), headers+body...))
	wantValues(t, summaryJSON(t, clitest.WriteFile(t, "reply.bin", string(frame))), "server.ttft_ms.claimed.mean=90 server.e2e_ms.claimed.mean=110")
}

func TestAWaitThatNoServerFieldReportsIsShown(t *testing.T) {
	tape := clitest.Fixture("servers/llamacpp-chat-stream-queued.jsonl")
	clitest.Contains(t, clitest.OK(t, "requests", tape), "WAIT ms", "169.3    167.5")
	text := clitest.OK(t, "analyze", tape)
	clitest.Contains(t, text, "167.5  queue and network", "63.3% cached")
	if lines := strings.Count(text, "\n"); lines > 24 {
		t.Errorf("the summary has %d lines:\n%s", lines, text)
	}
}

func TestClaimsAreSummarisedWithoutTimes(t *testing.T) {
	log := clitest.WriteFile(t, "webllm.log", `{"object":"chat.completion.chunk","choices":[{"index":0,"delta":{"content":"Hi"},"finish_reason":"stop"}]}
{"object":"chat.completion.chunk","choices":[],"usage":{"prompt_tokens":10,"completion_tokens":3,"extra":{"prefill_tokens_per_s":125,"decode_tokens_per_s":150}}}
`)
	wantValues(t, summaryJSON(t, log), "ttft_ms.n=0 server.prefill_ms.p50=80 server.ttft_ms.observed.n=0")
	clitest.Contains(t, clitest.OK(t, "analyze", log), "decoding at 150.0 tokens/s", "TTFT claimed", "no times of its own")
}
