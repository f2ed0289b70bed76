package bucket

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/tokentape/tokentape/formats/store"
)

// filesAhead are fetched while one is read, which hides the store's latency.
const filesAhead = 8

// A Reader lists and opens the objects of one run. It does nothing until it is
// given a URL. Its methods are for one goroutine at a time, except Err.
type Reader struct {
	// Since and Until, if set, let List skip folders that hold no exchange that started in that span.
	Since, Until time.Time
	// Sparse says that many row groups may go unread, so they are fetched one by one.
	Sparse bool

	client client
	listed map[string]entry
	// upcoming are the URLs that will be opened, and begun those already being fetched.
	upcoming []string
	begun    map[string]*object
	failure  atomic.Pointer[error]
}

// List returns url if it is an object, or else the objects below it, as [store.List] does.
func (r *Reader) List(ctx context.Context, url string) ([]string, error) {
	l, err := parse(url)
	if err != nil {
		return nil, err
	}
	entries, err := r.list(ctx, l)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", url, err)
	}
	urls := make([]string, len(entries))
	for i, e := range entries {
		urls[i] = e.String()
		r.listed[urls[i]] = e
	}
	return urls, nil
}

func (r *Reader) list(ctx context.Context, l location) (_ []entry, err error) {
	if r.listed == nil {
		r.client, err = newClient(ctx)
		if err != nil {
			return nil, err
		}
		r.listed = map[string]entry{}
		r.begun = map[string]*object{}
	}
	if err := r.client.checkKeys(ctx); err != nil {
		return nil, err
	}
	ls := lister{client: r.client, since: r.Since, until: r.Until, late: map[location][]string{}}
	return ls.list(ctx, l)
}

// Expect tells the order in which paths will be opened. Local ones are ignored.
func (r *Reader) Expect(paths []string) {
	for _, path := range paths {
		if IsURL(path) {
			r.upcoming = append(r.upcoming, path)
		}
	}
}

// Open opens an object that List returned. The context governs its reads.
func (r *Reader) Open(ctx context.Context, url string) (store.File, error) {
	for len(r.upcoming) > 0 && len(r.begun) <= filesAhead {
		r.begun[r.upcoming[0]] = r.begin(ctx, r.upcoming[0])
		r.upcoming = r.upcoming[1:]
	}
	o, begun := r.begun[url]
	delete(r.begun, url)
	if !begun {
		o = r.begin(ctx, url)
	}
	if err := o.open(); err != nil {
		if _, ok := errors.AsType[*StoreError](err); ok {
			r.fail(o, err)
		}
		return nil, fmt.Errorf("%s: %w", url, err)
	}
	o.failed = func(err error) { r.fail(o, err) }
	return o, nil
}

// Listed reports whether a listing had the object, as it must have before it is opened.
func (r *Reader) Listed(url string) bool {
	_, listed := r.listed[url]
	return listed
}

func (r *Reader) begin(ctx context.Context, url string) *object {
	e := r.listed[url]
	return newObject(e, r.Sparse, func(from, to int64) ([]byte, error) { return r.client.fetch(ctx, e, from, to) })
}

func (r *Reader) fail(o *object, err error) {
	r.failure.CompareAndSwap(nil, new(fmt.Errorf("%s: %w", o.location, err)))
}

// Err returns the first failure of the store. Parsers take a failed read for
// damage to the file, and a run must not pass over sound files as damaged.
func (r *Reader) Err() error {
	if err := r.failure.Load(); err != nil {
		return *err
	}
	return nil
}
