package tape_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tokentape/tokentape/formats/tape"
)

var sameExchanges = cmpopts.IgnoreUnexported(tape.Exchange{})

type generator struct{ *rand.Rand }

func maybe[T any](g generator, v T) (orZero T) {
	if g.IntN(3) == 0 {
		return orZero
	}
	return v
}

func (g generator) text() string {
	words := []string{"", "a", "光", "😀", "\"", "\\", "\n", "\x00", "<b>", "\u2028", " the"}
	return words[g.IntN(len(words))] + words[g.IntN(len(words))]
}

func (g generator) data() []byte {
	data := append([]byte{}, g.text()...)
	for range g.IntN(2) * g.IntN(40) {
		data = append(data, byte(g.Uint32()))
	}
	return maybe(g, data)
}

func (g generator) offset() tape.Offset {
	return maybe(g, tape.At(maybe(g, time.Duration(g.Int64N(1e12)))))
}

func (g generator) headers() tape.Headers {
	headers := tape.Headers{}
	for range g.IntN(4) {
		headers = append(headers, tape.Header{Name: g.text(), Value: g.text()})
	}
	return maybe(g, headers)
}

func (g generator) chunks() (chunks []tape.Chunk) {
	for range g.IntN(6) {
		chunks = append(chunks, tape.Chunk{Offset: g.offset(), Data: g.data()})
	}
	return chunks
}

func (g generator) exchange(n int) *tape.Exchange {
	labels := map[string]string{}
	for range g.IntN(3) {
		labels[g.text()] = g.text()
	}
	count := func() *int64 { return maybe(g, new(g.Int64N(2))) }
	return &tape.Exchange{
		ID:    fmt.Sprint("e", n),
		Start: maybe(g, time.Unix(0, maybe(g, g.Int64()))),
		Request: maybe(g, tape.Request{
			Offset: g.offset(), Protocol: g.text(), Method: g.text(), Target: g.text(), URL: g.text(),
			Headers: g.headers(), Data: g.data(), Labels: maybe(g, labels), Source: g.text(), Host: g.text(),
			Recorder: g.text(), Fidelity: maybe(g, tape.Exact), Scrubbed: maybe(g, new(g.IntN(2) == 0)),
			SampleRate: maybe(g, new(maybe(g, g.Float64()))), Part: maybe(g, new(g.Int32N(2))),
		}),
		RequestChunks: g.chunks(),
		Response:      maybe(g, tape.Response{Offset: g.offset(), Status: maybe(g, 200), Headers: g.headers()}),
		Chunks:        append(g.chunks(), tape.Chunk{Data: []byte("x")}),
		End: maybe(g, tape.End{
			Offset: g.offset(), Outcome: maybe(g, tape.Complete), Error: g.text(), Trailers: g.headers(),
			Sent: g.offset(), Blocked: (*time.Duration)(count()),
		}),
		Losses:   maybe(g, []tape.Loss{{Offset: g.offset(), Exchanges: count(), Bytes: count(), Error: g.text()}}),
		Measured: maybe(g, []byte("{}")),
	}
}

func generate(seed uint64, n int) (exchanges []*tape.Exchange) {
	g := generator{rand.New(rand.NewPCG(seed, 0))}
	for i := range n {
		exchanges = append(exchanges, g.exchange(i))
	}
	return exchanges
}

func parquetWriter(w io.Writer) *tape.Writer { return tape.NewParquetWriter(w, "") }

func encode(t testing.TB, newWriter func(io.Writer) *tape.Writer, exchanges []*tape.Exchange) []byte {
	t.Helper()
	var file bytes.Buffer
	w := newWriter(&file)
	for _, x := range exchanges {
		if err := w.Write(x); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func openParquet(t testing.TB, data []byte) *tape.ParquetFile {
	t.Helper()
	file, err := tape.OpenParquet(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func drain(exchanges iter.Seq2[*tape.Exchange, error]) (all []*tape.Exchange, failure error) {
	for x, err := range exchanges {
		failure = errors.Join(failure, err)
		if err == nil {
			all = append(all, x.Clone())
		}
	}
	return all, failure
}

func collect(t testing.TB, exchanges iter.Seq2[*tape.Exchange, error]) []*tape.Exchange {
	t.Helper()
	all, err := drain(exchanges)
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestBothFormsRoundTrip(t *testing.T) {
	for seed, n := range []int{0, 1, 2, 7, 60, 300} {
		want := generate(uint64(seed), n)
		text := encode(t, tape.NewTextWriter, want)
		fromText := collect(t, tape.ReadText(bytes.NewReader(text)))
		if diff := cmp.Diff(want, fromText, sameExchanges); diff != "" {
			t.Fatalf("seed %d, text form:\n%s", seed, diff)
		}
		fromParquet := collect(t, openParquet(t, encode(t, parquetWriter, fromText)).Exchanges())
		if diff := cmp.Diff(want, fromParquet, sameExchanges); diff != "" {
			t.Fatalf("seed %d, Parquet:\n%s", seed, diff)
		}
		if again := encode(t, tape.NewTextWriter, fromParquet); !bytes.Equal(text, again) {
			t.Fatalf("seed %d: the text differs after a trip through Parquet", seed)
		}
	}
}

func TestExchangesSpanPagesAndFillSections(t *testing.T) {
	want := generate(1, 5000)
	for i := 0; i < len(want); i += 500 {
		want[i].Chunks[0].Data = bytes.Repeat([]byte{byte('a' + i/500)}, 700<<10)
	}
	file := openParquet(t, encode(t, parquetWriter, want))
	if !bytes.Equal(encode(t, tape.NewTextWriter, want), encode(t, tape.NewTextWriter, collect(t, file.Exchanges()))) {
		t.Error("the exchanges differ")
	}
	sections := file.Sections()
	if len(sections) != 2 {
		t.Fatalf("%d sections, want 2", len(sections))
	}
	id := want[sections[1].First].ID
	if got := collect(t, sections[1].Exchanges())[0].ID; got != id {
		t.Errorf("the second section starts with %s, want %s", got, id)
	}
	if sections[0].MayHold(id) || !sections[1].MayHold(id) {
		t.Errorf("the bloom filters do not place %s in the second section alone", id)
	}
}

func TestRowsKeepTheOrderTheyWereReadIn(t *testing.T) {
	const text = `{"exchange":"a","kind":"request","start_unix_ns":5,"offset_ns":0}
{"exchange":"a","kind":"response","offset_ns":9,"status":200}
{"exchange":"a","kind":"request_chunk","offset_ns":8,"data":"q"}
{"exchange":"a","kind":"chunk","offset_ns":9,"data_b64":"/w=="}
{"exchange":"a","kind":"end","offset_ns":9,"outcome":"complete","headers":[]}
`
	file := openParquet(t, encode(t, parquetWriter, collect(t, tape.ReadText(strings.NewReader(text)))))
	if got := encode(t, tape.NewTextWriter, collect(t, file.Exchanges())); string(got) != text {
		t.Errorf("got\n%s", got)
	}
}
