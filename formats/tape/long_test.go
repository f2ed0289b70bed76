package tape_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/formats/tape"
)

func allocatedBy(work func()) int {
	// Collections and other cores would empty the pools at random.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

// longPart returns a part of exchange "a" that has 20 MB of one letter.
func longPart(part int32, outcome tape.Outcome) *tape.Exchange {
	x := &tape.Exchange{ID: "a", Request: tape.Request{Part: &part}, End: tape.End{Outcome: outcome}}
	data := bytes.Repeat([]byte{'a' + byte(part)}, 1000)
	for range 20_000 {
		x.Chunks = append(x.Chunks, tape.Chunk{Offset: tape.At(1), Data: data})
	}
	return x
}

func TestLongStreamIsWrittenAndReadInLittleMoreThanItsSize(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector empties pools at random")
	}
	const size = 60e6
	parts := []*tape.Exchange{longPart(0, tape.Continued), longPart(1, tape.Continued), longPart(2, tape.Complete)}
	var file []byte
	if allocated := allocatedBy(func() { file = encode(t, parquetWriter, parts) }); allocated > 1.5*size {
		t.Errorf("writing allocated %d bytes", allocated)
	}
	folder := folderOf(t, map[string][]byte{"a": file})
	chunks := 0
	allocated := allocatedBy(func() {
		for x, err := range tape.Read(folder) {
			if err != nil {
				t.Fatal(err)
			}
			for i, c := range x.Chunks {
				if !bytes.Equal(c.Data, parts[i/20_000].Chunks[0].Data) {
					t.Fatalf("chunk %d was overwritten by a later part", i)
				}
			}
			chunks += len(x.Chunks)
		}
	})
	if chunks != 60_000 || allocated > 2*size {
		t.Errorf("reading gave %d chunks and allocated %d bytes", chunks, allocated)
	}
}

func TestPartsMayBeKeptWithoutACopy(t *testing.T) {
	const text = `{"exchange":"a","kind":"request","part":0}
{"exchange":"a","kind":"chunk","data":"1"}
{"exchange":"a","kind":"end","outcome":"continued"}
{"exchange":"b","kind":"chunk","data":"x"}
{"exchange":"a","kind":"request","part":1}
{"exchange":"a","kind":"chunk","data":"2"}
{"exchange":"a","kind":"end","outcome":"complete"}
`
	sealed := encode(t, parquetWriter, collect(t, tape.ReadText(strings.NewReader(text))))
	for _, file := range [][]byte{[]byte(text), sealed} {
		got := collect(t, tape.Read(folderOf(t, map[string][]byte{"a": file})))
		if len(got) != 2 || string(got[0].Body()) != "x" || string(got[1].Body()) != "12" {
			t.Errorf("got %+v", got)
		}
	}
}

// repeating reads as its text, over and over.
type repeating []byte

func (r repeating) Read(p []byte) (int, error) { return copy(p, r), nil }

func TestHugeLineCostsOnlyItself(t *testing.T) {
	if testing.Short() {
		t.Skip("takes 256 MiB")
	}
	got, err := drain(tape.ReadText(io.MultiReader(
		strings.NewReader(`{"exchange":"a","kind":"request"}`+"\n"+`{"exchange":"a","kind":"chunk","data":"`),
		io.LimitReader(repeating(bytes.Repeat([]byte("a"), 1<<16)), 1<<30),
		strings.NewReader(`"}`+"\n"+`{"exchange":"b","kind":"chunk","data":"2"}`),
	)))
	if !errors.Is(err, tape.ErrDamaged) || !strings.Contains(err.Error(), "line 2: it is over the limit of 256 MiB") {
		t.Errorf("error = %v", err)
	}
	if len(got) != 2 || len(got[0].Losses) != 1 || string(got[1].Body()) != "2" {
		t.Errorf("got %+v", got)
	}
}

func TestSoundIsNotHeldCompressedAsWell(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector empties pools at random")
	}
	const size = 30e6
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	x := &tape.Exchange{ID: "a"}
	for data := range slices.Chunk(noise, 5000) {
		x.Chunks = append(x.Chunks, tape.Chunk{Offset: tape.At(1), Data: data})
	}
	file := openParquet(t, encode(t, parquetWriter, []*tape.Exchange{x}))
	allocated := allocatedBy(func() {
		for got, err := range file.Exchanges() {
			if err != nil || len(got.Chunks) != len(x.Chunks) {
				t.Fatalf("error = %v", err)
			}
		}
	})
	if allocated > 1.4*size {
		t.Errorf("reading allocated %d bytes", allocated)
	}
}
