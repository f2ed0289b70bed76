package scrub

import (
	"bytes"
	"io"
	"iter"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
)

// An inflater decompresses a body chunk by chunk, if it is compressed. The
// decoders pull their input, so they run as a coroutine that yields for more.
type inflater struct {
	header string
	// first are the chunks that wait until there is enough to tell the encoding.
	first   []tape.Chunk
	head    []byte
	decided bool

	resume  func() (struct{}, bool)
	stop    func()
	in, out []byte
	failed  bool
}

const enoughToTell = 8

func (f *inflater) write(c tape.Chunk, add func(c tape.Chunk, readable bool)) {
	if f.decided {
		f.pass(c, add)
		return
	}
	f.first = append(f.first, tape.Chunk{Offset: c.Offset, Data: bytes.Clone(c.Data)})
	if f.head = append(f.head, c.Data[:min(len(c.Data), enoughToTell)]...); len(f.head) >= enoughToTell {
		f.decide(add)
	}
}

func (f *inflater) close(add func(tape.Chunk, bool)) {
	if !f.decided {
		f.decide(add)
	}
	if f.stop != nil {
		f.stop()
	}
}

func (f *inflater) decide(add func(tape.Chunk, bool)) {
	f.decided = true
	if encoding := framing.Encoding(f.header, f.head); encoding != "" {
		f.resume, f.stop = iter.Pull(func(yield func(struct{}) bool) {
			f.failed = framing.Inflate(encoding, starving{f, yield}, f.emit) != nil
		})
	}
	for _, c := range f.first {
		f.pass(c, add)
	}
	f.first = nil
}

func (f *inflater) pass(c tape.Chunk, add func(tape.Chunk, bool)) {
	if f.resume == nil || f.failed {
		add(c, !f.failed)
		return
	}
	f.in, f.out = c.Data, f.out[:0]
	f.resume()
	if len(f.out) > 0 {
		add(tape.Chunk{Offset: c.Offset, Data: f.out}, true)
	} else if f.failed {
		add(c, false)
	}
}

func (f *inflater) emit(data []byte) error {
	if len(f.out) > maxHeld {
		return framing.ErrLimit
	}
	f.out = append(f.out, data...)
	return nil
}

// starving reads the current chunk, and then waits for the next.
type starving struct {
	*inflater
	wait func(struct{}) bool
}

func (s starving) Read(p []byte) (int, error) {
	for len(s.in) == 0 {
		if !s.wait(struct{}{}) {
			return 0, io.EOF
		}
	}
	n := copy(p, s.in)
	s.in = s.in[n:]
	return n, nil
}
