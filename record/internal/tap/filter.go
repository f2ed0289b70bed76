package tap

import (
	"fmt"
	"strings"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

// A Filter is a record.Filter, which documents it.
type Filter interface {
	Request(head *tape.Request)
	RequestChunk(chunk tape.Chunk) []tape.Chunk
	Response(head *tape.Response)
	Chunk(chunk tape.Chunk) []tape.Chunk
	End(end *tape.End) (request, response []tape.Chunk)
}

// A guardedFilter fails closed: after a panic, nothing that could hold words gets through.
type guardedFilter struct {
	tap    *Tap
	filter Filter
	failed bool
	// scratch keeps the filter's hands off the traffic's own bytes.
	scratch []byte
}

func newGuardedFilter(t *Tap) *guardedFilter {
	g := &guardedFilter{tap: t}
	g.try(func() { g.filter = t.config.NewFilter() })
	return g
}

// try reports whether call ran to its end.
func (g *guardedFilter) try(call func()) (ok bool) {
	if g.failed {
		return false
	}
	defer func() {
		// The panic's value may quote the traffic, so only its type is logged.
		if cause := recover(); cause != nil {
			g.failed = true
			g.tap.logPanic.Do(func() {
				g.tap.config.Logger.Error("the scrubber failed; such exchanges pass, and are recorded without their bodies", "panic", fmt.Sprintf("%T", cause))
			})
		}
	}()
	call()
	return true
}

func (g *guardedFilter) request(head *tape.Request) {
	bare := *head
	bare.Target, _, _ = strings.Cut(head.Target, "?")
	bare.URL, _, _ = strings.Cut(head.URL, "?")
	bare.Headers = nil
	if !g.try(func() { g.filter.Request(head) }) {
		*head = bare
	}
}

func (g *guardedFilter) response(head *tape.Response) {
	bare := tape.Response{Offset: head.Offset, Status: head.Status}
	if !g.try(func() { g.filter.Response(head) }) {
		*head = bare
	}
}

func (x *Exchange) storeFiltered(d Direction, chunk tape.Chunk) {
	g, b := x.filter, &x.bodies[d]
	g.scratch = append(g.scratch[:0], chunk.Data...)
	chunk.Data = g.scratch
	b.held += len(chunk.Data)
	var released []tape.Chunk
	ok := g.try(func() {
		if d == Request {
			released = g.filter.RequestChunk(chunk)
		} else {
			released = g.filter.Chunk(chunk)
		}
	})
	x.release(b, released, ok, chunk.Offset.Duration)
}

func (x *Exchange) drainFilter(end *tape.End) {
	bare := tape.End{Offset: end.Offset, Outcome: end.Outcome}
	var released [2][]tape.Chunk
	ok := x.filter.try(func() { released[Request], released[Response] = x.filter.filter.End(end) })
	if !ok {
		*end = bare
	}
	for d, chunks := range released {
		x.release(&x.bodies[d], chunks, ok, bare.Offset.Duration)
	}
}

func (x *Exchange) release(b *body, chunks []tape.Chunk, filtered bool, now time.Duration) {
	for _, chunk := range chunks {
		b.held = max(0, b.held-len(chunk.Data))
		x.store(b, chunk)
	}
	if !filtered && b.held > 0 {
		x.lose(b, now, b.held, "the scrubber failed")
		b.held = 0
	}
}
