package framing

import (
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gobwas/ws"

	"github.com/tokentape/tokentape/formats/tape"
)

var deflateAgreed = tape.Headers{{Name: SocketExtensionsHeader, Value: "permessage-deflate; client_max_window_bits=10"}}

// A socketWriter sends messages in every way that the protocol allows.
type socketWriter struct {
	wire       []byte
	random     *rand.Rand
	compressed bytes.Buffer
	deflater   *flate.Writer
}

func newSocketWriter(seed uint64) *socketWriter {
	w := &socketWriter{random: rand.New(rand.NewPCG(seed, 0))}
	w.deflater, _ = flate.NewWriter(&w.compressed, flate.BestSpeed)
	return w
}

func (w *socketWriter) deflate(text []byte) []byte {
	w.compressed.Reset()
	_, _ = w.deflater.Write(text)
	_ = w.deflater.Flush()
	return w.compressed.Bytes()[:w.compressed.Len()-4]
}

func (w *socketWriter) send(text string) {
	header := ws.Header{OpCode: ws.OpText, Masked: w.random.IntN(2) == 0, Mask: [4]byte{1, 2, 3, byte(w.random.Uint32())}}
	payload := []byte(text)
	if w.random.IntN(3) > 0 {
		header.Rsv = ws.Rsv(true, false, false)
		payload = w.deflate(payload)
	}
	for w.random.IntN(2) == 0 {
		cut := w.random.IntN(len(payload) + 1)
		w.wire = slices.Concat(w.wire, EncodeFrame(header, payload[:cut]), EncodeFrame(ws.Header{Fin: true, OpCode: ws.OpPing}, []byte("?")))
		payload = payload[cut:]
		header.OpCode, header.Rsv = ws.OpContinuation, 0
	}
	header.Fin = true
	w.wire = append(w.wire, EncodeFrame(header, payload)...)
}

// socketMessages gives the reader each chunk in a buffer that it then overwrites.
func socketMessages(r *SocketReader, wire []byte, chunkSize int) (messages []string) {
	for chunk := range slices.Chunk(wire, chunkSize) {
		lent := bytes.Clone(chunk)
		r.Write(lent)
		for m := r.Next(); m != nil; m = r.Next() {
			if m.Opcode.IsData() {
				messages = append(messages, string(m.Data))
			}
		}
		clear(lent)
	}
	return messages
}

func TestSocketMessagesComeWholeHoweverTheyWereSentAndRead(t *testing.T) {
	for seed := range uint64(20) {
		w := newSocketWriter(seed)
		var want []string
		for i := range 30 {
			repeats := []int{0, 1, 12, 7000}[w.random.IntN(4)]
			want = append(want, strings.Repeat(fmt.Sprint("灯台 no. ", i%3), repeats))
			w.send(want[i])
		}
		for _, chunkSize := range []int{7, 1000, len(w.wire)} {
			r := NewSocketReader(deflateAgreed)
			if got := socketMessages(r, w.wire, chunkSize); !slices.Equal(got, want) || r.Err() != nil || r.Pending() {
				t.Fatalf("seed %d, reads of %d: got %d messages, %v", seed, chunkSize, len(got), r.Err())
			}
		}
	}
}

func TestSocketReaderStopsAtWhatIsNoFrameOrOverALimit(t *testing.T) {
	compressed := ws.Header{Fin: true, OpCode: ws.OpText, Rsv: ws.Rsv(true, false, false)}
	zeros := EncodeFrame(compressed, newSocketWriter(0).deflate(make([]byte, 16<<20)))
	for name, c := range map[string]struct {
		wire    []byte
		headers tape.Headers
		isLimit bool
	}{
		"text":                  {[]byte("HTTP/1.1 200 OK\r\n"), nil, false},
		"stray continuation":    {EncodeFrame(ws.Header{Fin: true}, nil), nil, false},
		"compression not taken": {zeros, nil, false},
		"bad deflate":           {EncodeFrame(compressed, []byte{0xff, 0xff}), deflateAgreed, false},
		"huge length":           {[]byte{0x81, 127, 0x7f, 0, 0, 0, 0, 0, 0, 0}, nil, true},
		"endless fragments":     {append([]byte{1, 0}, make([]byte, 2*maxFragments)...), nil, true},
		"expansion":             {bytes.Repeat(zeros, 8), deflateAgreed, true},
	} {
		r := NewSocketReader(c.headers)
		r.Write(c.wire)
		for r.Next() != nil {
			continue
		}
		if r.Err() == nil || errors.Is(r.Err(), ErrLimit) != c.isLimit {
			t.Errorf("%s: got %v", name, r.Err())
		}
	}
}

func TestCutSocketMessageCanBeReadAsFarAsItGoes(t *testing.T) {
	const text = "my name is Quillfeather, and the rest of this is cut off somewhere"
	header := ws.Header{Fin: true, OpCode: ws.OpText, Masked: true, Mask: [4]byte{9, 8, 7, 6}}
	plain := EncodeFrame(header, []byte(text))
	header.Rsv = ws.Rsv(true, false, false)
	for _, wire := range [][]byte{plain, EncodeFrame(header, newSocketWriter(0).deflate([]byte(text)))} {
		r := NewSocketReader(deflateAgreed)
		socketMessages(r, wire[:len(wire)-8], 5)
		if got := string(r.Unfinished()); !strings.HasPrefix(got, "my name is Quillfeather") {
			t.Errorf("got %q", got)
		}
	}
}

func FuzzSocketMessagesDoNotDependOnTheReads(f *testing.F) {
	for seed := range uint64(8) {
		w := newSocketWriter(seed)
		w.send(`{"type":"response.create"}`)
		w.send(strings.Repeat("again ", 40))
		f.Add(w.wire, uint8(seed))
	}
	f.Fuzz(func(t *testing.T, wire []byte, chunkSize uint8) {
		whole, cut := NewSocketReader(deflateAgreed), NewSocketReader(deflateAgreed)
		want, got := socketMessages(whole, wire, len(wire)+1), socketMessages(cut, wire, int(chunkSize)+1)
		if !slices.Equal(got, want) || fmt.Sprint(cut.Err()) != fmt.Sprint(whole.Err()) || !bytes.Equal(cut.Unfinished(), whole.Unfinished()) {
			t.Errorf("got %q, %v; want %q, %v", got, cut.Err(), want, whole.Err())
		}
	})
}
