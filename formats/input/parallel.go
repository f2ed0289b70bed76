package input

import (
	"context"
	"fmt"
	"iter"
	"runtime"
	"sync"

	"github.com/tokentape/tokentape/formats/store"
)

// A worker may run this far ahead of the consumer: one full row group.
const (
	batchSize    = 64
	batchesAhead = 64
)

// A Mapper says how [Map] turns input into values.
type Mapper[T any] struct {
	// NewWorker gives each goroutine its own function. Its values must not borrow from the exchange.
	NewWorker func() func(Entry) T
	// OpenTable, if set, is offered each Parquet file that is not a tape. It
	// returns a value for each row, or nil if it does not know the file either.
	OpenTable func(store.File) (iter.Seq2[T, error], error)
}

// Map is [Read] with the work on each exchange spread over the cores. Values come in input order.
func Map[T any](ctx context.Context, paths []string, options Options, mapper Mapper[T]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		options := options.withBuckets()
		files, err := list(ctx, paths, options)
		out := newCollector(files, options, mapper.NewWorker(), yield)
		if err != nil {
			out.fail(err)
			return
		}

		running, stop := context.WithCancel(ctx)
		var goroutines sync.WaitGroup
		defer goroutines.Wait()
		defer stop()

		workers := runtime.GOMAXPROCS(0)
		todo := make(chan job[T])
		inOrder := make(chan job[T], workers)
		goroutines.Go(func() { dispatch(running, sections(running, files, options), todo, inOrder) })
		for range workers {
			process := mapper.NewWorker()
			goroutines.Go(func() {
				for j := range todo {
					j.run(running, mapper.results(running, j.section, process))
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

// A result is a processed exchange or an error. Or it is one part of a long exchange
// that was recorded in several, which the collector joins before it is processed.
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

func (j job[T]) run(ctx context.Context, results iter.Seq[result[T]]) {
	defer close(j.batches)
	defer j.section.release()
	var batch []result[T]
	for r := range results {
		batch = append(batch, r)
		if len(batch) < batchSize {
			continue
		}
		if !send(ctx, j.batches, batch) {
			return
		}
		batch = make([]result[T], 0, batchSize)
	}
	send(ctx, j.batches, batch)
}

// results reads a section as a table if it is one, and otherwise as exchanges.
func (m Mapper[T]) results(ctx context.Context, s *section, process func(Entry) T) iter.Seq[result[T]] {
	if s.otherParquet == nil || m.OpenTable == nil {
		return exchangeResults(ctx, s, process)
	}
	rows, err := m.OpenTable(s.otherParquet)
	switch {
	case err != nil:
		return exchangeResults(ctx, failed(s.file, fmt.Errorf("%s: %w", s.file, err)), process)
	case rows == nil:
		return exchangeResults(ctx, s, process)
	}
	return func(yield func(result[T]) bool) {
		for value, err := range rows {
			if ctx.Err() != nil || !yield(result[T]{value: value, err: err}) {
				return
			}
		}
	}
}

func exchangeResults[T any](ctx context.Context, s *section, process func(Entry) T) iter.Seq[result[T]] {
	return func(yield func(result[T]) bool) {
		readSection(ctx, s, func(e Entry, err error) bool {
			switch {
			case err != nil:
				return yield(result[T]{err: err})
			case e.Exchange.InParts():
				return yield(result[T]{part: e})
			default:
				return yield(result[T]{value: process(e)})
			}
		})
	}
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
