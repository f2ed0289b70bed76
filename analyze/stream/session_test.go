package stream_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tokentape/tokentape/analyze/internal/check"
	"github.com/tokentape/tokentape/analyze/stream"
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

// outline gives a generation's id, model, start+duration, result, error, text and errors found.
func outline(s *stream.Stream) string {
	duration := "?"
	if s.End.Known {
		duration = s.End.Duration.String()
	}
	text := fmt.Sprintln(s.ResponseID, s.Model, s.Origin.String()+"+"+duration, s.Result, s.Error, s.Text(0, stream.IsText))
	check.Each(s, func(c *check.Check, _ *check.Evidence) {
		if c.Level == check.Error {
			text += " " + c.ID
		}
	})
	return strings.Join(strings.Fields(text), " ")
}

func TestInferencesOnOneStream(t *testing.T) {
	final, notFinal := flag("triton_final_response", 1), flag("triton_final_response", 0)
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, _ = w.Write([]byte(protoField(3, "a") + textOutput("zipped")))
	_ = w.Close()

	for name, c := range map[string]struct {
		exchange *tape.Exchange
		want     []string
	}{
		"interleaved, each timed from its own request": {
			grpcStream([]tape.Chunk{ask(10, "a"), ask(500, "b")},
				answer(520, "b", textOutput("An owl")), answer(530, "a", textOutput("x")), answer(540, "b", textOutput("An owl turns")),
				answer(550, "a", textOutput("y")), answer(560, "b", textOutput("An owl turns its head"))),
			[]string{"a m 10ms+540ms ok xy", "b m 500ms+60ms ok An owl turns its head cumulative-text"},
		},
		"one fails and the stream goes on": {
			grpcStream([]tape.Chunk{ask(0, "a"), ask(0, "b")}, grpcMessage(5, 0, protoField(1, "no memory")+protoField(2, protoField(3, "a"))), answer(9, "b", textOutput("x"))),
			[]string{"a m 0s+5ms failed no memory stream-error", "b m 0s+9ms ok x"},
		},
		"no ids, one answer each": {
			grpcStream([]tape.Chunk{ask(0, ""), ask(1, "")}, answer(5, "", textOutput("x")), answer(6, "", textOutput("y"))),
			[]string{"m 0s+5ms ok x", "m 1ms+5ms ok y"},
		},
		"no ids, with final marks": {
			grpcStream([]tape.Chunk{ask(0, "", flag("triton_enable_empty_final_response", 1)), ask(1, "")},
				answer(5, "", notFinal, textOutput("x")), answer(6, "", notFinal, textOutput("y")), answer(7, "", final), answer(8, "", final, textOutput("z"))),
			[]string{"m 0s+7ms ok xy", "m 1ms+7ms ok z"},
		},
		"no ids, with final marks that were not asked for": {
			grpcStream([]tape.Chunk{ask(0, ""), ask(1, "")},
				answer(5, "", notFinal, textOutput("x")), answer(6, "", final, textOutput("y")), answer(8, "", final, textOutput("z"))),
			[]string{"m 0s+6ms ok xy", "m 1ms+7ms ok z"},
		},
		"no ids, one after the other": {
			grpcStream([]tape.Chunk{ask(0, ""), ask(10, "")}, answer(5, "", textOutput("x")), answer(6, "", textOutput("y")), answer(15, "", textOutput("z"))),
			[]string{"m 0s+6ms ok xy", "m 10ms+5ms ok z"},
		},
		"the client leaves during the second": {
			endedBy(tape.ClientClosed, grpcStream([]tape.Chunk{ask(0, "a"), ask(10, "b")}, answer(5, "a", final, textOutput("x")), answer(15, "b", notFinal, textOutput("y")))),
			[]string{"a m 0s+5ms ok x", "b m 10ms+5ms cancelled the client left before the end y"},
		},
		"never answered": {
			grpcStream([]tape.Chunk{ask(0, "a"), ask(10, "b")}, answer(5, "a", textOutput("x"))),
			[]string{"a m 0s+5ms ok x", "b m 10ms+? failed the call ends before the inference's last response truncated-stream"},
		},
		"compressed, in the bare form": {
			grpcStream([]tape.Chunk{ask(0, "a")}, grpcMessage(5, 1, compressed.String())),
			[]string{"a m 0s+5ms ok zipped"},
		},
		"a shape that claims too much": {
			grpcStream([]tape.Chunk{ask(0, "a")}, answer(5, "a",
				protoField(5, protoField(1, "t"), protoField(2, "FP16"), protoField(3, "\xff\xff\xff\xff\x7f")), protoField(6, "\x00\xfc\x00\x7e"))),
			[]string{"a m 0s+5ms ok tensor-mismatch"},
		},
	} {
		var got []string
		for _, s := range readAll(c.exchange) {
			got = append(got, outline(s))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s:\nwant %q\n got %q", name, c.want, got)
		}
	}
}

func TestOnlyTheFirstInferenceHasTheResponsesHead(t *testing.T) {
	streams := readAll(grpcStream([]tape.Chunk{ask(0, "a"), ask(0, "b")}, answer(5, "a"), answer(9, "b")))
	if streams[0].Head != tape.At(time.Millisecond) || streams[1].Head.Known || *streams[1].Inference != 1 {
		t.Errorf("heads are %v and %v", streams[0].Head, streams[1].Head)
	}
}
