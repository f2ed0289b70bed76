package record

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"strconv"
	"strings"
)

func h2c() *http.Protocols {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	return &protocols
}

// askOverHTTP2 calls heard when it has all that the server means to send.
func (s *script) askOverHTTP2(address string, heard func()) (v view) {
	transport := &http.Transport{Protocols: h2c(), DisableCompression: true}
	defer transport.CloseIdleConnections()
	ctx := httptrace.WithClientTrace(context.Background(), &httptrace.ClientTrace{Got1xxResponse: func(status int, header textproto.MIMEHeader) error {
		v.addHead(strconv.Itoa(status), http.Header(header))
		return nil
	}})
	request := must(http.NewRequestWithContext(ctx, s.method, "http://"+address+s.target, strings.NewReader(s.upload)))
	request.Header = s.header.Clone()
	if s.chunkedUpload {
		request.ContentLength = -1
	}
	if s.uploadTrailer != "" {
		request.Trailer = http.Header{"X-Sum": {"7"}}
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		heard()
		v.Cut = true
		return v
	}
	defer response.Body.Close()
	v.addHead(strconv.Itoa(response.StatusCode), response.Header)
	var body strings.Builder
	_, _ = io.CopyN(&body, response.Body, int64(len(strings.Join(s.pieces, ""))))
	heard()
	_, err = io.Copy(&body, response.Body)
	v.setBody(body.String(), err)
	v.Trailer = response.Trailer.Get("X-Sum")
	return v
}

// answerOverHTTP2 leaves a cut to its caller.
func (s *script) answerOverHTTP2(w http.ResponseWriter, r *http.Request) (v view) {
	v.addHead(r.Method+" "+r.RequestURI, r.Header)
	for range s.hints {
		w.Header().Set("Link", "</a>")
		w.WriteHeader(http.StatusEarlyHints)
		clear(w.Header())
	}
	if s.early == "" {
		body, err := io.ReadAll(r.Body)
		v.setBody(string(body), err)
		v.Trailer = r.Trailer.Get("X-Sum")
	}
	w.Header()["Date"] = nil
	maps.Copy(w.Header(), s.replyHeader)
	if s.framing == "length" && !s.cut && len(s.pieces) > 0 {
		w.Header().Set("Content-Length", fmt.Sprint(len(strings.Join(s.pieces, ""))))
	}
	if s.replyTrailer == "announced" {
		w.Header().Set("Trailer", "X-Sum")
	}
	w.WriteHeader(s.status)
	_ = http.NewResponseController(w).Flush()
	for _, piece := range s.pieces {
		io.WriteString(w, piece)
		_ = http.NewResponseController(w).Flush()
	}
	if s.replyTrailer != "" {
		w.Header().Set(http.TrailerPrefix+"X-Sum", "7")
	}
	return v
}
