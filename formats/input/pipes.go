package input

import (
	"os"
	"sync"

	"github.com/tokentape/tokentape/formats/store"
)

// pipes keeps what came through standard input and named pipes, which give their bytes only once.
type pipes struct {
	mutex  sync.Mutex
	copies map[string]store.File
}

// Rereadable returns options with which the same paths can be read several times, pipes
// included, and a function to call when that is done.
func (o Options) Rereadable() (_ Options, release func()) {
	if o.pipes != nil {
		return o, func() {}
	}
	o.pipes = &pipes{copies: map[string]store.File{}}
	return o, o.pipes.release
}

func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}

// open calls spool the first time that a path is asked for, or every time if p is nil.
func (p *pipes) open(path string, spool func() (store.File, error)) (store.File, error) {
	if p == nil {
		return spool()
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.copies[path] == nil {
		file, err := spool()
		if err != nil {
			return nil, err
		}
		p.copies[path] = file
	}
	return borrowed{p.copies[path]}, nil
}

func (p *pipes) release() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, file := range p.copies {
		_ = file.Close() // it was only read
	}
	clear(p.copies)
}

// A borrowed file stays open when its reader is done with it.
type borrowed struct{ store.File }

func (borrowed) Close() error { return nil }
