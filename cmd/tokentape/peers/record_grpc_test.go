//go:build peers

package peers

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding/gzip"
	testpb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
	"github.com/tokentape/tokentape/formats/tape"
)

// A mirrorService gives back what it is sent.
type mirrorService struct {
	testpb.UnimplementedTestServiceServer
	abandoned chan struct{}
}

func (s mirrorService) UnaryCall(ctx context.Context, in *testpb.SimpleRequest) (*testpb.SimpleResponse, error) {
	if in.ResponseStatus != nil {
		return nil, status.Error(codes.Code(in.ResponseStatus.Code), in.ResponseStatus.Message)
	}
	asked, _ := metadata.FromIncomingContext(ctx)
	delete(asked, ":authority")
	err := errors.Join(grpc.SetHeader(ctx, metadata.Pairs("asked", fmt.Sprintf("%q", asked))), grpc.SetTrailer(ctx, metadata.Pairs("sum-bin", "\x00\xff")))
	return &testpb.SimpleResponse{Payload: in.Payload}, err
}

func (s mirrorService) EmptyCall(ctx context.Context, _ *testpb.Empty) (*testpb.Empty, error) {
	<-ctx.Done()
	return nil, status.FromContextError(ctx.Err()).Err()
}

func (s mirrorService) FullDuplexCall(stream testpb.TestService_FullDuplexCallServer) error {
	for {
		in, err := stream.Recv()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			s.abandoned <- struct{}{}
			return err
		case in.ResponseStatus != nil:
			return status.Error(codes.Code(in.ResponseStatus.Code), in.ResponseStatus.Message)
		}
		if err := stream.Send(&testpb.StreamingOutputCallResponse{Payload: in.Payload}); err != nil {
			return err
		}
	}
}

// observeGRPC makes every kind of call, and returns all that the client could see.
func observeGRPC(t *testing.T, client testpb.TestServiceClient, service mirrorService) (seen []string) {
	ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer PLANTED", "trace-bin", "\x01\x02")
	payload := &testpb.Payload{Body: []byte(strings.Repeat("tensor", 500_000))}
	failure := &testpb.EchoStatus{Code: int32(codes.NotFound), Message: "no such model: é"}
	unary := func(in *testpb.SimpleRequest, options ...grpc.CallOption) {
		var header, trailer metadata.MD
		out, err := client.UnaryCall(ctx, in, append(options, grpc.Header(&header), grpc.Trailer(&trailer))...)
		seen = append(seen, fmt.Sprintf("%d %v %q %q", len(out.GetPayload().GetBody()), err, header, trailer))
	}
	unary(&testpb.SimpleRequest{Payload: payload})
	unary(&testpb.SimpleRequest{Payload: payload}, grpc.UseCompressor(gzip.Name))
	unary(&testpb.SimpleRequest{ResponseStatus: failure})

	for _, ending := range []string{"close", "fail", "cancel"} {
		ctx, cancel := context.WithCancel(ctx)
		stream := openDuplex(ctx, t, client)
		switch ending {
		case "close":
			_ = stream.CloseSend()
		case "fail":
			_ = stream.Send(&testpb.StreamingOutputCallRequest{ResponseStatus: failure})
		case "cancel":
			cancel()
			<-service.abandoned
		}
		_, err := stream.Recv()
		seen = append(seen, fmt.Sprint(ending, " ", err, stream.Trailer()))
		cancel()
	}

	ctx, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	_, err := client.EmptyCall(ctx, &testpb.Empty{})
	return append(seen, status.Code(err).String())
}

// openDuplex returns a stream on which three messages have gone back and forth in turn.
func openDuplex(ctx context.Context, t *testing.T, client testpb.TestServiceClient) testpb.TestService_FullDuplexCallClient {
	stream, err := client.FullDuplexCall(ctx)
	if err != nil {
		t.Fatal(err)
	}
	for n := range byte(3) {
		_ = stream.Send(&testpb.StreamingOutputCallRequest{Payload: &testpb.Payload{Body: []byte{n}}})
		if out, err := stream.Recv(); err != nil || out.Payload.Body[0] != n {
			t.Fatal(out, err)
		}
	}
	return stream
}

