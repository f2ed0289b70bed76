package resend

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/jsonview"
	"github.com/tokentape/tokentape/formats/redact"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay/play"
)

// staleHeaders were true only of the first sending. A repeated idempotency key would fetch the old answer.
var staleHeaders = append([]string{"host", "content-length", "expect", "idempotency-key"}, play.ConnectionHeaders...)

// sendable reports whether x holds a whole request.
func sendable(x *tape.Exchange) bool {
	return x.Request.Method != "" && strings.HasPrefix(x.Target(), "/") && play.HasWholeRequestBody(x) && x.Response.Status != http.StatusSwitchingProtocols
}

func isGRPC(x *tape.Exchange) bool { return play.IsGRPC(x.Request.Headers.Get("content-type")) }

// request rebuilds x's request for the server at origin.
func (o *Options) request(ctx context.Context, origin string, x *tape.Exchange) (*http.Request, error) {
	// An imported file may still hold credentials, which were meant for another server.
	redact.Exchange(x)
	target, hadKey := withoutPlaceholders(o.versionPrefix(x) + x.Target())
	var body io.Reader = bytes.NewReader(x.RequestBody())
	if isGRPC(x) {
		body = o.paced(ctx, x)
	}
	r, err := http.NewRequestWithContext(ctx, x.Request.Method, origin+target, body)
	if err != nil {
		return nil, err
	}
	r.Header["User-Agent"] = nil
	for _, h := range x.Request.Headers {
		if !strings.Contains(h.Value, tape.Redacted) && !slices.Contains(staleHeaders, h.Name) && !strings.HasPrefix(h.Name, ":") {
			r.Header.Add(h.Name, h.Value)
		}
	}
	if o.APIKey != "" {
		r.Header.Set(keyHeader(x.Request.Headers, hadKey, o.APIKey))
	}
	maps.Copy(r.Header, o.Header)
	return r, nil
}

// versionPrefix returns "/v1" if the recorded client left that to its upstream's URL,
// and the new upstream's URL has no path that could supply it.
func (o *Options) versionPrefix(x *tape.Exchange) string {
	path, _, _ := strings.Cut(x.Target(), "?")
	recorded, err := url.Parse(x.Request.URL)
	if err != nil || !strings.HasSuffix(recorded.EscapedPath(), "/v1"+path) {
		return ""
	}
	if upstream, err := url.Parse(o.Upstream); err != nil || strings.Trim(upstream.Path, "/") != "" {
		return ""
	}
	return "/v1"
}

// keyHeader puts the key where the recorded client had one.
func keyHeader(recorded tape.Headers, inQuery bool, key string) (name, value string) {
	for _, name := range []string{"x-api-key", "api-key", "x-goog-api-key"} {
		if recorded.Get(name) != "" {
			return name, key
		}
	}
	if inQuery {
		return "x-goog-api-key", key
	}
	return "authorization", "Bearer " + key
}

// withoutPlaceholders drops redacted parameters, and reports whether Gemini's key was one.
func withoutPlaceholders(target string) (_ string, hadKey bool) {
	path, query, _ := strings.Cut(target, "?")
	kept := slices.DeleteFunc(strings.Split(query, "&"), func(parameter string) bool {
		hadKey = hadKey || parameter == "key="+tape.Redacted
		return strings.Contains(parameter, tape.Redacted)
	})
	return strings.TrimSuffix(path+"?"+strings.Join(kept, "&"), "?"), hadKey
}

var modelInPath = regexp.MustCompile(`^([^?]*/(?:models|model|deployments)/)[^/:?]+(:\d+)?`)

// swapModel changes the model wherever the request names it, and no other byte.
func swapModel(x *tape.Exchange, model string) error {
	if isGRPC(x) {
		return errors.New("the model of a gRPC call cannot be swapped; leave out --model")
	}
	if at := modelInPath.FindStringSubmatchIndex(x.Target()); at != nil {
		x.Request.Target = x.Target()[:at[3]] + url.PathEscape(model) + x.Target()[at[1]:]
	}
	plain, err := framing.Decompress(x.Request.Headers.Get("content-encoding"), []tape.Chunk{{Data: x.RequestBody()}})
	if err != nil {
		return err
	}
	var doc jsonview.Doc
	if body := plain[0].Data; doc.Parse(body) == nil && doc.Root().Has("model") {
		start, end := doc.Root().Get("model").Span()
		quoted, _ := json.Marshal(model) // a string always has a spelling
		x.Request.Data = slices.Concat(body[:start], quoted, body[end:])
		x.RequestChunks = nil
		x.Request.Headers = slices.DeleteFunc(x.Request.Headers, func(h tape.Header) bool { return h.Name == "content-encoding" })
	}
	return nil
}

// paced sends the messages of a gRPC call at their recorded times.
func (o *Options) paced(ctx context.Context, x *tape.Exchange) io.Reader {
	r, w := io.Pipe()
	go func() {
		stop := context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
		defer stop()
		start := time.Now()
		for _, c := range append([]tape.Chunk{{Data: x.Request.Data}}, x.RequestChunks...) {
			if play.Sleep(ctx, time.Until(start.Add(o.scaled(c.Offset.Duration)))) != nil {
				w.CloseWithError(ctx.Err())
				return
			}
			if len(c.Data) > 0 {
				_, _ = w.Write(c.Data) // a failure shows in the response
			}
		}
		_ = w.Close()
	}()
	return r
}
