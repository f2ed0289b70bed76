package play

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay/internal/reshape"
)

// MatchLabel is the label by which an exchange asks to answer any request: its value is then "sequence".
const MatchLabel = "tokentape.match"

// Playable reports whether x holds something that a server did. Of upgrades to
// other protocols, only WebSockets are played.
func Playable(x *tape.Exchange) bool {
	if x.Request.Fidelity == tape.TimingOnly {
		return false
	}
	if status := x.Response.Status; status != 0 {
		return status >= http.StatusOK && status <= 999 || framing.IsSocket(x) && len(x.Chunks) > 0
	}
	return len(x.Chunks) > 0 || x.End.Outcome == tape.UpstreamError
}

// Prepare supplies, in place, what a recording lacks to be a response.
func Prepare(x *tape.Exchange) *tape.Exchange {
	if framing.IsSocket(x) {
		return x
	}
	if x.Response.Status == 0 && len(x.Chunks) > 0 {
		x.Response.Status = http.StatusOK
		if x.Response.Headers.Get("content-type") == "" {
			x.Response.Headers = append(x.Response.Headers, tape.Header{Name: "content-type", Value: guessType(x.Body())})
		}
	}
	wholeBody := len(x.Chunks) == 1 && !x.Chunks[0].Offset.Known && x.Response.Headers.Get("content-encoding") == ""
	if !wholeBody && x.End.Outcome != tape.ClientClosed {
		return x
	}
	response, err := reshape.Parse(x)
	if err != nil {
		return x
	}
	if wholeBody { // its boundaries were not kept, and servers send an event at a time
		x.Chunks = response.Tidy().Exchange().Chunks
	}
	if x.End.Outcome == tape.ClientClosed && response.Concluded { // SDKs hang up on seeing the terminator
		x.End.Outcome = tape.Complete
	}
	return x
}

func guessType(body []byte) string {
	switch text := bytes.TrimLeft(body, "\ufeff \t\r\n"); {
	case bytes.HasPrefix(body, []byte{0}):
		return "application/vnd.amazon.eventstream"
	case json.Valid(text):
		return "application/json"
	case bytes.HasPrefix(text, []byte("{")):
		return "application/x-ndjson"
	default:
		return "text/event-stream"
	}
}

// HasWholeRequestBody reports whether x holds all that its client had to send.
// A body may have been rebuilt or edited, so it is held to its stated length
// only if something was lost, or the recorder did not see it sent in full.
func HasWholeRequestBody(x *tape.Exchange) bool {
	r := &x.Request
	size := len(r.Data)
	for _, c := range x.RequestChunks {
		size += len(c.Data)
	}
	stated, err := strconv.Atoi(r.Headers.Get("content-length"))
	isStated := err == nil
	watchedSending := r.Recorder != "" || strings.HasPrefix(r.Source, "pcap")
	mayBeShort := watchedSending && !x.End.Sent.Known || len(x.Losses) > 0
	isBeforeResponse := func(l tape.Loss) bool { return l.Offset.Known && l.Offset.Duration < x.Response.Offset.Duration }
	switch {
	case isStated && mayBeShort:
		return size >= stated
	case slices.ContainsFunc(x.Losses, isBeforeResponse):
		return false
	default: // a POST with no body was most likely imported without it
		return size > 0 || r.Method != http.MethodPost || isStated && stated == 0
	}
}
