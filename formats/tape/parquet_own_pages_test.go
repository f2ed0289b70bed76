package tape_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"

	"github.com/tokentape/tokentape/formats/tape"
)

// longStream has so many chunks that every column needs several pages.
func longStream() *tape.Exchange {
	x := &tape.Exchange{ID: "long", Start: time.Unix(1, 0)}
	for i := range 300_000 {
		x.Chunks = append(x.Chunks, tape.Chunk{Offset: tape.At(time.Duration(i * i)), Data: fmt.Append(nil, "chunk ", i)})
	}
	return x
}

func TestOwnPagesAgreeWithParquetGo(t *testing.T) {
	for name, want := range map[string][]*tape.Exchange{
		"random":          generate(4, 300),
		"several pages":   slices.Concat(generate(5, 3), []*tape.Exchange{longStream()}, generate(6, 9)[3:]),
		"no data at all":  {{ID: "a", End: tape.End{Outcome: tape.Complete}}},
		"only empty data": {{ID: "a", Chunks: []tape.Chunk{{Data: []byte{}}, {Data: []byte{}}}}},
	} {
		section := openParquet(t, encode(t, parquetWriter, want)).Sections()[0]
		if left := section.ColumnsLeftToParquetGo(); left != nil {
			t.Errorf("%s: %v are read the slow way", name, left)
		}
		wantText := encode(t, tape.NewTextWriter, want)
		for reader, s := range map[string]tape.Section{"own": section, "parquet-go": section.ThroughParquetGo()} {
			if !bytes.Equal(encode(t, tape.NewTextWriter, collect(t, s.Exchanges())), wantText) {
				t.Errorf("%s: the %s reader gives other exchanges", name, reader)
			}
		}
	}
}

// endOfPages returns where the last column of a file with one row group ends.
func endOfPages(t *testing.T, data []byte) int {
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	columns := file.Metadata().RowGroups[0].Columns
	last := columns[len(columns)-1].MetaData
	return int(last.DataPageOffset + last.TotalCompressedSize)
}

// A page's header has no checksum, so this is what shows that each of its fields is checked or harmless.
func TestNoChangedByteOfAPageIsMisread(t *testing.T) {
	want := generate(3, 8)
	sound := encode(t, parquetWriter, want)
	masks := []byte{0x01, 0x02, 0x10, 0x55, 0x80}
	for at := len("PAR1"); at < endOfPages(t, sound); at++ {
		corrupt := bytes.Clone(sound)
		corrupt[at] ^= masks[at%len(masks)]
		got, err := drain(openParquet(t, corrupt).Exchanges())
		if len(got) < len(want) && !errors.Is(err, tape.ErrDamaged) {
			t.Errorf("byte %d: %d exchanges, and the error %v", at, len(got), err)
		}
		if len(got) > 0 && !cmp.Equal(want[:len(got)], got, sameExchanges) {
			t.Errorf("byte %d:\n%s", at, cmp.Diff(want[:len(got)], got, sameExchanges))
		}
	}
}
