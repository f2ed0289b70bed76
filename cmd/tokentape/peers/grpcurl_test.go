//go:build peers

package peers

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

// inferenceProto has what grpcurl needs to print the recorded replies. MLServer
// streams bare responses, and Triton wraps them.
const inferenceProto = `syntax = "proto3";
package inference;
service GRPCInferenceService {
  rpc ModelInfer(Request) returns (Response);
  rpc ModelStreamInfer(stream Request) returns (stream STREAMED);
}
message Request {}
message Wrapped { string error_message = 1; Response infer_response = 2; }
message Response {
  string model_name = 1; string model_version = 2; string id = 3; map<string, Parameter> parameters = 4;
  repeated Tensor outputs = 5; repeated bytes raw_output_contents = 6;
}
message Tensor { string name = 1; string datatype = 2; repeated int64 shape = 3; map<string, Parameter> parameters = 4; Contents contents = 5; }
message Parameter { oneof choice { bool bool_param = 1; int64 int64_param = 2; string string_param = 3; } }
message Contents {
  repeated bool bool_contents = 1; repeated int32 int_contents = 2; repeated int64 int64_contents = 3; repeated uint32 uint_contents = 4;
  repeated uint64 uint64_contents = 5; repeated float fp32_contents = 6; repeated double fp64_contents = 7; repeated bytes bytes_contents = 8;
}`

func TestPeerGrpcurlOutputDecodesAsTheRecordingDoes(t *testing.T) {
	type reply struct {
		Dialect, Result, Text string
		Tensors               []any
	}
	replies := func(path string) []reply {
		return clitest.Decode[reply](t, clitest.OK(t, "requests", path, "--format", "jsonl", "--text"))
	}
	for name, call := range map[string]struct{ method, streamed string }{
		"mlserver-grpc-raw": {"ModelInfer", "Response"}, "mlserver-grpc-typed": {"ModelInfer", "Response"}, "mlserver-grpc-error": {"ModelInfer", "Response"},
		"mlserver-grpc-stream": {"ModelStreamInfer", "Response"}, "standin-grpc-stream-triton": {"ModelStreamInfer", "Wrapped"},
	} {
		recording := clitest.Fixture("servers/" + name + ".jsonl")
		proto := clitest.WriteFile(t, "inference.proto", strings.Replace(inferenceProto, "STREAMED", call.streamed, 1))
		for _, flag := range []string{"-v", "-emit-defaults"} {
			t.Run(name+flag, func(t *testing.T) {
				server := clitest.Start(t, "replay", recording, "--listen", "127.0.0.1:0", "--match", "path", "--speed", "1000")
				// Its errors go to standard error, and a paste has both.
				printed, _ := exec.CommandContext(t.Context(), peer(t, "tools", "grpcurl"), flag, "-plaintext", "-d", "{}",
					"-import-path", filepath.Dir(proto), "-proto", filepath.Base(proto),
					strings.TrimPrefix(server.URL, "http://"), "inference.GRPCInferenceService/"+call.method).CombinedOutput()
				if diff := cmp.Diff(replies(recording), replies(clitest.WriteFile(t, "paste.txt", string(printed)))); diff != "" {
					t.Errorf("-recorded +pasted:\n%s\n%.2000s", diff, printed)
				}
			})
		}
	}
}
