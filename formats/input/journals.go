package input

import (
	"context"
	"os"

	"github.com/tokentape/tokentape/formats/journal"
	"github.com/tokentape/tokentape/formats/store"
	"github.com/tokentape/tokentape/formats/tape"
)

// listLocal takes care over a local folder, where a recorder may be at work.
func listLocal(ctx context.Context, path string) ([]string, error) {
	list := func() ([]string, error) { return store.List(ctx, path) }
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return journal.Relist(list)
	}
	return list()
}

// unsealed yields the exchanges of a journal that are in none of the sealed files.
func unsealed(ctx context.Context, snapshot *journal.Snapshot, sealedFiles []string, options Options) exchanges {
	return func(yield func(*tape.Exchange, error) bool) {
		sealed := map[string]bool{}
		for _, path := range sealedFiles {
			addIDs(ctx, sealed, path, options)
		}
		for x, err := range tape.ReadJournal(snapshot.File, snapshot.Size, snapshot.Live) {
			if (err != nil || !sealed[x.ID]) && !yield(x, err) {
				return
			}
		}
	}
}

// addIDs passes over trouble, which was reported when the file was first read.
func addIDs(ctx context.Context, ids map[string]bool, path string, options Options) {
	file, err := options.openFile(ctx, path)
	if err != nil {
		return
	}
	defer file.Close()
	parquet, err := tape.OpenParquet(file, file.Size())
	if err != nil {
		return
	}
	for x, err := range parquet.Exchanges() {
		if err == nil {
			ids[x.ID] = true
		}
	}
}
