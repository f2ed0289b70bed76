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
	// header is the body's Content-Encoding.
	header string
	// deliver takes each chunk, decompressed, or else as it came and marked unreadable.
	deliver func(c tape.Chunk, readable bool)

	// early are the chunks that wait until head is enough to tell the encoding.
	early   []tape.Chunk
	head    []byte
	decided bool

	// resume runs the decoder until it has used up in, and adds what it makes to out.
	resume  func() (struct{}, bool)
	stop    func()
	in, out []byte
	// allowance is how much more the decoder may make.
	allowance int
	failed    bool
}

const enoughToTell = 8

// A body may decompress to maxEvent, plus this many times its size.
const maxRatio = 200

func (f *inflater) write(c tape.Chunk) {
	if !f.decided {
		f.head = append(f.head, c.Data[:min(len(c.Data), enoughToTell)]...)
		if len(f.head) < enoughToTell {
			f.early = append(f.early, tape.Chunk{Offset: c.Offset, Data: bytes.Clone(c.Data)})
			return
		}
		f.decide()
	}
	f.pass(c)
}

func (f *inflater) close() {
	if !f.decided {
		f.decide()
	}
	if f.stop != nil {
		f.stop()
	}
}

func (f *inflater) decide() {
	f.decided = true
	if encoding := framing.Encoding(f.header, f.head); encoding != "" {
		f.allowance = maxEvent
		f.resume, f.stop = iter.Pull(func(yield func(struct{}) bool) {
			f.failed = framing.Inflate(encoding, chunkWaiter{f, yield}, f.emit) != nil
		})
	}
	for _, c := range f.early {
		f.pass(c)
	}
	f.early = nil
}

func (f *inflater) pass(c tape.Chunk) {
	if f.resume == nil || f.failed {
		f.deliver(c, !f.failed)
		return
	}
	f.in = c.Data
	f.out = f.out[:0]
	f.allowance += maxRatio * len(c.Data)
	f.resume()
	if len(f.out) > 0 {
		f.deliver(tape.Chunk{Offset: c.Offset, Data: f.out}, true)
	} else if f.failed {
		f.deliver(c, false)
	}
}

func (f *inflater) emit(data []byte) error {
	f.allowance -= len(data)
	if f.allowance < 0 || len(f.out) > maxEvent {
		return framing.ErrLimit
	}
	f.out = append(f.out, data...)
	return nil
}

// A chunkWaiter reads the current chunk, and then waits for the next.
type chunkWaiter struct {
	*inflater
	wait func(struct{}) bool
}

func (s chunkWaiter) Read(p []byte) (int, error) {
	for len(s.in) == 0 {
		if !s.wait(struct{}{}) {
			return 0, io.EOF
		}
	}
	n := copy(p, s.in)
	s.in = s.in[n:]
	return n, nil
}
