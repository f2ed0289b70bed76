package input

import (
	"context"

	"github.com/tokentape/tokentape/formats/internal/archive"
	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/store/bucket"
)

// eachRunOnce drops the files in which a benchmark tool repeats a run, and says so.
func eachRunOnce(ctx context.Context, files []string, options Options) []string {
	kept, notes := archive.EachRunOnce(files, options.peek(ctx))
	for _, note := range notes {
		if options.Notify != nil {
			options.Notify(Notice{Text: note})
		}
	}
	return kept
}

// peek passes over trouble, which is reported if the file is read in its own right.
func (o Options) peek(ctx context.Context) source.Peek {
	return func(path string, look func(*source.File)) {
		if bucket.IsURL(path) && !o.buckets.Listed(path) {
			return
		}
		stored, err := o.openFile(ctx, path)
		if err != nil {
			return
		}
		defer stored.Close()
		if file, err := source.Open(stored, stored.Size()); err == nil {
			look(file)
		}
	}
}
