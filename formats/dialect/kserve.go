package dialect

import (
	"strings"

	"github.com/tokentape/tokentape/formats/kserve"
)

// kserveREST is the Open Inference Protocol over HTTP.
var kserveREST = &Dialect{
	Name:            "kserve-rest",
	Echo:            MayEcho,
	KeepsStopString: true,
	ParseInput:      func(body value, binary []byte) *kserve.Message { return kserve.FromJSON(body, "inputs", binary) },
	recognises:      func(event value) bool { return event.Get("outputs").First().Has("datatype") && !event.Has("platform") },
	serves: func(r *Request) bool {
		return strings.Contains(r.Path, "/v2/models/") && endsIn("/infer", "/infer_stream")(r)
	},
	identify: triton.identify,
	newDecoder: func() decoder {
		return func(event value, out *facts) {
			out.inference(kserve.FromJSON(event, "outputs", out.attachment))
		}
	},
}

// kserveGRPC is the same protocol over gRPC. Its messages are not JSON, and several inferences may share a call.
var kserveGRPC = &Dialect{
	Name:            "kserve-grpc",
	Echo:            MayEcho,
	KeepsStopString: true,
	Split:           splitInferences,
	serves:          endsIn("GRPCInferenceService/ModelInfer", "GRPCInferenceService/ModelStreamInfer"),
	newDecoder:      Unknown.newDecoder,
}

// Attach gives the bytes that follow the JSON of a reply under the binary tensor extension.
func (r *Reader) Attach(binary []byte) { r.out.attachment = binary }

// inference reads the tensors that Triton's LLM backends give a meaning to.
func (out *facts) inference(message *kserve.Message) {
	c := Channel{}
	if index, ok := message.Int("sequence_index"); ok {
		c.Choice = int32(index)
	}
	for i := range message.Tensors {
		tensor := &message.Tensors[i]
		out.add(Fact{Kind: OutputTensor, Tensor: tensor})
		if tensor.Name != "text_output" {
			continue
		}
		for beam, text := range tensor.Strings() {
			if len(text) > 0 {
				out.add(Fact{Kind: Piece, Channel: choice(int(c.Choice) + beam), Text: string(text)})
			}
		}
	}
	for i, reason := range message.Tensor("finish_reason").Strings() {
		if len(reason) > 0 && string(reason) != "None" {
			out.finished(choice(int(c.Choice)+i), string(reason))
		}
	}
	if tokens, ok := message.Int("num_input_tokens"); ok {
		out.add(Fact{Kind: Count, Counter: Input, N: int(tokens)})
	}
	if tokens, ok := message.Sum("num_output_tokens"); ok {
		out.add(Fact{Kind: Tokens, N: int(tokens)})
	}
	if t := tensorRTTimings(message.Int); t != nil {
		out.timings(t)
	}
}
