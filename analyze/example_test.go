package analyze_test

import (
	"fmt"
	"log"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/tape"
)

// This works out what "tokentape analyze" prints. Marshal the figures for its JSON.
// For conversations and cache breaks, link the requests first, as in the example of Conversations.
func Example() {
	analyzer, err := analyze.New(analyze.Options{})
	if err != nil {
		log.Fatal(err)
	}
	var tally analyze.Tally
	for exchange, err := range tape.Read("../testdata/servers/llamacpp-chat-stream-queued.jsonl") {
		if err != nil {
			log.Fatal(err)
		}
		for _, request := range analyzer.Requests(exchange) {
			tally.Add(&request)
		}
		for _, loss := range exchange.Losses {
			tally.AddLoss(loss)
		}
	}
	figures := tally.Figures()
	fmt.Printf("%d of %d ok, at most %d at once\n", figures.Requests.OK, figures.Requests.Total, *figures.Concurrency.Peak)
	fmt.Printf("the slowest first token took %.1f ms\n", *figures.TTFT.Max)
	// Output:
	// 3 of 3 ok, at most 3 at once
	// the slowest first token took 169.3 ms
}

// A turn may come before the one that it continues, so the tape is read twice.
func ExampleConversations() {
	analyzer, err := analyze.New(analyze.Options{})
	if err != nil {
		log.Fatal(err)
	}
	eachGeneration := func(visit func(analyze.Generation)) {
		for exchange, err := range tape.Read("../testdata/conversations/anthropic.parquet") {
			if err != nil {
				log.Fatal(err)
			}
			for _, generation := range analyzer.Generations(exchange) {
				visit(generation)
			}
		}
	}
	var conversations analyze.Conversations
	eachGeneration(conversations.Add)

	var tally analyze.Tally
	eachGeneration(func(generation analyze.Generation) {
		conversations.Link(generation)
		tally.Add(generation.Request)
	})
	figures := tally.Figures()
	worst := figures.CacheBreaks[0]
	fmt.Printf("%d conversations; %s lost the most, %d tokens\n", figures.Conversations.Count, worst.Cause, worst.Tokens)
	// Output: 9 conversations; system-changed lost the most, 3116 tokens
}

// cumulativeReply is a server's reply that sends all its text again in each event.
func cumulativeReply() *tape.Exchange {
	exchange := &tape.Exchange{End: tape.End{Outcome: tape.Complete}}
	send := func(data string) {
		at := time.Duration(len(exchange.Chunks)+1) * 20 * time.Millisecond
		exchange.Chunks = append(exchange.Chunks, tape.Chunk{Offset: tape.At(at), Data: []byte("data: " + data + "\n\n")})
	}
	for _, text := range []string{"Light", "Light bends", "Light bends in glass"} {
		send(`{"choices":[{"index":0,"delta":{"role":"assistant","content":"` + text + `"}}]}`)
	}
	send(`{"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}`)
	send("[DONE]")
	return exchange
}

func ExampleGeneration_Events() {
	analyzer, err := analyze.New(analyze.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, generation := range analyzer.Generations(cumulativeReply()) {
		for _, event := range generation.Events() {
			for _, piece := range event.Pieces {
				fmt.Printf("%v ms: %s %q, of which %q is new\n", *event.Time, piece.Kind, piece.Sent, piece.New)
			}
		}
	}
	// Output:
	// 20 ms: text "Light", of which "Light" is new
	// 40 ms: text "Light bends", of which " bends" is new
	// 60 ms: text "Light bends in glass", of which " in glass" is new
}

func ExampleAnalyzer_Requests() {
	analyzer, err := analyze.New(analyze.Options{Text: true})
	if err != nil {
		log.Fatal(err)
	}
	request := analyzer.Requests(cumulativeReply())[0]
	fmt.Println(request.Dialect, request.Result, request.Findings)
	fmt.Println(request.Text)
	// Output:
	// openai-chat ok [cumulative-text]
	// Light bends in glass
}
