package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/parquet-go/parquet-go"
)

const (
	// blockSize is the most that one request fetches. Most sealed files are smaller.
	blockSize = 8 << 20
	// A sparse read begins with a head that tells the format, and a tail that has the footer.
	headSize = 64
	tailSize = 128 << 10
)

// An object turns a parser's many small reads into few large requests. It is
// divided into ranges, each fetched whole when first touched and kept for a while.
type object struct {
	entry
	sparse bool
	fetch  func(from, to int64) ([]byte, error)
	failed func(error)

	mu sync.Mutex
	// cuts are the bounds of the ranges, from 0 to the size.
	cuts []int64
	// kept has the most recently used last.
	kept []*piece
}

// A piece is a range that has been asked for.
type piece struct {
	from, to int64
	wait     func() ([]byte, error)
}

// newObject starts to fetch both ends of the object.
func newObject(e entry, sparse bool, fetch func(from, to int64) ([]byte, error)) *object {
	o := &object{entry: e, sparse: sparse && e.size > 2*tailSize, fetch: fetch, failed: func(error) {}, cuts: []int64{0, e.size}}
	if o.sparse {
		o.cut(headSize, e.size-tailSize)
	} else {
		o.cut()
	}
	if e.size > 0 {
		o.pieceAt(0)
		o.pieceAt(e.size - 1)
	}
	return o
}

// cut adds bounds, and more wherever a range would exceed a block.
func (o *object) cut(at ...int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.cuts = append(o.cuts, at...)
	slices.Sort(o.cuts)
	o.cuts = slices.Compact(o.cuts)
	for i := 1; i < len(o.cuts); i++ {
		if next := o.cuts[i-1] + blockSize; next < o.cuts[i] {
			o.cuts = slices.Insert(o.cuts, i, next)
		}
	}
}

// open waits for the ends of the object.
func (o *object) open() error {
	if o.size == 0 {
		return nil
	}
	for _, offset := range []int64{0, o.size - 1} {
		if _, err := o.pieceAt(offset).wait(); err != nil {
			return err
		}
	}
	if o.sparse {
		o.cutAtRowGroups()
	}
	return nil
}

// cutAtRowGroups separates the row groups from each other and from their bloom
// filters. A file that is not sound Parquet stays in blocks.
func (o *object) cutAtRowGroups() {
	defer func() { _ = recover() }() // parquet-go panics on some corrupt footers, which the file's reader reports
	file, err := parquet.OpenFile(o, o.size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return
	}
	var bounds []int64
	for _, group := range file.Metadata().RowGroups {
		from, to := o.size, int64(0)
		for _, column := range group.Columns {
			start := column.MetaData.DataPageOffset
			if dictionary := column.MetaData.DictionaryPageOffset; dictionary > 0 {
				start = min(start, dictionary)
			}
			from, to = min(from, start), max(to, start+column.MetaData.TotalCompressedSize)
		}
		bounds = append(bounds, from, to)
	}
	o.cut(slices.DeleteFunc(bounds, func(at int64) bool { return at < headSize || at > o.size-tailSize })...)
}

func (o *object) Size() int64 { return o.size }

func (o *object) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.kept = nil
	return nil
}

func (o *object) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, errors.New("negative offset")
	}
	for n < len(p) {
		at := offset + int64(n)
		if at >= o.size {
			return n, io.EOF
		}
		piece := o.pieceAt(at)
		if !o.sparse && piece.to < o.size {
			o.pieceAt(piece.to) // reading ahead
		}
		data, err := piece.wait()
		if err != nil {
			o.failed(err)
			return n, err
		}
		n += copy(p[n:], data[at-piece.from:])
	}
	return n, nil
}

// pieceAt starts to fetch the range around offset, unless it is kept.
func (o *object) pieceAt(offset int64) *piece {
	o.mu.Lock()
	defer o.mu.Unlock()
	for i, p := range slices.Backward(o.kept) {
		if p.from <= offset && offset < p.to {
			o.kept = append(slices.Delete(o.kept, i, i+1), p)
			return p
		}
	}
	next, _ := slices.BinarySearch(o.cuts, offset+1)
	p := &piece{from: o.cuts[next-1], to: o.cuts[next]}
	p.wait = sync.OnceValues(func() ([]byte, error) { return o.fetch(p.from, p.to) })
	go p.wait() //nolint:errcheck // those who read the piece get the result
	// Each core reads a row group, whose columns may lie in a few ranges.
	if len(o.kept) >= 8+3*runtime.GOMAXPROCS(0) {
		o.kept = slices.Delete(o.kept, 0, 1)
	}
	o.kept = append(o.kept, p)
	return p
}

// fetch gets a range. The SDK retries a request, but not a body that breaks off.
func (c client) fetch(ctx context.Context, e entry, from, to int64) ([]byte, error) {
	const attempts = 3
	ctx, cancel := context.WithTimeout(ctx, timeoutFor(to-from))
	defer cancel()
	data := make([]byte, to-from)
	request := &s3.GetObjectInput{Bucket: &e.bucket, Key: &e.key, IfMatch: e.etag, Range: new(fmt.Sprintf("bytes=%d-%d", from, to-1))}
	for attempt := 1; ; attempt++ {
		object, err := c.GetObject(ctx, request)
		if err != nil {
			return nil, c.explain(err, e.location, "s3:GetObject")
		}
		if object.ContentRange == nil && (from > 0 || aws.ToInt64(object.ContentLength) > to) {
			_ = object.Body.Close()
			return nil, storeErrorf("%s ignores the Range header; check AWS_ENDPOINT_URL and any proxy in between", c.endpoint())
		}
		_, err = io.ReadFull(object.Body, data)
		_ = object.Body.Close()
		if err == nil {
			return data, nil
		}
		if attempt == attempts {
			return nil, c.explainTransport(err)
		}
	}
}
