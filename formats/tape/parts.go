package tape

import (
	"cmp"
	"maps"
	"slices"
)

// maxJoinedBytes bounds the memory that one exchange in parts may take.
const maxJoinedBytes = 2 << 30

// InParts reports whether x is one part of an exchange that was sealed in several.
func (x *Exchange) InParts() bool { return x.End.Outcome == Continued || x.part() > 0 }

func (x *Exchange) part() int {
	if x.Request.Part == nil {
		return 0
	}
	return int(*x.Request.Part)
}

// detach returns x as an exchange that the reader will not use again. It does not copy the bytes.
func (x *Exchange) detach() *Exchange {
	detached := *x
	x.RequestChunks, x.Chunks, x.order = nil, nil, nil
	return &detached
}

// A Joiner puts together exchanges that were sealed in parts. The zero value is
// ready to use.
type Joiner struct {
	waiting map[string][]*Exchange
}

// Add returns the whole exchange if x is one or completes one. Otherwise it
// keeps a copy of x and returns nil. Parts may come in any order.
func (j *Joiner) Add(x *Exchange) *Exchange {
	if !x.InParts() {
		return x
	}
	return j.Take(x.Clone())
}

// Take is like [Joiner.Add] but keeps x itself, which the caller must not use again.
// It suits what this package's readers yield.
func (j *Joiner) Take(x *Exchange) *Exchange {
	if !x.InParts() {
		return x
	}
	parts := j.waiting[x.ID]
	at, duplicate := slices.BinarySearchFunc(parts, x, func(a, b *Exchange) int { return cmp.Compare(a.part(), b.part()) })
	if duplicate {
		return nil
	}
	parts = slices.Insert(parts, at, x)
	if partsSize(parts) > maxJoinedBytes {
		x.dropBodies()
	}
	if last := parts[len(parts)-1]; last.End.Outcome != Continued && last.part() == len(parts)-1 {
		delete(j.waiting, x.ID)
		return joinParts(parts)
	}
	if j.waiting == nil {
		j.waiting = map[string][]*Exchange{}
	}
	j.waiting[x.ID] = parts
	return nil
}

// Rest returns the exchanges that still lack a part, each joined as far as it
// goes and with a [Loss] for what is missing, and forgets them.
func (j *Joiner) Rest() []*Exchange {
	var rest []*Exchange
	for _, id := range slices.Sorted(maps.Keys(j.waiting)) {
		rest = append(rest, joinParts(j.waiting[id]))
	}
	j.waiting = nil
	return rest
}

func partsSize(parts []*Exchange) (size int64) {
	for _, part := range parts {
		size += int64(dataSize(part.RequestChunks)) + int64(dataSize(part.Chunks))
	}
	return size
}

func (x *Exchange) dropBodies() {
	x.Losses = append(x.Losses, Loss{
		Bytes: new(partsSize([]*Exchange{x})),
		Error: "the exchange is over 2 GiB, so this part was not read; read its file alone",
	})
	x.RequestChunks, x.Chunks = nil, nil
}

func joinParts(parts []*Exchange) *Exchange {
	whole, last := parts[0], parts[len(parts)-1]
	missing := last.part() != len(parts)-1
	laterChunks := 0
	for _, part := range parts[1:] {
		laterChunks += len(part.Chunks)
	}
	whole.Chunks = slices.Grow(whole.Chunks, laterChunks)
	for _, part := range parts[1:] {
		whole.RequestChunks = append(whole.RequestChunks, part.RequestChunks...)
		whole.Chunks = append(whole.Chunks, part.Chunks...)
		whole.Losses = append(whole.Losses, part.Losses...)
		if whole.Response.Status == 0 {
			whole.Response = part.Response
		}
	}
	whole.End = last.End
	whole.Open = last.Open
	if whole.End.Outcome == Continued {
		whole.End.Outcome = Interrupted
		whole.End.Error = "it continues in a file that was not read"
	}
	if missing {
		whole.Losses = append(whole.Losses, Loss{Error: "a part of the exchange is in a file that was not read"})
	}
	whole.Request.Part = nil
	whole.FirstSeq = 0
	whole.order = nil
	return whole
}
