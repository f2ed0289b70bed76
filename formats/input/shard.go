package input

import (
	"crypto/sha256"
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/formats/journal"
)

// A Shard is one of Count shares of the files. A file's share follows from its
// name alone, so that machines agree on it though they list at different times.
// The zero value is all the files.
type Shard struct {
	Index, Count int
	// ByFile spreads each recorder's files too. That is more even, but it
	// separates the parts of an exchange that lasted for over an hour.
	ByFile bool
}

func (s Shard) of(files []string) []string {
	if s.Count <= 1 {
		return files
	}
	return slices.DeleteFunc(slices.Clone(files), func(path string) bool {
		hash := sha256.Sum256([]byte(s.unit(path)))
		return binary.BigEndian.Uint64(hash[:])%uint64(s.Count) != uint64(s.Index)
	})
}

// unit is the same for files that must be read together, such as a segment's
// journal, its sealed forms and their copies.
func (s Shard) unit(path string) string {
	segment, recorded := journal.SegmentOf(path, filepath.Ext(path))
	switch {
	case !recorded:
		return filepath.Base(path)
	case s.ByFile:
		return journal.Early(segment)
	}
	return strings.Split(segment, "-")[1] // the recorder's id
}
