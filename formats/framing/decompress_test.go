package framing

import (
	"bytes"
	"errors"
	"runtime"
	"testing"

	"github.com/klauspost/compress/gzip"

	"github.com/tokentape/tokentape/formats/tape"
)

// gzipMiB returns a gzip member that holds 1 MiB of one letter. Members may be joined.
func gzipMiB(letter byte) []byte {
	var member bytes.Buffer
	w := gzip.NewWriter(&member)
	_, _ = w.Write(bytes.Repeat([]byte{letter}, 1<<20))
	_ = w.Close()
	return member.Bytes()
}

func TestBodyOverTheLimitIsRefusedWithoutBeingHeld(t *testing.T) {
	bomb := bytes.Repeat(gzipMiB('a'), 80)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start, err := Decompress("gzip", []tape.Chunk{{Data: bomb}})
	runtime.ReadMemStats(&after)
	if !errors.Is(err, ErrLimit) || len(start[0].Data) == 0 {
		t.Errorf("got %d bytes and the error %v", len(start[0].Data), err)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > freeExpansion/2 {
		t.Errorf("refusing it allocated %d bytes", allocated)
	}
}

func TestLargeBodyWithinTheLimitIsWhole(t *testing.T) {
	got, err := Decompress("gzip", []tape.Chunk{{Data: bytes.Repeat(gzipMiB('a'), 3)}, {Data: bytes.Repeat(gzipMiB('b'), 3)}})
	if err != nil {
		t.Fatal(err)
	}
	for i, letter := range []string{"a", "b"} {
		if !bytes.Equal(got[i].Data, bytes.Repeat([]byte(letter), 3<<20)) {
			t.Errorf("chunk %d has %d bytes, or the wrong ones", i, len(got[i].Data))
		}
	}
}

func TestMessagesOfAnExchangeShareTheLimit(t *testing.T) {
	message := gzipMiB('a')
	var d Decompressor
	for i := range 80 {
		_, err := d.Message("gzip", message)
		if i < 64 && err != nil || i == 79 && !errors.Is(err, ErrLimit) {
			t.Fatalf("message %d: error = %v", i, err)
		}
	}
}
