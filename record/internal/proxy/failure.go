package proxy

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/tokentape/tokentape/formats/redact"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record/internal/tap"
)

var (
	errClientLeft = errors.New("the client left")
	errRelay      = errors.New("the recorder failed")
	errCut        = errors.New("the upstream closed the connection before the end of its response")
)

// unsentPatience is how long a 502 waits for the rest of its request.
const unsentPatience = time.Second

// end records a failed exchange, blaming whoever caused err, and reports
// whether that was the upstream.
func (r *relay) end(err error) (upstreamFailed bool) {
	if r.clientHasLeft() {
		r.clientFailed(errClientLeft)
		return false
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		err = errCut
	}
	r.recordUnsent()
	r.exchange.End(tape.UpstreamError, err, nil)
	r.proxy.logFailure(err)
	return true
}

func (r *relay) clientHasLeft() bool {
	if r.ctx.Err() != nil || r.body != nil && r.body.broken.Load() {
		return true
	}
	// An upstream that hangs up when it is told of the client's close takes the client to have left.
	return r.halfClose.presence.Load() == passedOn
}

// recordUnsent reads a body that the upstream never began to take, so that the
// requests of an outage are on the tape and can be sent again.
func (r *relay) recordUnsent() {
	clientWaits := r.request.Header.Get("Expect") != "" || isGRPC(r.request)
	if r.exchange == nil || r.body == nil || clientWaits || !r.body.withhold() {
		return
	}
	if r.client.SetReadDeadline(time.Now().Add(unsentPatience)) != nil {
		return
	}
	buffer := r.proxy.buffer()
	defer r.proxy.buffers.Put(buffer)
	r.body.recordWithheld(buffer.chunk())
	if !r.body.isUnfinished() {
		_ = r.client.SetReadDeadline(time.Time{})
	}
}

// clientFailed records that the client's connection is gone, by its doing or ours.
func (r *relay) clientFailed(err error) {
	switch {
	case r.proxy.serving.Err() != nil:
		r.exchange.End(tape.Interrupted, tap.ErrStopped, nil)
	case r.halfClose.isInDoubt():
		r.exchange.EndAt(r.halfClose.at, tape.ClientClosed, errClientLeft, nil)
	default:
		r.exchange.End(tape.ClientClosed, err, nil)
	}
}

func (r *relay) failBeforeHead(err error) {
	if !r.end(err) {
		panic(http.ErrAbortHandler)
	}
	if isGRPC(r.request) {
		r.w.Header().Set("Content-Type", "application/grpc")
		r.setGRPCStatus("", err)
		return
	}
	r.closeIfUnfit()
	Refuse(r.w, http.StatusBadGateway, "no response from the upstream: "+redact.Text(err.Error()))
}

// failInBody passes a cut on. Returning from the handler would fake a clean end.
func (r *relay) failInBody(err error) {
	if r.end(err) && isGRPC(r.request) {
		r.setGRPCStatus(http.TrailerPrefix, err)
		return
	}
	if !r.request.ProtoAtLeast(1, 1) {
		_ = r.conn.Close() // before TLS can say a clean goodbye
	}
	panic(http.ErrAbortHandler)
}

// setGRPCStatus gives a gRPC client the status that it would have worked out
// for itself on a connection of its own.
func (r *relay) setGRPCStatus(prefix string, err error) {
	const deadlineExceeded, unavailable = "4", "14"
	status := unavailable
	if timeout, ok := grpcTimeout(r.request.Header.Get("Grpc-Timeout")); ok && time.Since(r.start) >= timeout {
		status = deadlineExceeded
	}
	r.w.Header().Set(prefix+"Grpc-Status", status)
	r.w.Header().Set(prefix+"Grpc-Message", url.PathEscape("tokentape: "+redact.Text(err.Error())))
}

func grpcTimeout(text string) (time.Duration, bool) {
	if text == "" {
		return 0, false
	}
	unit := map[byte]string{'H': "h", 'M': "m", 'S': "s", 'm': "ms", 'u': "us", 'n': "ns"}[text[len(text)-1]]
	timeout, err := time.ParseDuration(text[:len(text)-1] + unit)
	return timeout, err == nil
}

// Refuse answers in the shape that most SDKs show to their user.
func Refuse(w http.ResponseWriter, status int, message string) {
	body, _ := json.Marshal(map[string]any{"error": map[string]string{"type": "proxy_error", "message": "tokentape: " + message}})
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)+1))
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // the client may have left
}

// logFailure logs at most once a second, since an outage fails every request.
func (p *Proxy) logFailure(err error) {
	now := time.Now().Unix()
	if p.loggedAt.Swap(now) != now {
		p.logger.Warn("the upstream failed", "upstream", p.base.Host, "error", redact.Text(err.Error()))
	}
}
