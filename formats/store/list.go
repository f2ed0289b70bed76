// Package store finds, opens and publishes files, and reads them as text. It is
// shared between tokentape's folders and is not API.
package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tokentape/tokentape/formats/journal"
)

// List returns path if it is a file, or the files below it in order of name if
// it is a folder. Names that start with "." or "_" are passed over: drafts, and
// the marker files that Spark leaves.
//
// A recorder may be at work in the folder.
func List(ctx context.Context, path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, Explain(path, err)
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	return journal.Relist(func() ([]string, error) { return listFolder(ctx, path) })
}

func listFolder(ctx context.Context, path string) ([]string, error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, Explain(path, err)
	}
	var files []string
	for _, entry := range entries {
		name := filepath.Join(path, entry.Name())
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case strings.HasPrefix(entry.Name(), ".") || strings.HasPrefix(entry.Name(), "_"):
		case entry.IsDir():
			below, err := listFolder(ctx, name)
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		case entry.Type().IsRegular() || linksToFile(name):
			files = append(files, name)
		}
	}
	return files, nil
}

func linksToFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// Explain words a file system error as "path: cause; remedy".
func Explain(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: %w; check the path", path, err)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%s: %w; check its owner and mode", path, err)
	default:
		return fmt.Errorf("%s: %w", path, err)
	}
}
