package replay

import (
	"fmt"
	"io"
	"net/http"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay/play"
)

const maxRequestBytes = 1 << 30

// receive reads as much of a request as choosing its response takes. That is
// one message of a gRPC call, whose client may wait for a reply before the next.
func (h *Handler) receive(w http.ResponseWriter, r *http.Request, call *play.Call) (request, error) {
	target := r.URL.RequestURI()
	if play.IsGRPC(r.Header.Get("Content-Type")) {
		call.Inbox = play.NewInbox(r.Context(), r.Body)
		var first []byte
		if h.options.Match == MatchBody {
			first = call.Inbox.First(r.Context())
		}
		return grpcRequest(target, r.Header.Get, first), nil
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err != nil {
		return request{}, fmt.Errorf("reading the request, which may have up to 1 GiB: %w", err)
	}
	return httpRequest(r.Method, target, r.Header.Get, body), nil
}

func recordedRequest(x *tape.Exchange) request {
	header := x.Request.Headers.Get
	if play.IsGRPC(header("content-type")) {
		return grpcRequest(x.Target(), header, play.FirstMessage(x))
	}
	if framing.IsSocket(x) { // the handshake is all that is known when the recording must be chosen
		return httpRequest(x.Request.Method, x.Target(), header, nil)
	}
	return httpRequest(x.Request.Method, x.Target(), header, x.RequestBody())
}

func httpRequest(method, target string, header func(string) string, body []byte) request {
	return describeHTTP(method, target, header("content-type"), decompressed(header("content-encoding"), body))
}

func grpcRequest(target string, header func(string) string, framed []byte) request {
	switch {
	case framed == nil:
		return describeGRPC(target, nil)
	case framed[0] == 0:
		return describeGRPC(target, framed[play.GRPCPrefix:])
	default:
		return describeGRPC(target, decompressed(header("grpc-encoding"), framed[play.GRPCPrefix:]))
	}
}

// decompressed leaves data that it cannot decode to be compared as it is.
func decompressed(encoding string, data []byte) []byte {
	if plain, err := framing.Decompress(encoding, []tape.Chunk{{Data: data}}); err == nil {
		return plain[0].Data
	}
	return data
}

// messageDiffer compares the later messages of a gRPC call with those of x.
func messageDiffer(r *http.Request, x *tape.Exchange) func(sent, recorded []byte) string {
	return func(sent, recorded []byte) string {
		target := x.Target()
		return grpcRequest(target, r.Header.Get, sent).Compare(grpcRequest(target, x.Request.Headers.Get, recorded)).String()
	}
}
