package input

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/formats/journal"
	"github.com/tokentape/tokentape/formats/store"
	"github.com/tokentape/tokentape/formats/store/bucket"
	"github.com/tokentape/tokentape/formats/tape"
)

const stdinPath = "-"

// withBuckets readies the options for one run, in which paths may be s3:// URLs.
func (o Options) withBuckets() Options {
	selects := o.ID != "" || !o.Since.IsZero() || !o.Until.IsZero()
	o.buckets = &bucket.Reader{Since: o.Since, Until: o.Until, Sparse: selects}
	if start, ok := journal.StartOf(o.ID); ok {
		o.buckets.Since, o.buckets.Until = start, start
	}
	return o
}

// list returns the files at paths, each once.
func list(ctx context.Context, paths []string, options Options) ([]string, error) {
	var files []string
	listed := map[string]bool{}
	for _, path := range paths {
		found, err := options.listPath(ctx, path)
		if err != nil {
			return nil, err
		}
		for _, file := range found {
			clean := filepath.Clean(file)
			if !listed[clean] {
				listed[clean] = true
				files = append(files, file)
			}
		}
	}
	// An empty bucket has already given an error. If a bucket gives no files, none is from the time asked for.
	if len(files) == 0 && !slices.ContainsFunc(paths, bucket.IsURL) {
		return nil, fmt.Errorf("%s: there are no files in it; record some traffic, or check the path", strings.Join(paths, ", "))
	}
	return eachRunOnce(ctx, files, options), nil
}

func (o Options) listPath(ctx context.Context, path string) ([]string, error) {
	switch {
	case path == stdinPath:
		return []string{path}, nil
	case bucket.IsURL(path):
		return o.buckets.List(ctx, path)
	}
	return store.List(ctx, path)
}

func (o Options) openFile(ctx context.Context, path string) (tape.Content, error) {
	switch {
	case path == stdinPath:
		return o.pipes.open(path, func() (store.File, error) { return store.Spool(o.Stdin) })
	case o.pipes != nil && isPipe(path):
		return o.pipes.open(path, func() (store.File, error) { return store.Open(ctx, path) })
	case bucket.IsURL(path):
		return o.buckets.Open(ctx, path)
	}
	return store.Open(ctx, path)
}
