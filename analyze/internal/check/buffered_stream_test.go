package check_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

// generated returns a chat of n words that leave the server a gap apart, from 100 ms. With decodeMS, it reports its timings.
func generated(n int, gapMS, decodeMS float64) *tape.Exchange {
	payloads := manyWords(n)
	if decodeMS > 0 {
		payloads = append(payloads, fmt.Sprintf(`{"choices":[],"timings":{"predicted_n":%d,"predicted_ms":%g}}`, n, decodeMS))
	}
	return retimed(chatStream("", payloads...), func(i int) float64 { return 100 + gapMS*float64(min(i, n-1)) })
}

// throughBuffer passes a response on in blocks of a fixed size, as nginx does.
func throughBuffer(size int, x *tape.Exchange) *tape.Exchange {
	var blocks []tape.Chunk
	var held []byte
	for _, chunk := range x.Chunks {
		held = append(held, chunk.Data...)
		for len(held) >= size {
			blocks = append(blocks, tape.Chunk{Offset: chunk.Offset, Data: held[:size]})
			held = held[size:]
		}
	}
	x.Chunks = blocks
	x.Chunks = append(x.Chunks, tape.Chunk{Offset: x.End.Offset, Data: held})
	return x
}

// inBursts joins each n events into one read, which comes with the last of them.
func inBursts(n int, x *tape.Exchange) *tape.Exchange {
	var bursts []tape.Chunk
	for i, chunk := range x.Chunks {
		if i%n == 0 {
			bursts = append(bursts, tape.Chunk{})
		}
		last := &bursts[len(bursts)-1]
		last.Offset = chunk.Offset
		last.Data = append(last.Data, chunk.Data...)
	}
	x.Chunks = bursts
	return x
}

func delayed(by time.Duration, x *tape.Exchange) *tape.Exchange {
	for i := range x.Chunks {
		x.Chunks[i].Offset.Duration += by
	}
	x.End.Offset.Duration += by
	return x
}

func TestBufferedStream(t *testing.T) {
	runCases(t, []checkCase{
		{"blocks under a second apart", "buffered-stream", throughBuffer(4096, generated(200, 8, 0))},
		{"one block and its rest", "buffered-stream", throughBuffer(4096, generated(78, 8, 0))},
		{"small blocks from a quick server", "buffered-stream", throughBuffer(512, generated(200, 1, 0))},
		{"a short reply in one read", "buffered-stream", throughBuffer(8192, generated(30, 15, 0))},
		{"a shorter one, with the server's timings", "buffered-stream", throughBuffer(8192, generated(10, 15, 135))},
		{"the same without them", "", throughBuffer(8192, generated(10, 15, 0))},
		{"an even flow with the server's timings", "", generated(60, 15, 885)},
		{"speculative decoding", "", inBursts(8, generated(200, 5, 0))},
		{"long drafts after a slow first token", "", delayed(2*time.Second, inBursts(16, generated(200, 4, 0)))},
		{"one pause, and the backlog after it", "", retimed(generated(100, 0, 0), func(i int) float64 { return max(10*float64(i), 500) })},
		{"a server that is faster than the network", "", delayed(300*time.Millisecond, throughBuffer(8192, generated(40, 0.4, 16)))},
		{"a reply from a cache", "", throughBuffer(8192, generated(40, 0, 0))},
		{"events in two reads each", "", throughBuffer(40, generated(60, 15, 0))},
	})
}
