package stream

import (
	"slices"

	"github.com/tokentape/tokentape/formats/tape"
)

// Growing a huge stream's lists step by step would leave four times their size
// in garbage. So the start of its body is a sample, from which they are sized once.
const (
	hugeBody = 8 << 20
	// The sample is one part of the body in sampleShare.
	sampleShare = 16
	// A body of fewer chunks is not measured, which spares most exchanges the work.
	manyChunks = 1024
)

// chunksBeforeReserving returns how many chunks make the sample, or -1 if the body needs none.
func chunksBeforeReserving(chunks []tape.Chunk) int {
	if len(chunks) < manyChunks {
		return -1
	}
	total := 0
	for i := range chunks {
		total += len(chunks[i].Data)
	}
	if total < hugeBody {
		return -1
	}
	count := 0
	for sampled := 0; sampled < total/sampleShare; count++ {
		sampled += len(chunks[count].Data)
	}
	return count
}

// reserveRest makes room for what follows the sample, with a sample to spare.
func (s *Stream) reserveRest() {
	s.Events = scaled(s.Events)
	s.Outputs = scaled(s.Outputs)
	for _, c := range s.Channels {
		c.Pieces.Joined = scaled(c.Pieces.Joined)
		c.Pieces.Ends = scaled(c.Pieces.Ends)
		c.Events = scaled(c.Events)
	}
}

func scaled[T any](sample []T) []T { return slices.Grow(sample, len(sample)*sampleShare) }
