package framing

import (
	"bytes"
	"fmt"
	"io"

	"github.com/klauspost/compress/flate"
)

// One direction of a socket may decompress to MaxSocketMessage plus this many
// times its size. A muted microphone comes near 200, and deflate can reach 1,000.
const maxSocketRatio = 256

// A socketLimit is an error that counts as [ErrLimit].
type socketLimit string

func (l socketLimit) Error() string        { return string(l) }
func (l socketLimit) Is(target error) bool { return target == ErrLimit }

var (
	errSocketMessageSize = socketLimit(fmt.Sprintf("a message is over the limit of %d MiB or %d fragments", MaxSocketMessage>>20, maxFragments))
	errSocketExpansion   = socketLimit(fmt.Sprintf("the messages decompress to over the limit of %d times their size", maxSocketRatio))
)

const deflateWindow = 32 << 10

// deflateEnding is the flush that a sender takes off each message, and then an empty last block.
var deflateEnding = []byte{0, 0, 0xff, 0xff, 1, 0, 0, 0xff, 0xff}

// A socketInflater undoes permessage-deflate (RFC 7692) in one direction. It always
// keeps the window: a sender that agreed to start afresh just never refers to it.
type socketInflater struct {
	decoder io.ReadCloser
	source  bytes.Reader
	plain   bytes.Buffer
	// history ends with the last deflateWindow bytes of the compressed messages.
	history   []byte
	allowance int64
}

func newSocketInflater() *socketInflater { return &socketInflater{allowance: MaxSocketMessage} }

// inflate may append to payload. Its result is valid until the next call.
func (f *socketInflater) inflate(payload []byte) ([]byte, error) {
	f.allowance += maxSocketRatio * int64(len(payload))
	f.source.Reset(append(payload, deflateEnding...))
	window := f.history[max(len(f.history)-deflateWindow, 0):]
	if f.decoder == nil {
		f.decoder = flate.NewReader(&f.source)
	} else if err := f.decoder.(flate.Resetter).Reset(&f.source, window); err != nil {
		return nil, err
	}

	f.plain.Reset()
	size, err := f.plain.ReadFrom(io.LimitReader(f.decoder, min(f.allowance, MaxSocketMessage)+1))
	f.allowance -= size
	switch {
	case err != nil:
		return nil, err
	case size > MaxSocketMessage:
		return nil, errSocketMessageSize
	case f.allowance < 0:
		return nil, errSocketExpansion
	}

	plain := f.plain.Bytes()
	if len(f.history) > 4*deflateWindow {
		f.history = append(f.history[:0], window...)
	}
	f.history = append(f.history, plain[max(len(plain)-deflateWindow, 0):]...)
	return plain, nil
}