// loopbackCertificate returns a self-signed certificate, and the files of it and its key.
func loopbackCertificate(t *testing.T) (certificate tls.Certificate, certFile, keyFile string) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	certificate = server.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	file := func(kind string, der []byte) string {
		return clitest.WriteFile(t, "file.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return certificate, file("CERTIFICATE", certificate.Certificate[0]), file("PRIVATE KEY", key)
}

func TestPeerGRPCPassesThroughRecordUntouched(t *testing.T) {
	certificate, certFile, keyFile := loopbackCertificate(t)
	trusting, err := credentials.NewClientTLSFromFile(certFile, "")
	if err != nil {
		t.Fatal(err)
	}
	dial := func(t *testing.T, url string) testpb.TestServiceClient {
		scheme, address, _ := strings.Cut(url, "://")
		security := map[string]credentials.TransportCredentials{"http": insecure.NewCredentials(), "https": trusting}[scheme]
		conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(security))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		return testpb.NewTestServiceClient(conn)
	}

	for _, c := range [][2]string{{"http", "http"}, {"https", "https"}, {"http", "https"}, {"https", "http"}} {
		t.Run(c[0]+" to "+c[1], func(t *testing.T) {
			var options []grpc.ServerOption
			if c[1] == "https" {
				options = append(options, grpc.Creds(credentials.NewServerTLSFromCert(&certificate)))
			}
			service := mirrorService{abandoned: make(chan struct{}, 1)}
			server, upstream := serveMirror(t, service, options)
			upstream, dir := c[1]+"://"+upstream, t.TempDir()
			args := []string{"record", "--upstream", upstream, "--ca", certFile, "--listen", "127.0.0.1:0", "--out", dir}
			grpcurl := []string{"-plaintext"}
			if c[0] == "https" {
				args, grpcurl = append(args, "--tls-cert", certFile, "--tls-key", keyFile), []string{"-cacert", certFile}
			}
			recorder := clitest.Start(t, args...)
			client := dial(t, recorder.URL)
			if diff := cmp.Diff(observeGRPC(t, dial(t, upstream), service), observeGRPC(t, client, service)); diff != "" {
				t.Error(diff)
			}
			clitest.Contains(t, runPeer(t, "tools", "grpcurl", append(grpcurl, strings.TrimPrefix(recorder.URL, c[0]+"://"), "list")...), "grpc.testing.TestService")

			stream := openDuplex(t.Context(), t, client)
			server.Stop()
			_, cut := stream.Recv()
			if status.Code(cut) != codes.Unavailable {
				t.Errorf("a stream whose server died gave %v", cut)
			}
			recorder.Stop(os.Interrupt)
			checkGRPCTape(t, dir)
		})
	}
}

func serveMirror(t *testing.T, service mirrorService, options []grpc.ServerOption) (server *grpc.Server, address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server = grpc.NewServer(options...)
	testpb.RegisterTestServiceServer(server, service)
	reflection.Register(server)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return server, listener.Addr().String()
}

func checkGRPCTape(t *testing.T, dir string) {
	var got []string
	for x, err := range tape.Read(dir) {
		if err != nil {
			t.Fatal(err)
		}
		if method := strings.TrimPrefix(x.Request.Target, "/grpc.testing.TestService/"); method == "UnaryCall" || method == "FullDuplexCall" {
			got = append(got, fmt.Sprintf("%s %s head:%s trailers:%s %dkB %s", method, x.End.Outcome,
				x.Response.Headers.Get("grpc-status"), x.End.Trailers.Get("grpc-status"), len(x.Body())/100_000*100, x.Request.Headers.Get("authorization")))
		}
	}
	if diff := cmp.Diff([]string{
		"UnaryCall complete head: trailers:0 3000kB [redacted]",
		"UnaryCall complete head: trailers:0 0kB [redacted]",
		"UnaryCall complete head:5 trailers: 0kB [redacted]",
		"FullDuplexCall complete head: trailers:0 0kB [redacted]",
		"FullDuplexCall complete head: trailers:5 0kB [redacted]",
		"FullDuplexCall client_closed head: trailers: 0kB [redacted]",
		"FullDuplexCall upstream_error head: trailers: 0kB ",
	}, got); diff != "" {
		t.Error(diff)
	}
}
