package tap

import (
	"fmt"
	"strings"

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

// largeWork is how many bytes a filter must have in hand for its call to wait for [Tap.largeCalls].
const largeWork = 256 << 10

// filtering is the stage that runs the filter. It fails closed: after a panic,
// nothing that could hold words gets through.
type filtering struct {
	tap    *Tap
	next   stage
	filter Filter
	failed bool

	// owed is what the filter has taken of each body and not given back. It is lost if the filter fails.
	owed [2]int
	// charged is what it has taken since it last gave anything back, which counts against the budget.
	charged [2]int
}

func (f *filtering) take(e event) {
	switch e.kind {
	case requestEvent:
		f.try(func() { f.filter = f.tap.config.NewFilter() })
		f.filterRequest(e.request)
	case responseEvent:
		bare := tape.Response{Offset: e.response.Offset, Status: e.response.Status}
		f.try(func() { f.filter.Response(e.response) })
		if f.failed {
			*e.response = bare
		}
	case chunkEvent:
		f.filterChunk(e)
		return
	case endEvent:
		f.filterEnd(e)
	}
	f.next.take(e)
}

// try makes a call of the filter, unless that has failed.
func (f *filtering) try(call func()) {
	if f.failed {
		return
	}
	if f.charged[Request]+f.charged[Response] >= largeWork {
		f.tap.largeCalls <- struct{}{}
		defer func() { <-f.tap.largeCalls }()
	}
	defer func() {
		// The panic's value may quote the traffic, so only its type is logged.
		if cause := recover(); cause != nil {
			f.failed = true
			f.tap.logPanic.Do(func() {
				f.tap.config.Logger.Error("the scrubber failed; such exchanges pass, and are recorded without their bodies", "panic", fmt.Sprintf("%T", cause))
			})
		}
	}()
	call()
}

func (f *filtering) filterRequest(head *tape.Request) {
	bare := *head
	bare.Target, _, _ = strings.Cut(head.Target, "?")
	bare.URL, _, _ = strings.Cut(head.URL, "?")
	bare.Headers = nil
	f.try(func() { f.filter.Request(head) })
	if f.failed {
		*head = bare
	}
}

func (f *filtering) filterChunk(e event) {
	d := e.direction
	f.owed[d] += len(e.data)
	f.charged[d] += len(e.data)
	f.tap.budget.add(len(e.data))
	chunk := tape.Chunk{Offset: tape.At(e.at), Data: e.data}
	var released []tape.Chunk
	f.try(func() {
		if d == Request {
			released = f.filter.RequestChunk(chunk)
		} else {
			released = f.filter.Chunk(chunk)
		}
	})
	f.release(e, d, released)
}

func (f *filtering) filterEnd(e event) {
	bare := tape.End{Offset: e.end.Offset, Outcome: e.end.Outcome}
	var request, response []tape.Chunk
	f.try(func() { request, response = f.filter.End(e.end) })
	if f.failed {
		*e.end = bare
	}
	f.release(e, Request, request)
	f.release(e, Response, response)
}

// release passes on the chunks that the filter gave back during an event.
func (f *filtering) release(during event, d Direction, chunks []tape.Chunk) {
	for _, chunk := range chunks {
		f.owed[d] = max(0, f.owed[d]-len(chunk.Data))
		f.next.take(event{kind: chunkEvent, at: chunk.Offset.Duration, waits: during.waits, direction: d, data: chunk.Data})
	}
	if f.failed && f.owed[d] > 0 {
		f.next.take(event{kind: lossEvent, at: during.at, waits: during.waits, direction: d, lost: f.owed[d], cause: "the scrubber failed"})
		f.owed[d] = 0
	}
	if len(chunks) > 0 || f.failed || during.kind == endEvent {
		f.tap.budget.add(-f.charged[d])
		f.charged[d] = 0
	}
}
