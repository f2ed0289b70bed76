package tokenizer

// A merger applies merges in O(n log n), because to some tokenizers a whole
// document is one word. It keeps its memory from word to word.
type merger struct {
	links []link
	queue candidates
}

// A link names a token's living neighbours by position.
type link struct{ previous, next int32 }

// merge merges ids in place and returns how many are left.
func (m *merger) merge(ids []int32, merges map[pair]merge) int {
	end := int32(len(ids))
	m.links = m.links[:0]
	for i := range end {
		m.links = append(m.links, link{i - 1, i + 1})
	}
	propose := func(at int32) {
		if at < 0 || m.links[at].next == end {
			return
		}
		tokens := pairOf(ids[at], ids[m.links[at].next])
		if found, ok := merges[tokens]; ok {
			m.queue.push(candidate{found, tokens, at})
		}
	}
	for i := range end {
		propose(i)
	}
	for len(m.queue) > 0 {
		best := m.queue.pop()
		right := m.links[best.at].next
		if right == end || pairOf(ids[best.at], ids[right]) != best.tokens {
			continue // an earlier merge took one of the two
		}
		ids[best.at], ids[right] = best.id, noToken
		after := m.links[right].next
		m.links[best.at].next = after
		if after != end {
			m.links[after].previous = best.at
		}
		propose(m.links[best.at].previous)
		propose(best.at)
	}
	left := 0
	for at := int32(0); at != end; at = m.links[at].next {
		ids[left] = ids[at]
		left++
	}
	return left
}

// A candidate is a merge that was possible when it was queued.
type candidate struct {
	merge
	tokens pair
	at     int32
}

func (c candidate) before(other candidate) bool {
	return c.rank < other.rank || c.rank == other.rank && c.at < other.at
}

// candidates is a binary heap. container/heap would allocate for each push.
type candidates []candidate

func (h *candidates) push(c candidate) {
	heap := append(*h, c)
	i := len(heap) - 1
	for ; i > 0 && c.before(heap[(i-1)/2]); i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i] = c
	*h = heap
}

func (h *candidates) pop() candidate {
	heap := *h
	size := len(heap) - 1
	top, last := heap[0], heap[size]
	i := 0
	for child := 1; child < size; child = 2*i + 1 {
		if child+1 < size && heap[child+1].before(heap[child]) {
			child++
		}
		if !heap[child].before(last) {
			break
		}
		heap[i] = heap[child]
		i = child
	}
	heap[i] = last
	*h = heap[:size]
	return top
}
