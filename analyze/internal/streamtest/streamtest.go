// Package streamtest builds exchanges for the tests of decoding, checks and metrics.
package streamtest

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

// Recorded returns an exchange whose chunks come 10 ms apart, from 100 ms.
func Recorded(path, request string, chunks ...string) *tape.Exchange {
	x := &tape.Exchange{
		ID: "e", Start: time.Unix(1e9, 0),
		Request:  tape.Request{Offset: tape.At(0), Method: "POST", Target: path, Data: []byte(request)},
		Response: tape.Response{Offset: tape.At(time.Millisecond), Status: 200},
	}
	at := 90 * time.Millisecond
	for _, chunk := range chunks {
		at += 10 * time.Millisecond
		x.Chunks = append(x.Chunks, tape.Chunk{Offset: tape.At(at), Data: []byte(chunk)})
	}
	x.End = tape.End{Offset: tape.At(at + time.Millisecond), Outcome: tape.Complete}
	return x
}

// SSE frames each payload as an event.
func SSE(payloads ...string) []string {
	events := make([]string, len(payloads))
	for i, payload := range payloads {
		events[i] = "data: " + payload + "\n\n"
	}
	return events
}

// Events returns an exchange of SSE events, with no request.
func Events(payloads ...string) *tape.Exchange { return Recorded("/", "", SSE(payloads...)...) }

// EndedBy sets an exchange's outcome.
func EndedBy(outcome tape.Outcome, x *tape.Exchange) *tape.Exchange {
	x.End.Outcome = outcome
	return x
}

// Quoted returns text as a JSON string.
func Quoted(text string) string {
	encoded, _ := json.Marshal(text) // a string always can be
	return string(encoded)
}

// ChatDelta returns a chat event with the delta.
func ChatDelta(delta string) string { return `{"choices":[{"index":0,"delta":` + delta + `}]}` }

// ChatFinish returns a chat's finishing event. It has the role, so that no other event needs it.
func ChatFinish(reason string) string {
	return `{"choices":[{"index":0,"delta":{"role":"assistant"},"finish_reason":"` + reason + `"}]}`
}

// ChatPieces returns a chat event for each piece of text.
func ChatPieces(pieces ...string) []string {
	payloads := make([]string, len(pieces))
	for i, piece := range pieces {
		payloads[i] = ChatDelta(`{"content":` + Quoted(piece) + `}`)
	}
	return payloads
}

// ChatStream returns a chat of the payloads, which then stops normally.
func ChatStream(request string, payloads ...string) *tape.Exchange {
	return Recorded("/v1/chat/completions", request, SSE(slices.Concat(payloads, []string{ChatFinish("stop"), "[DONE]"})...)...)
}

// GeminiText returns a Gemini event.
func GeminiText(text, reason string) string {
	return `{"candidates":[{"content":{"parts":[{"text":` + Quoted(text) + `}]},"finishReason":` + Quoted(reason) + `}]}`
}

// AWSFrame returns a frame of AWS's event stream, whose type is "event" or "exception".
func AWSFrame(messageType, name, payload string) string {
	var headers []byte
	for _, h := range [][2]string{{":message-type", messageType}, {":" + messageType + "-type", name}} {
		headers = fmt.Appendf(headers, "%c%s\x07\x00%c%s", len(h[0]), h[0], len(h[1]), h[1])
	}
	frame := binary.BigEndian.AppendUint32(nil, uint32(16+len(headers)+len(payload)))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(headers)))
	frame = binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame))
	frame = slices.Concat(frame, headers, []byte(payload))
	return string(binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame)))
}

// InvokeFrame returns a model's event as Bedrock's Invoke wraps it.
func InvokeFrame(payload string) string {
	return AWSFrame("event", "chunk", `{"bytes":"`+base64.StdEncoding.EncodeToString([]byte(payload))+`"}`)
}
