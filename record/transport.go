package record

import (
	"net/http"
)

// A Transport records the requests of an [http.Client], with no proxy. Requests
// that are signed over the host name, as Bedrock's are, need this.
//
// A chunk's time is that of the caller's read, so read responses promptly.
// Pauses between reads are recorded as time spent waiting for the client.
type Transport struct {
	Recorder *Recorder
	// Base sends the requests. Nil means [http.DefaultTransport].
	Base http.RoundTripper
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.Base == nil {
		return t.Recorder.tap.RoundTrip(http.DefaultTransport, request)
	}
	return t.Recorder.tap.RoundTrip(t.Base, request)
}
