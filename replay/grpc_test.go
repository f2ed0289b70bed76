package replay_test

import (
	"io"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay"
)

const streamInfer = "/inference.GRPCInferenceService/ModelStreamInfer"

func framed(message string) string { return "\x00\x00\x00\x00" + string(rune(len(message))) + message }

func grpcCall(asks []string, replies ...string) *tape.Exchange {
	x := exchange("call", streamInfer, "", replies...)
	x.Request.Headers = tape.Headers{{Name: "content-type", Value: "application/grpc"}}
	x.Response.Headers = x.Request.Headers
	for i, ask := range asks {
		at := time.Duration(i) * time.Hour
		x.RequestChunks = append(x.RequestChunks, tape.Chunk{Offset: tape.At(at), Data: []byte(framed(ask))})
		x.Chunks[i].Offset = tape.At(at + time.Millisecond)
	}
	x.End.Trailers = tape.Headers{{Name: "grpc-status", Value: "0"}}
	return x
}

func TestGRPCRepliesWaitForTheMessagesTheyFollowed(t *testing.T) {
	const first, second = "\x1a\x02r1", "\x1a\x02r2"
	// The recorded client idled for an hour, which this one need not.
	server := serve(t, replay.Options{Speed: 1}, grpcCall([]string{first, second}, "one", "two"))
	for ask, want := range map[string]struct{ rest, status, message string }{
		second:       {"two", "0", ""},
		"\x1a\x02r3": {"", "5", `message 2 is not that of exchange call: id is "r3", recorded "r2"`},
	} {
		body, send := io.Pipe()
		go io.WriteString(send, framed(first))
		response, err := newClient(true).Post(server+streamInfer, "application/grpc", body)
		if err != nil {
			t.Fatal(err)
		}
		one := make([]byte, 3)
		if _, err := io.ReadFull(response.Body, one); err != nil || string(one) != "one" {
			t.Fatalf("got %q, %v", one, err)
		}
		io.WriteString(send, framed(ask))
		_ = send.Close()
		rest, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		message, _ := url.PathUnescape(response.Trailer.Get("grpc-message"))
		if err != nil || string(rest) != want.rest || response.Trailer.Get("grpc-status") != want.status || !strings.Contains(message, want.message) {
			t.Errorf("after %q: got %q, %v, %v", ask, rest, response.Trailer, err)
		}
	}
}

func TestGRPCMatchesByMeaning(t *testing.T) {
	const model, a, b = "\x0a\x01m", "\x22\x03\x0a\x01a", "\x22\x03\x0a\x01b"
	server := serve(t, replay.Options{}, grpcCall([]string{model + a + b}, "reply")) + streamInfer
	if got := post(server, "application/grpc", framed(b+a+model)); got.body != "reply" {
		t.Errorf("with the fields reordered: %+v", got)
	}
	got := post(server, "application/grpc", framed("\x0a\x01n"+a+b))
	if got.header.Get("grpc-status") != "5" || !strings.Contains(got.header.Get("grpc-message"), "model_name") {
		t.Errorf("with another model: %+v", got)
	}
}
