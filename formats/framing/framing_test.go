package framing

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/tokentape/tokentape/formats/tape"
)

// describe splits a body that arrives size bytes at a time.
func describe(kind Kind, body []byte, size int) (events []string) {
	var s Splitter
	s.Reset(kind)
	drain := func() {
		for e := s.Next(); e != nil; e = s.Next() {
			var text strings.Builder
			text.WriteString(string(e.Data))
			for _, mark := range []struct {
				on   bool
				text string
			}{
				{e.Name != nil, " name=" + string(e.Name)}, {e.ID != nil, " id=" + string(e.ID)}, {e.Comment, " comment"},
				{e.Exception, " exception"}, {e.Compressed, " compressed"}, {e.Unfinished, " unfinished"}, {e.Defect != "", " defect"},
			} {
				if mark.on {
					text.WriteString(mark.text)
				}
			}
			events = append(events, text.String())
		}
	}
	for chunk := range slices.Chunk(body, size) {
		lent := bytes.Clone(chunk)
		s.Write(lent)
		drain()
		clear(lent)
	}
	s.Close()
	drain()
	return events
}

func frame(messageType, name, payload string) string {
	var headers []byte
	for _, h := range [][2]string{{":message-type", messageType}, {":event-type", name}} {
		headers = append(append(append(headers, byte(len(h[0]))), h[0]...), 7, 0, byte(len(h[1])))
		headers = append(headers, h[1]...)
	}
	f := binary.BigEndian.AppendUint32(nil, uint32(16+len(headers)+len(payload)))
	f = binary.BigEndian.AppendUint32(f, uint32(len(headers)))
	f = append(append(binary.BigEndian.AppendUint32(f, crc32.ChecksumIEEE(f)), headers...), payload...)
	return string(binary.BigEndian.AppendUint32(f, crc32.ChecksumIEEE(f)))
}

var bodies = []struct {
	body string
	want []string
}{
	{"data: a\n\ndata:b\r\n\r\ndata:  c\r\r", []string{"a", "b", " c"}},
	{"\ufeff: hi\nevent: e\nid: 7\nretry: 1\n:x\ndata: a\ndata\ndata: b\n\n", []string{"hi comment", "a\n\nb name=e id=7"}},
	{"event: only\n\n\n\ndata: \u2028\n\ndata: cu", []string{"\u2028", "cu unfinished"}},
	{"error: {}\n\n[DONE]\n\n{\n \"error\": 1\n}\n", []string{"{} name=error", "[DONE] defect", "{\n \"error\": 1\n} defect"}},
	{`{"a":"}\""}` + "\n" + `{"b":{}}` + "\x00{}", []string{`{"a":"}\""}`, `{"b":{}}`, "{}"}},
	{"{\"a\":\"cut\n{\"b\":1\n{}\noops\n{\"c\"", []string{`{"a":"cut`, `{"b":1`, "{}", "oops", `{"c" unfinished`}},
	{"\n[{\n\"a\": [\n{}]\n}\r\n,{}]", []string{"{\n\"a\": [\n{}]\n}", "{}"}},
	{"[{},", []string{"{}", " unfinished"}},
	{"\x00\x00\x00\x00\x02hi\x01\x00\x00\x00\x00\x00\x00\x00\x00\x09cut", []string{"hi", " compressed", "\x00\x00\x00\x00\x09cut unfinished"}},
	{frame("event", "chunk", "{}") + "junk" + frame("exception", "throttled", "no"), []string{"{} name=chunk", "junk defect", "no name=throttled exception"}},
}

func TestEventsAtEveryChunkSize(t *testing.T) {
	for _, c := range bodies {
		for size := 1; size <= len(c.body); size++ {
			if got := describe(Undecided, []byte(c.body), size); !slices.Equal(got, c.want) {
				t.Fatalf("%q in chunks of %d:\n got %q\nwant %q", c.body, size, got, c.want)
			}
		}
	}
}

func fuzzFraming(f *testing.F, kind Kind) {
	for _, c := range bodies {
		f.Add([]byte(c.body), uint8(2))
	}
	f.Fuzz(func(t *testing.T, body []byte, size uint8) {
		whole, cut := describe(kind, body, len(body)+1), describe(kind, body, int(size)+1)
		if !slices.Equal(whole, cut) {
			t.Errorf("whole %q\n  cut %q", whole, cut)
		}
	})
}

func FuzzUndecided(f *testing.F)   { fuzzFraming(f, Undecided) }
func FuzzSSE(f *testing.F)         { fuzzFraming(f, SSE) }
func FuzzJSON(f *testing.F)        { fuzzFraming(f, JSON) }
func FuzzJSONArray(f *testing.F)   { fuzzFraming(f, JSONArray) }
func FuzzGRPC(f *testing.F)        { fuzzFraming(f, GRPC) }
func FuzzEventStream(f *testing.F) { fuzzFraming(f, EventStream) }

func TestOversizedMessageIsRefusedAtItsPrefix(t *testing.T) {
	var s Splitter
	s.Reset(GRPC)
	s.Write([]byte{0, 0xff, 0xff, 0xff, 0xff})
	if s.Next() != nil || s.Err() == nil {
		t.Errorf("Err() = %v", s.Err())
	}
}

type compressor interface {
	io.WriteCloser
	Flush() error
}

func TestAnEventTakesTheTimeOfTheCompressedChunkThatCompletedIt(t *testing.T) {
	for name, open := range map[string]func(io.Writer) compressor{
		"gzip":        func(w io.Writer) compressor { return gzip.NewWriter(w) },
		"deflate":     func(w io.Writer) compressor { return zlib.NewWriter(w) },
		"deflate raw": func(w io.Writer) compressor { c, _ := flate.NewWriter(w, 5); return c },
		"br":          func(w io.Writer) compressor { return brotli.NewWriter(w) },
		"zstd":        func(w io.Writer) compressor { c, _ := zstd.NewWriter(w); return c },
	} {
		var wire bytes.Buffer
		var chunks []tape.Chunk
		var want []string
		w := open(&wire)
		for i := range 20 {
			event := fmt.Sprintf("data: %d %s\n\n", i, strings.Repeat("光", i*i*40))
			_, _ = io.WriteString(w, event)
			_ = w.Flush()
			chunks, want = append(chunks, tape.Chunk{Data: bytes.Clone(wire.Next(wire.Len()))}), append(want, event)
		}
		_ = w.Close()
		header := strings.Fields(name)[0]
		if _, err := Decompress(header, chunks); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%s without its end: %v", name, err)
		}
		got, err := Decompress(header, append(chunks, tape.Chunk{Data: wire.Bytes()}))
		if err != nil {
			t.Fatal(name, err)
		}
		for i := range want {
			if string(got[i].Data) != want[i] {
				t.Fatalf("%s: chunk %d has %d bytes, want %d", name, i, len(got[i].Data), len(want[i]))
			}
		}
	}
}

func TestBytesOutrankTheEncodingHeader(t *testing.T) {
	for _, header := range []string{"gzip", "br", "deflate", "zstd"} {
		got, err := Decompress(header, []tape.Chunk{{Data: []byte("data: {}\n\n")}})
		if err != nil || string(got[0].Data) != "data: {}\n\n" {
			t.Errorf("%s: %q, %v", header, got[0].Data, err)
		}
	}
}
