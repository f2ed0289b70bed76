package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
)

// A File is open for reading at any offset, from any goroutine.
type File interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// Open opens a file that [List] returned. A pipe is first copied, as by [Spool].
func Open(_ context.Context, path string) (File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, Explain(path, err)
	}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() {
		return localFile{file, info.Size()}, nil
	}
	defer file.Close()
	return Spool(file)
}

type localFile struct {
	*os.File
	size int64
}

func (f localFile) Size() int64 { return f.size }

// Spool makes a stream readable at any offset. It is held in memory up to
// 64 MiB, and beyond that in a private temporary file that has no name where
// the system allows.
func Spool(r io.Reader) (File, error) {
	const inMemory = 64 << 20
	head, err := io.ReadAll(io.LimitReader(r, inMemory))
	if err != nil || len(head) < inMemory {
		return InMemory(head), err
	}
	file, err := os.CreateTemp("", "tokentape-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // refused on Windows, where Close removes it
	spooled := temporaryFile{localFile{File: file}}
	spooled.size, err = io.Copy(file, io.MultiReader(bytes.NewReader(head), r))
	if err != nil {
		return nil, errors.Join(err, spooled.Close())
	}
	return spooled, nil
}

type temporaryFile struct{ localFile }

func (f temporaryFile) Close() error {
	defer os.Remove(f.Name())
	return f.File.Close()
}

// InMemory returns data as a File.
func InMemory(data []byte) File { return memoryFile{bytes.NewReader(data)} }

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error { return nil }
