package journal_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tokentape/tokentape/formats/journal"
	"github.com/tokentape/tokentape/formats/tape"
)

// sample is two interleaved exchanges, one of which is sent a journal as its
// prompt. ends holds the size of the file after each record.
func sample() (file []byte, records []journal.Record, ends []int) {
	inner := journal.NewMarker()
	prompt := inner.Append(inner.Header("inner"), journal.Record{Kind: journal.Chunk, Exchange: []byte("a"), Seq: 2, Data: []byte("forged")})
	marker := journal.NewMarker()
	file = marker.Header("segment")
	records, ends = []journal.Record{{Kind: journal.Segment, Data: []byte("segment")}}, []int{len(file)}
	for seq, step := range []struct {
		kind journal.Kind
		data string
	}{
		{journal.Request, `{"method":"POST"}`}, {journal.RequestChunk, string(prompt)}, {journal.Response, `{"status":200}`},
		{journal.Chunk, "one"}, {journal.Chunk, "two"}, {journal.End, `{"outcome":"complete"}`},
	} {
		for _, id := range []string{"a", "b"} {
			record := journal.Record{Kind: step.kind, Exchange: []byte(id), Seq: int64(seq), Offset: time.Duration(seq), Data: []byte(step.data)}
			file = marker.Append(file, record)
			records, ends = append(records, record), append(ends, len(file))
		}
	}
	return file, records, ends
}

func describe(records ...journal.Record) (lines []string) {
	for _, r := range records {
		lines = append(lines, fmt.Sprintf("%d %s %d %d %q", r.Kind, r.Exchange, r.Seq, r.Offset, r.Data))
	}
	return lines
}

func scan(file []byte) (lines []string, errs []error) {
	for frame, err := range journal.Scan(bytes.NewReader(file), int64(len(file))) {
		if err != nil {
			errs = append(errs, err)
		} else {
			lines = append(lines, describe(frame.Record)...)
		}
	}
	return lines, errs
}

func TestJournalCutAtAnyByteGivesEveryWholeRecord(t *testing.T) {
	file, records, ends := sample()
	for size := range len(file) + 1 {
		whole, _ := slices.BinarySearch(ends, size+1)
		if got, errs := scan(file[:size]); !slices.Equal(got, describe(records[:whole]...)) || errs != nil {
			t.Fatalf("cut at %d: %q, %v", size, got, errs)
		}
		for x, err := range tape.ReadJournal(bytes.NewReader(file), int64(size), false) {
			possible := []string{"complete onetwo", "interrupted onetwo", "interrupted one", "interrupted "}
			if err != nil || !slices.Contains(possible, fmt.Sprintf("%s %s", x.End.Outcome, x.Body())) {
				t.Fatalf("cut at %d: %+v, %v", size, x, err)
			}
		}
	}
}

func TestDamageToAnyByteCostsOnlyItsRecordAndShows(t *testing.T) {
	file, records, ends := sample()
	firstLine := bytes.IndexByte(file, '\n')
	for at := range ends[len(ends)-2] { // a last record that grows looks merely unfinished
		damaged := bytes.Clone(file)
		damaged[at] ^= 0x40
		want := describe(records...)
		hit, _ := slices.BinarySearch(ends, at+1)
		if at > firstLine {
			want = slices.Delete(want, hit, hit+1)
		}
		if got, errs := scan(damaged); !slices.Equal(got, want) || len(errs) != 1 {
			t.Fatalf("byte %d: %q, %v", at, got, errs)
		}
		for x, err := range tape.ReadJournal(bytes.NewReader(damaged), int64(len(damaged)), false) {
			if err != nil && !errors.Is(err, tape.ErrDamaged) {
				t.Fatalf("byte %d: %v", at, err)
			}
			if err == nil && x.End.Outcome == tape.Complete && len(x.Losses) == 0 &&
				(x.Request.Method == "" || len(x.RequestChunks) == 0 || x.Response.Status == 0 || len(x.Chunks) != 2) {
				t.Fatalf("byte %d: a gap does not show in %+v", at, x)
			}
		}
	}
}

func TestNewerVersionIsRefusedByName(t *testing.T) {
	file, _, _ := sample()
	got, errs := scan(bytes.Replace(file, []byte("journal 1"), []byte("journal 12"), 1))
	if len(got) > 0 || len(errs) != 1 || !strings.Contains(errs[0].Error(), "version 12") {
		t.Errorf("%q, %v", got, errs)
	}
}

func TestExchangesTooLargeToHoldAreReadBackFromTheFile(t *testing.T) {
	const chunks, size = 40, 1 << 20
	marker := journal.NewMarker()
	file := slices.Grow(marker.Header("segment"), (2*chunks+1)*size)
	for seq := range chunks {
		for _, id := range []byte("ab") {
			file = marker.Append(file, journal.Record{Kind: journal.Chunk, Exchange: []byte{id}, Seq: int64(seq), Data: bytes.Repeat([]byte{id + byte(seq)}, size)})
		}
	}
	found := 0
	for records, err := range journal.Exchanges(bytes.NewReader(file), int64(len(file))) {
		for seq, r := range records {
			found++
			if bytes.Count(r.Data, []byte{r.Exchange[0] + byte(seq)}) != size {
				t.Fatalf("chunk %d of %s is wrong", seq, r.Exchange)
			}
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if found != 2*chunks {
		t.Errorf("%d records", found)
	}
}

func FuzzReadJournal(f *testing.F) {
	file, _, _ := sample()
	f.Add(file)
	f.Fuzz(func(t *testing.T, file []byte) {
		for x, err := range tape.ReadJournal(bytes.NewReader(file), int64(len(file)), false) {
			if err == nil && len(x.Body()) > len(file) {
				t.Errorf("%d bytes came out of %d", len(x.Body()), len(file))
			}
		}
	})
}
