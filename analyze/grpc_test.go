package analyze

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tokentape/tokentape/formats/tape"
)

func protoField(number protowire.Number, parts ...string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), strings.Join(parts, "")))
}

func grpcMessage(ms int, flag byte, message string) tape.Chunk {
	data := append(binary.BigEndian.AppendUint32([]byte{flag}, uint32(len(message))), message...)
	return tape.Chunk{Offset: tape.At(time.Duration(ms) * time.Millisecond), Data: data}
}

func ask(ms int, id string, more ...string) tape.Chunk {
	return grpcMessage(ms, 0, protoField(1, "m")+protoField(3, id)+strings.Join(more, ""))
}

func flag(name string, value byte) string {
	return protoField(4, protoField(1, name), protoField(2, string([]byte{8, value})))
}

func textOutput(text string) string {
	return protoField(5, protoField(1, "text_output"), protoField(2, "BYTES"), protoField(3, "\x01")) +
		protoField(6, string(binary.LittleEndian.AppendUint32(nil, uint32(len(text)))), text)
}

// answer is in Triton's wrapped form.
func answer(ms int, id string, parts ...string) tape.Chunk {
	return grpcMessage(ms, 0, protoField(2, protoField(3, id), strings.Join(parts, "")))
}

func grpcStream(requests []tape.Chunk, responses ...tape.Chunk) *tape.Exchange {
	x := recorded("/inference.GRPCInferenceService/ModelStreamInfer", "")
	x.Response.Headers = tape.Headers{{Name: "content-type", Value: "application/grpc"}, {Name: "grpc-encoding", Value: "gzip"}}
	x.RequestChunks, x.Chunks, x.End.Offset = requests, responses, tape.At(time.Minute)
	return x
}

func TestInferencesOnOneStream(t *testing.T) {
	type row = map[string]any
	final, notFinal := flag("triton_final_response", 1), flag("triton_final_response", 0)
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, _ = w.Write([]byte(protoField(3, "a") + textOutput("zipped")))
	_ = w.Close()

	for name, c := range map[string]struct {
		exchange *tape.Exchange
		want     []row
	}{
		"interleaved, each timed from its own request": {
			grpcStream([]tape.Chunk{ask(10, "a"), ask(500, "b")},
				answer(520, "b", textOutput("An owl")), answer(530, "a", textOutput("x")), answer(540, "b", textOutput("An owl turns")),
				answer(550, "a", textOutput("y")), answer(560, "b", textOutput("An owl turns its head"))),
			[]row{
				{"inference": 0, "response_id": "a", "model": "m", "text": "xy", "ttft_ms": 520, "e2e_ms": 540, "result": "ok"},
				{"inference": 1, "start_unix_ns": 1e18 + 500e6, "text": "An owl turns its head", "ttft_ms": 20, "ttfb_ms": nil, "e2e_ms": 60, "findings": []string{"cumulative-text", "raw-tensor"}},
			},
		},
		"one fails and the stream goes on": {
			grpcStream([]tape.Chunk{ask(0, "a"), ask(0, "b")}, grpcMessage(5, 0, protoField(1, "no memory")+protoField(2, protoField(3, "a"))), answer(9, "b", textOutput("x"))),
			[]row{{"result": "failed", "error": "no memory", "findings": []string{"stream-error"}}, {"result": "ok", "text": "x"}},
		},
		"no ids, one answer each": {
			grpcStream([]tape.Chunk{ask(0, ""), ask(1, "")}, answer(5, "", textOutput("x")), answer(6, "", textOutput("y"))),
			[]row{{"text": "x"}, {"text": "y"}},
		},
		"no ids, with final marks": {
			grpcStream([]tape.Chunk{ask(0, "", flag("triton_enable_empty_final_response", 1)), ask(1, "")},
				answer(5, "", notFinal, textOutput("x")), answer(6, "", notFinal, textOutput("y")), answer(7, "", final), answer(8, "", final, textOutput("z"))),
			[]row{{"text": "xy", "e2e_ms": 7}, {"text": "z", "e2e_ms": 7}},
		},
		"no ids, with final marks that were not asked for": {
			grpcStream([]tape.Chunk{ask(0, ""), ask(1, "")},
				answer(5, "", notFinal, textOutput("x")), answer(6, "", final, textOutput("y")), answer(8, "", final, textOutput("z"))),
			[]row{{"text": "xy"}, {"text": "z"}},
		},
		"no ids, one after the other": {
			grpcStream([]tape.Chunk{ask(0, ""), ask(10, "")}, answer(5, "", textOutput("x")), answer(6, "", textOutput("y")), answer(15, "", textOutput("z"))),
			[]row{{"text": "xy"}, {"text": "z"}},
		},
		"the client leaves during the second": {
			endedBy(tape.ClientClosed, grpcStream([]tape.Chunk{ask(0, "a"), ask(10, "b")}, answer(5, "a", final, textOutput("x")), answer(15, "b", notFinal, textOutput("y")))),
			[]row{{"result": "ok"}, {"result": "cancelled"}},
		},
		"never answered": {
			grpcStream([]tape.Chunk{ask(0, "a"), ask(10, "b")}, answer(5, "a", textOutput("x"))),
			[]row{{"result": "ok"}, {"result": "failed", "e2e_ms": nil, "findings": []string{"truncated-stream"}}},
		},
		"compressed, in the bare form": {grpcStream([]tape.Chunk{ask(0, "a")}, grpcMessage(5, 1, compressed.String())), []row{{"text": "zipped"}}},
		"a shape that claims too much, and numbers that JSON lacks": {
			grpcStream([]tape.Chunk{ask(0, "a")}, answer(5, "a",
				protoField(5, protoField(1, "t"), protoField(2, "FP16"), protoField(3, "\xff\xff\xff\xff\x7f")), protoField(6, "\x00\xfc\x00\x7e"))),
			[]row{{"findings": []string{"tensor-mismatch", "raw-tensor"}, "tensors": []row{{"values": []string{"-Infinity", "NaN"}}}}},
		},
	} {
		requireHolds(t, name, c.want, newAnalyzer(t, Options{Text: true}).Requests(c.exchange))
	}
}

func TestBinaryTensorsOverREST(t *testing.T) {
	const head = `{"model_name":"m","outputs":[{"name":"t","datatype":"UINT8","shape":[3],"parameters":{"binary_data_size":3}}]}`
	r := analyse(t, recorded("/v2/models/m/infer", "", head+"{", "\n}"))
	requireHolds(t, "row", map[string]any{"result": "ok", "findings": []string{}, "tensors": []any{map[string]any{"values": []int{'{', '\n', '}'}}}}, r)
}
