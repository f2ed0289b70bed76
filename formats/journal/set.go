package journal

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A File is the source of a snapshot.
type File interface {
	io.ReaderAt
	io.Closer
}

// A Snapshot is a journal as it was at one moment.
type Snapshot struct {
	File File
	Path string
	Size int64
	// Live is true if a recorder was holding the journal.
	Live bool

	segment string
}

// A Set lets a reader see each exchange once, though files are being sealed,
// or were copied. Snapshots are taken first; then sealed files are read; last
// come the exchanges of the snapshots that were in no sealed file. Whatever a
// snapshot lacks had been sealed before it was taken, so nothing is missed.
type Set struct {
	snapshots []*Snapshot
	sealed    map[string]string // path by segment
}

// Relist guards against a folder's listing missing a segment under both its
// names, as it can when the segment is sealed meanwhile.
func Relist(list func() ([]string, error)) ([]string, error) {
	first, err := list()
	if err != nil {
		return nil, err
	}
	second, err := list()
	return withNew(first, second), err
}

func withNew(paths, more []string) []string {
	known := make(map[string]bool, len(paths))
	for _, path := range paths {
		known[filepath.Clean(path)] = true
	}
	for _, path := range more {
		if clean := filepath.Clean(path); !known[clean] {
			known[clean] = true
			paths = append(paths, path)
		}
	}
	return paths
}

// Gather takes a snapshot of each file that is named as a journal. It returns
// the other files, and the sealed forms of the journals. Close the set.
func Gather(files []string) (set *Set, others []string) {
	set = &Set{sealed: map[string]string{}}
	var sealed []string
	for _, path := range files {
		segment, ok := SegmentOf(path, Extension)
		if !ok || strings.Contains(path, "://") { // the caller opens one in a bucket, and passes it to Add
			others = append(others, path)
			continue
		}
		err := set.snapshot(filepath.Dir(path), segment)
		found := existing(filepath.Dir(path), segment+SealedExtension, Late(segment)+SealedExtension)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			others = append(others, path) // for the caller to explain
		}
		sealed = append(sealed, found...)
	}
	return set, withNew(others, sealed)
}

func existing(dir string, names ...string) (paths []string) {
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

func (s *Set) snapshot(dir, segment string) error {
	// A late journal is incomplete until the early one is gone.
	file, err := os.Open(filepath.Join(dir, Early(segment)+Extension))
	if errors.Is(err, fs.ErrNotExist) {
		file, err = os.Open(filepath.Join(dir, Late(segment)+Extension))
	}
	if err != nil {
		return err
	}
	live := IsLocked(file)
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	segment, _ = SegmentOf(file.Name(), Extension)
	s.add(&Snapshot{File: file, Path: file.Name(), Size: info.Size(), Live: live, segment: segment})
	return nil
}

// Add takes over a journal that was recognised by its bytes.
func (s *Set) Add(path string, file File, size int64) {
	snapshot := &Snapshot{File: file, Path: path, Size: size, segment: path}
	for frame, err := range Scan(file, min(size, 1<<10)) {
		if err == nil && frame.Kind == Segment {
			snapshot.segment = string(frame.Data)
		}
	}
	s.add(snapshot)
}

// add keeps the fullest of several copies.
func (s *Set) add(snapshot *Snapshot) {
	i := slices.IndexFunc(s.snapshots, func(other *Snapshot) bool { return Early(other.segment) == Early(snapshot.segment) })
	if i < 0 {
		s.snapshots = append(s.snapshots, snapshot)
		return
	}
	if snapshot.Size > s.snapshots[i].Size {
		s.snapshots[i], snapshot = snapshot, s.snapshots[i]
	}
	_ = snapshot.File.Close()
}

// NoteSealed reports whether a sealed file should be read: it should not if it
// is a copy of one that was. The segment is "" if the file has none.
func (s *Set) NoteSealed(segment, path string) bool {
	if _, seen := s.sealed[segment]; seen && segment != "" {
		return false
	}
	s.sealed[segment] = path
	return true
}

// Snapshots returns the journals.
func (s *Set) Snapshots() []*Snapshot { return s.snapshots }

// Superseding returns the sealed files that hold exchanges of this journal.
func (s *Set) Superseding(snapshot *Snapshot) (paths []string) {
	for _, segment := range slices.Compact([]string{snapshot.segment, Late(snapshot.segment)}) {
		if path, ok := s.sealed[segment]; ok {
			paths = append(paths, path)
		}
	}
	return paths
}

// Close closes the journals.
func (s *Set) Close() {
	for _, snapshot := range s.snapshots {
		_ = snapshot.File.Close()
	}
}
