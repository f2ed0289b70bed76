package journal_test

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tokentape/tokentape/formats/journal"
)

// growing is a file of which only the start has been written.
type growing struct {
	whole []byte
	size  int
}

func (g *growing) ReadAt(p []byte, at int64) (int, error) {
	return bytes.NewReader(g.whole[:g.size]).ReadAt(p, at)
}

func line(records []journal.Record, err error) string {
	if err != nil {
		return err.Error()
	}
	return strings.Join(describe(records...), ", ")
}

// collect gives a line for each exchange and for each error.
func collect(exchanges iter.Seq2[[]journal.Record, error]) (lines []string) {
	for records, err := range exchanges {
		lines = append(lines, line(records, err))
	}
	return lines
}

func readWhole(file []byte) []string {
	return collect(journal.Exchanges(bytes.NewReader(file), int64(len(file))))
}

func TestFollowingAGrowingJournalGivesWhatReadingItWholeDoes(t *testing.T) {
	intact, _, ends := sample()
	files := [][]byte{intact, intact[:ends[7]+5], slices.Concat(intact[:ends[7]], []byte("not a record"))}
	for at := 0; at < len(intact); at += 7 {
		damaged := bytes.Clone(intact)
		damaged[at] ^= 0x40
		files = append(files, damaged)
	}
	for i, whole := range files {
		for _, step := range []int{1, 13, 100} {
			file := &growing{whole: whole}
			reader := journal.NewReader(file)
			var got []string
			for file.size < len(whole) {
				file.size = min(file.size+step, len(whole))
				got = append(got, collect(reader.Ended(int64(file.size)))...)
			}
			got = append(got, collect(reader.Rest())...)
			if diff := cmp.Diff(readWhole(whole), got); diff != "" {
				t.Fatalf("file %d, growing by %d bytes:\n%s", i, step, diff)
			}
		}
	}
}

func TestAReaderResumesAfterABreak(t *testing.T) {
	file, _, ends := sample()
	file[ends[3]+1] ^= 1
	want := readWhole(file)
	reader := journal.NewReader(bytes.NewReader(file))
	var got []string
	for range len(want) + 1 {
		for records, err := range reader.Ended(int64(len(file))) {
			got = append(got, line(records, err))
			break
		}
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) != 3 {
		t.Errorf("want the damage and two exchanges, once each: %q\n%s", got, diff)
	}
}

func TestOpenExchangesCanBeLookedAtAndStillEndWhole(t *testing.T) {
	file, records, ends := sample()
	reader := journal.NewReader(bytes.NewReader(file))
	if ended := collect(reader.Ended(int64(ends[2]))); ended != nil {
		t.Errorf("ended too soon: %q", ended)
	}
	if diff := cmp.Diff(describe(records[1:3]...), collect(reader.Open())); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(readWhole(file), collect(reader.Ended(int64(len(file))))); diff != "" {
		t.Error(diff)
	}
}

// A recorder takes back a write that failed halfway, and may then write other records in its place.
func TestAnUnfinishedRecordMayBeReplaced(t *testing.T) {
	whole, _, ends := sample()
	file := &growing{whole: slices.Concat(whole[:ends[2]], whole[ends[6]:ends[7]-1])}
	file.size = len(file.whole)
	reader := journal.NewReader(file)
	got := collect(reader.Ended(int64(file.size)))
	*file = growing{whole, len(whole)}
	got = append(got, collect(reader.Ended(int64(file.size)))...)
	if diff := cmp.Diff(readWhole(whole), got); diff != "" {
		t.Error(diff)
	}
}
