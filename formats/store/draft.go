package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A Draft is a file that appears under its name only when it is complete.
// Only its owner can read it, since tapes hold prompts.
type Draft struct {
	file    *os.File
	path    string
	replace bool
	inPlace bool // a device or pipe, which cannot be renamed onto
}

// Create starts a draft of path. Unless replace is set, an existing file is an error.
func Create(path string, replace bool) (*Draft, error) {
	info, err := os.Stat(path)
	switch {
	case strings.HasPrefix(path, "s3://"):
		return nil, fmt.Errorf("%s: output goes to local files only; upload the file afterwards", path)
	case err != nil:
	case info.IsDir():
		return nil, fmt.Errorf("%s: is a folder; give the name of a file", path)
	case !info.Mode().IsRegular():
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return nil, Explain(path, err)
		}
		return &Draft{file: file, path: path, inPlace: true}, nil
	case !replace:
		return nil, exists(path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.draft")
	if err != nil {
		return nil, Explain(path, err)
	}
	return &Draft{file: file, path: path, replace: replace}, nil
}

func exists(path string) error {
	return fmt.Errorf("%s: %w; choose another name or pass --force", path, fs.ErrExist)
}

func (d *Draft) Write(p []byte) (int, error) {
	n, err := d.file.Write(p)
	if err != nil {
		err = Explain(d.path, err)
	}
	return n, err
}

// Publish gives the draft its name, in a way that survives a power loss.
func (d *Draft) Publish() error {
	if d.inPlace {
		return d.file.Close()
	}
	defer d.Discard()
	if err := errors.Join(d.file.Sync(), d.file.Close()); err != nil {
		return Explain(d.path, err)
	}
	if _, err := os.Lstat(d.path); err == nil && !d.replace {
		return exists(d.path)
	}
	if err := os.Rename(d.file.Name(), d.path); err != nil {
		return Explain(d.path, err)
	}
	SyncFolder(filepath.Dir(d.path))
	return nil
}

// Discard removes the draft. After Publish it does nothing.
func (d *Draft) Discard() {
	_ = d.file.Close()
	if !d.inPlace {
		_ = os.Remove(d.file.Name())
	}
}

// SyncFolder makes the names in a folder durable, where the system can.
func SyncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}
