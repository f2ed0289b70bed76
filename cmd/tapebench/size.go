package main

import (
	"fmt"

	"github.com/tokentape/tokentape/formats/tape"
)

func (b *bench) tapeSize() error {
	chat, err := b.chatTape(workloads[0], 1e6)
	if err != nil {
		return err
	}
	perChunk := float64(chat.size) / float64(chat.chunks)
	rows := []string{fmt.Sprintf("| vLLM chat, short prompts | %.1f bytes a chunk | %s |", perChunk, b.atMost(perChunk, 11))}
	for _, conversations := range []int{1, 20, 200} {
		agents, err := b.agentTape(conversations, 2000)
		if err != nil {
			return err
		}
		rows = append(rows, fmt.Sprintf("| agents, 100 KB prompts, conversations at once: %d | %.1f KB a request | |", conversations, float64(agents.size)/float64(agents.exchanges)/1000))
	}
	startTable("Tape size", "workload", "size", "target")
	for _, row := range rows {
		fmt.Println(row)
	}
	return nil
}

// agentTape has conversations take turns. Each request repeats its conversation
// so far, which grows from 60 KB to 140 KB and then starts anew.
func (b *bench) agentTape(conversations, requests int) (generated, error) {
	const bytesPerToken, shortest, longest = 5, 60_000, 140_000
	a, w := newAuthor(b.words), workloads[0]
	histories := make([]string, conversations)
	return b.tape(fmt.Sprint("agents ", conversations), max(requests/b.shrink, 1), func(n int) *tape.Exchange {
		history := &histories[a.IntN(conversations)]
		switch {
		case *history == "":
			*history = message("system", a.write((shortest+a.IntN(longest-shortest))/bytesPerToken))
		case len(*history) > longest:
			*history = message("system", a.write(shortest/bytesPerToken))
		}
		*history += "," + message("user", a.write(200))
		reply := a.write(replyTokens)
		x := a.exchange(n, w.path, *history, w.events(a, reply))
		*history += "," + message("assistant", reply)
		return x
	})
}
