package simulated

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

const prose = "At dawn the boats come in one by one , low with their catch , while gulls wheel over cranes and wet stone . "

// events are the chunks of a reply's words, which all exchanges share.
var events = wordEvents()

var roleEvent = event(`"choices":[{"index":0,"delta":{"role":"assistant"}}]`)

func wordEvents() [][]byte {
	var events [][]byte
	for word := range strings.FieldsSeq(prose) {
		events = append(events, event(`"choices":[{"index":0,"delta":{"content":" `+word+`"}}]`))
	}
	return events
}

func event(members string) []byte {
	return []byte(`data: {"object":"chat.completion.chunk",` + members + "}\n\n")
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// exchange writes a job down as a recorder would, in OpenAI's chat dialect.
func (r *Run) exchange(n int, j *job) *tape.Exchange {
	offset := func(at float64) tape.Offset { return tape.At(duration(at - j.start)) }
	// A byte stands for a token, which keeps long prompts cheap.
	prompt := strings.Repeat(prose, j.prompt/len(prose)+1)[:j.prompt]
	x := &tape.Exchange{
		ID:    fmt.Sprintf("sim-%d-%04d", r.Seed, n),
		Start: r.Start.Add(duration(j.start)),
		Request: tape.Request{
			Method: http.MethodPost,
			URL:    "http://127.0.0.1:8000/v1/chat/completions",
			Source: "simulated",
			Labels: map[string]string{"tenant": j.tenant},
			Data:   fmt.Appendf(nil, `{"model":%q,"stream":true,"messages":[{"role":"user","content":"%x %s"}]}`, j.model, j.question, prompt),
		},
		Response: tape.Response{Offset: tape.At(0), Status: http.StatusOK, Headers: tape.Headers{{Name: "content-type", Value: "text/event-stream"}}},
		End:      tape.End{Offset: offset(j.end), Outcome: tape.Complete, Blocked: new(duration(j.blocked))},
	}
	if r.Server.Replicas > 1 {
		x.Request.Labels["replica"] = replicaName(j.replica)
	}
	switch {
	case j.gaveUp:
		x.End.Outcome = tape.ClientClosed
	case j.refused:
		x.Response = tape.Response{Offset: x.End.Offset, Status: http.StatusTooManyRequests}
		x.Chunks = []tape.Chunk{{Offset: x.End.Offset, Data: []byte(`{"error":{"message":"The queue is full."}}`)}}
	default:
		x.Chunks = make([]tape.Chunk, 0, len(j.times)+3)
		x.Chunks = append(x.Chunks, tape.Chunk{Offset: offset(j.times[0]), Data: roleEvent})
		for i, at := range j.times {
			x.Chunks = append(x.Chunks, tape.Chunk{Offset: offset(at), Data: events[i%len(events)]})
		}
		x.Chunks = append(x.Chunks,
			tape.Chunk{Offset: x.End.Offset, Data: r.lastEvent(j)},
			tape.Chunk{Offset: x.End.Offset, Data: []byte("data: [DONE]\n\n")})
	}
	return x
}

func (r *Run) lastEvent(j *job) []byte {
	members := `"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]`
	if !r.Server.NoUsage {
		members += fmt.Sprintf(`,"usage":{"prompt_tokens":%d,"completion_tokens":%d,`+
			`"prompt_tokens_details":{"cached_tokens":%d},"completion_tokens_details":{"reasoning_tokens":%d}}`,
			j.prompt, j.hidden+j.reply, j.cached, j.hidden)
	}
	return event(members)
}

func replicaName(replica int) string { return fmt.Sprint("r", replica+1) }
