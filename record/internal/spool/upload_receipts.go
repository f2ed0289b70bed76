package spool

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"os"
	"path/filepath"
	"sync"
)

// receipts say which files one destination has confirmed. Each is an empty file
// of the same name, in a folder that readers pass over. They need no syncing:
// one that is lost costs a second upload of the same object.
type receipts struct {
	dir string

	mu sync.Mutex
	// unwritten are the receipts that a full disk refused. They still count, so that their files can be deleted.
	unwritten map[string]bool
}

func newReceipts(dir, destination string) *receipts {
	hash := sha256.Sum256([]byte(destination))
	return &receipts{dir: filepath.Join(dir, "_uploaded", hex.EncodeToString(hash[:8])), unwritten: map[string]bool{}}
}

func (r *receipts) add(name string) {
	if os.MkdirAll(r.dir, 0o700) != nil || os.WriteFile(filepath.Join(r.dir, name), nil, 0o600) != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.unwritten[name] = true
	}
}

func (r *receipts) has(name string) bool {
	_, err := os.Stat(filepath.Join(r.dir, name))
	r.mu.Lock()
	defer r.mu.Unlock()
	return err == nil || r.unwritten[name]
}

func (r *receipts) remove(name string) {
	_ = os.Remove(filepath.Join(r.dir, name))
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.unwritten, name)
}

func (r *receipts) load() map[string]bool {
	entries, _ := os.ReadDir(r.dir) // there is no folder until the first
	r.mu.Lock()
	defer r.mu.Unlock()
	names := maps.Clone(r.unwritten)
	for _, entry := range entries {
		names[entry.Name()] = true
	}
	return names
}
