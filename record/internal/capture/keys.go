package capture

import (
	"bytes"
	"io"
	"os"
	"time"

	"github.com/tokentape/tokentape/formats/packets"
)

const (
	// keyPatience is how long a connection waits for its client to write the secrets down.
	keyPatience = 2 * time.Second
	// mostSessions bounds the secrets that are remembered. A connection needs its own only at its start.
	mostSessions = 50_000
	mostAtOnce   = 8 << 20
)

// A keyFile is a key log that clients are still adding to.
type keyFile struct {
	path string
	read int64
	keys packets.Keys
}

func newKeyFile(path string) *keyFile {
	f := &keyFile{path: path, keys: packets.Keys{Limit: mostSessions}}
	f.readNew()
	return f
}

// readNew takes in the whole lines that were added. A file that is missing shows as connections without keys.
func (f *keyFile) readNew() {
	if f == nil {
		return
	}
	file, err := os.Open(f.path)
	if err != nil {
		return
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() < f.read {
		f.read = 0 // it was emptied or replaced
	}
	added, _ := io.ReadAll(io.NewSectionReader(file, f.read, mostAtOnce))
	added = added[:bytes.LastIndexByte(added, '\n')+1]
	f.read += int64(len(added))
	f.keys.Add(string(added))
}
