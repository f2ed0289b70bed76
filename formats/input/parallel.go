package input

import (
	"context"
	"iter"
	"runtime"
	"sync"
)

// A worker may run this far ahead of the consumer: one full row group.
const (
	batchSize    = 64
	batchesAhead = 64
)

// Map is [Read] with the work on each exchange spread over the cores. Every
// goroutine gets its own function from newWorker, whose results must not borrow
// from the exchange. Results come in input order.
func Map[T any](ctx context.Context, paths []string, options Options, newWorker func() func(Entry) T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		options := options.withBuckets()
		files, err := list(ctx, paths, options)
		out := newCollector(files, options, newWorker(), yield)
		if err != nil {
			out.fail(err)
			return
		}

		running, stop := context.WithCancel(ctx)
		var goroutines sync.WaitGroup
		defer goroutines.Wait()
		defer stop()

		workers := runtime.GOMAXPROCS(0)
		todo, inOrder := make(chan job[T]), make(chan job[T], workers)
		goroutines.Go(func() { dispatch(running, sections(running, files, options), todo, inOrder) })
		for range workers {
			process := newWorker()
			goroutines.Go(func() {
				for j := range todo {
					j.run(running, process)
				}
			})
		}
		for j := range inOrder {
			if !j.deliver(out) {
				return
			}
		}
		out.finish(ctx)
	}
}

type job[T any] struct {
	section *section
	batches chan []result[T]
}

// A result is a processed exchange, or else a part or an error for the collector.
type result[T any] struct {
	value T
	part  Entry
	err   error
}

func dispatch[T any](ctx context.Context, sections iter.Seq[*section], todo, inOrder chan<- job[T]) {
	defer close(todo)
	defer close(inOrder)
	for s := range sections {
		j := job[T]{s, make(chan []result[T], batchesAhead)}
		if !send(ctx, todo, j) {
			s.release()
			return
		}
		if !send(ctx, inOrder, j) {
			return
		}
	}
}

func send[T any](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	case <-ctx.Done():
		return false
	}
}

func (j job[T]) run(ctx context.Context, process func(Entry) T) {
	defer close(j.batches)
	defer j.section.release()
	var batch []result[T]
	readSection(ctx, j.section, func(e Entry, err error) bool {
		switch {
		case err != nil:
			batch = append(batch, result[T]{err: err})
		case e.Exchange.InParts():
			e.Exchange = e.Exchange.Clone()
			batch = append(batch, result[T]{part: e})
		default:
			batch = append(batch, result[T]{value: process(e)})
		}
		if len(batch) < batchSize {
			return true
		}
		full := batch
		batch = make([]result[T], 0, batchSize)
		return send(ctx, j.batches, full)
	})
	send(ctx, j.batches, batch)
}

func (j job[T]) deliver(out *collector[T]) bool {
	for batch := range j.batches {
		for _, r := range batch {
			if r.err != nil || r.part.Exchange != nil {
				if !out.take(j.section, r.part, r.err) {
					return false
				}
			} else if !out.emit(r.value) {
				return false
			}
		}
	}
	out.endSection(j.section)
	return true
}
