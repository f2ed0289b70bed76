package tape_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/tokentape/tokentape/formats/tape"
)

func TestBadLineCostsOnlyItself(t *testing.T) {
	got, err := drain(tape.ReadText(strings.NewReader(`{"exchange":"a","kind":"chunk","data":"1"}
{"exchange":"a","kind":"chu
{"exchange":"a","kind":"later-invention","extra":true}
{"exchange":"b","kind":"chunk","data":"2"}`)))
	if !errors.Is(err, tape.ErrDamaged) || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("error = %v", err)
	}
	if len(got) != 2 || len(got[0].Losses) != 1 || len(got[1].Losses) != 0 {
		t.Errorf("want two exchanges, the first with a loss; got %+v", got)
	}
}

func TestShuffledRowsAreRefused(t *testing.T) {
	type row struct {
		Exchange string `parquet:"exchange"`
		Seq      int32  `parquet:"seq"`
		Kind     string `parquet:"kind"`
		Data     string `parquet:"data"`
	}
	for name, rows := range map[string][]row{
		"interleaved": {{"a", 0, "chunk", "1"}, {"b", 0, "chunk", "2"}, {"a", 1, "chunk", "3"}},
		"reversed":    {{"a", 1, "chunk", "1"}, {"a", 0, "chunk", "2"}},
	} {
		var file bytes.Buffer
		if err := parquet.Write(&file, rows); err != nil {
			t.Fatal(err)
		}
		if _, err := drain(openParquet(t, file.Bytes()).Exchanges()); err == nil || !strings.Contains(err.Error(), "sort the rows") {
			t.Errorf("%s: error = %v", name, err)
		}
	}
}

func TestNewerVersionIsRefusedByName(t *testing.T) {
	var file bytes.Buffer
	if err := parquet.Write(&file, []struct{ A int }{{1}}, parquet.KeyValueMetadata("tokentape.version", "2")); err != nil {
		t.Fatal(err)
	}
	_, parquetErr := tape.OpenParquet(bytes.NewReader(file.Bytes()), int64(file.Len()))
	_, textErr := drain(tape.ReadText(strings.NewReader(`{"version":2,"exchange":"a","kind":"request"}`)))
	for _, err := range []error{parquetErr, textErr} {
		if err == nil || !strings.Contains(err.Error(), "version 2") {
			t.Errorf("error = %v", err)
		}
	}
}

func TestCorruptPagesAreReportedAndNeverMisread(t *testing.T) {
	want := generate(3, 20)
	sound, soundText := encode(t, parquetWriter, want), encode(t, tape.NewTextWriter, want)
	marker := bytes.Index(sound, []byte{0x28, 0xb5, 0x2f, 0xfd}) // the first zstd frame
	for at := marker; at < marker+12; at++ {
		corrupt := bytes.Clone(sound)
		corrupt[at] ^= 0x55
		got, err := drain(openParquet(t, corrupt).Exchanges())
		if !errors.Is(err, tape.ErrDamaged) || !bytes.HasPrefix(soundText, encode(t, tape.NewTextWriter, got)) {
			t.Errorf("byte %d: %d exchanges, error %v", at, len(got), err)
		}
	}
}

func TestPartsJoinInAnyOrder(t *testing.T) {
	part := func(n int32, outcome tape.Outcome) *tape.Exchange {
		return &tape.Exchange{
			ID: "a", Request: tape.Request{Part: &n}, End: tape.End{Outcome: outcome},
			Chunks: []tape.Chunk{{Data: []byte{'0' + byte(n)}}},
		}
	}
	var joiner tape.Joiner
	if joiner.Add(part(2, tape.Complete)) != nil || joiner.Add(part(0, tape.Continued)) != nil {
		t.Fatal("joined before the middle part came")
	}
	if whole := joiner.Add(part(1, tape.Continued)); string(whole.Body()) != "012" || whole.End.Outcome != tape.Complete || whole.InParts() {
		t.Errorf("joined = %+v", whole)
	}
	joiner.Add(part(1, tape.Continued))
	if rest := joiner.Rest(); len(rest) != 1 || rest[0].End.Outcome != tape.Interrupted || len(rest[0].Losses) != 1 {
		t.Errorf("a lone middle part = %+v", rest)
	}
}
