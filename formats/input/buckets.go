package input

import (
	"context"

	"github.com/tokentape/tokentape/formats/journal"
	"github.com/tokentape/tokentape/formats/store"
	"github.com/tokentape/tokentape/formats/store/bucket"
)

// withBuckets readies the options for one run, in which paths may be s3:// URLs.
func (o Options) withBuckets() Options {
	selects := o.ID != "" || !o.Since.IsZero() || !o.Until.IsZero()
	o.buckets = &bucket.Reader{Since: o.Since, Until: o.Until, Sparse: selects}
	if start, ok := journal.StartOf(o.ID); ok {
		o.buckets.Since, o.buckets.Until = start, start
	}
	return o
}

func (o Options) listPath(ctx context.Context, path string) ([]string, error) {
	if bucket.IsURL(path) {
		return o.buckets.List(ctx, path)
	}
	return listLocal(ctx, path)
}

func (o Options) openFile(ctx context.Context, path string) (store.File, error) {
	if bucket.IsURL(path) {
		return o.buckets.Open(ctx, path)
	}
	return store.Open(ctx, path)
}
