package clitest

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

// Traffic is a made-up run for tests of reports: a server with a few slots, under a load that
// rises until it queues, with failures and faults. The same Traffic always gives the same tape.
type Traffic struct {
	Requests int
	// Tokens is the median length of a reply.
	Tokens int
	// Step is the time that a token takes on an idle server.
	Step time.Duration
	Seed uint64
}

// rates are the stages' requests per second. A request has its stage's as the label "rate".
var rates = [...]int{2, 4, 6, 8, 10, 3}

const slots = 32

// Each request draws a number below 1,000, which decides what goes wrong with it.
const (
	cumulativeBelow = 4
	cancelledFrom   = 985
	truncatedFrom   = 994
	stallsFrom      = 997
)

// Write writes the run as a Parquet tape.
func (r Traffic) Write(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := tape.NewParquetWriter(file, "")
	s := madeUpServer{Traffic: r, random: rand.New(rand.NewPCG(r.Seed, 0)), free: make([]time.Duration, slots)}
	for i := 0; i < r.Requests && err == nil; i++ {
		err = out.Write(s.serve(i))
	}
	return errors.Join(err, out.Close(), file.Close())
}

type madeUpServer struct {
	Traffic
	random *rand.Rand
	now    time.Duration
	free   []time.Duration // when each slot becomes free
}

// around returns a value whose logarithm is normal.
func (s *madeUpServer) around(median, spread float64) float64 {
	return median * math.Exp(spread*s.random.NormFloat64())
}

func (s *madeUpServer) serve(i int) *tape.Exchange {
	rate := rates[i*len(rates)/s.Requests]
	s.now += time.Duration(s.random.ExpFloat64() / float64(rate) * float64(time.Second))
	x := &tape.Exchange{
		ID: fmt.Sprintf("req-%07d", i), Start: time.Date(2026, 3, 2, 14, 0, 0, 0, time.UTC).Add(s.now),
		Request: tape.Request{
			Method: "POST", URL: "http://127.0.0.1:8000/v1/chat/completions",
			Labels: map[string]string{"rate": fmt.Sprint(rate), "tenant": string(rune('a' + s.random.IntN(3)))},
			Data:   []byte(`{"model":"made-up-8b","stream":true,"messages":[{"role":"user","content":"Describe the harbour."}]}`),
		},
		Response: tape.Response{Offset: tape.At(3 * time.Millisecond), Status: 200, Headers: tape.Headers{{Name: "content-type", Value: "text/event-stream"}}},
		End:      tape.End{Outcome: tape.Complete},
	}
	slot := slices.Index(s.free, slices.Min(s.free))
	if wait := max(s.free[slot]-s.now, 0); wait > 2*time.Second {
		x.Response.Status = 429
		x.Response.Headers = nil
		x.Chunks = []tape.Chunk{{Offset: x.Response.Offset, Data: []byte(`{"error":{"message":"The queue is full."}}`)}}
	} else {
		s.generate(x, wait)
		s.free[slot] = s.now + x.Chunks[len(x.Chunks)-1].Offset.Duration
	}
	x.End.Offset = x.Chunks[len(x.Chunks)-1].Offset
	return x
}

var words = strings.Fields("At dawn the boats come in one by one , low with their catch , while gulls wheel over cranes and wet stone .")

func (s *madeUpServer) generate(x *tape.Exchange, wait time.Duration) {
	busy := float64(len(slices.DeleteFunc(slices.Clone(s.free), func(t time.Duration) bool { return t <= s.now }))) / slots
	input := int(s.around(600, 0.9)) + 8
	output := int(s.around(float64(s.Tokens), 0.5)) + 6
	prefill := time.Duration(s.around(float64(s.Step)*(1+float64(input)/200)*(1+busy/2), 0.12))
	first := wait + prefill + time.Duration(s.around(6e6, 0.4))
	at := first
	fault := s.random.IntN(1000)
	var text strings.Builder
	send := func(data string) {
		x.Chunks = append(x.Chunks, tape.Chunk{Offset: tape.At(at), Data: []byte("data: " + data + "\n\n")})
	}
	for n := range output {
		piece := " " + words[n%len(words)]
		text.WriteString(piece)
		if fault < cumulativeBelow {
			piece = text.String()
		}
		if n > 0 {
			at += time.Duration(s.around(float64(s.Step)*(1+busy), 0.15))
		}
		if s.random.Float64() < busy/40 { // another request's prefill
			at += time.Duration(s.around(4*float64(s.Step), 0.6))
		}
		send(`{"object":"chat.completion.chunk","choices":[{"index":0,"delta":{"content":"` + piece + `"}}]}`)
		switch {
		case n != output/2:
		case fault >= stallsFrom:
			at += time.Duration(s.around(13e9, 0.1))
		case fault >= truncatedFrom:
			return
		case fault >= cancelledFrom:
			x.End.Outcome = tape.ClientClosed
			return
		}
	}
	send(fmt.Sprintf(`{"object":"chat.completion.chunk","choices":[{"index":0,"delta":{},"finish_reason":"stop"}],`+
		`"usage":{"prompt_tokens":%[1]d,"completion_tokens":%[2]d},"timings":{"prompt_n":%[1]d,"prompt_ms":%.3[3]f,"predicted_n":%[2]d,"predicted_ms":%.3[4]f}}`,
		input, output, prefill.Seconds()*1000, (at-first).Seconds()*1000))
	send("[DONE]")
}
