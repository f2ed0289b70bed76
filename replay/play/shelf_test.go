package play

import (
	"errors"
	"iter"
	"slices"
	"testing"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

func sequence(err error, exchanges ...*tape.Exchange) iter.Seq2[*tape.Exchange, error] {
	return func(yield func(*tape.Exchange, error) bool) {
		for _, x := range exchanges {
			if !yield(x, nil) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

func exchange(id string, start int64, body string) *tape.Exchange {
	x := &tape.Exchange{ID: id, Chunks: []tape.Chunk{{Data: []byte(body)}}}
	if start > 0 {
		x.Start = time.Unix(start, 0)
	}
	return x
}

func noteID(x *tape.Exchange) (string, bool) { return x.ID, x.ID != "unwanted" }

func TestShelfHoldsWholeExchangesInOrder(t *testing.T) {
	head, tail := exchange("parts", 3, "he"), exchange("parts", 3, "ad")
	head.End.Outcome = tape.Continued
	tail.Request.Part = new(int32(1))
	for name, c := range map[string]struct {
		exchanges []*tape.Exchange
		want      []string
	}{
		"by start":   {[]*tape.Exchange{tail, exchange("b", 2, "y"), exchange("unwanted", 1, ""), head, exchange("a", 1, "x")}, []string{"a:x", "b:y", "parts:head"}},
		"by arrival": {[]*tape.Exchange{exchange("b", 2, "y"), exchange("a", 0, "x")}, []string{"b:y", "a:x"}},
	} {
		s, err := FillShelf(sequence(nil, c.exchanges...), noteID)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for i, item := range s.Items {
			x, err := s.Load(i)
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, item.Note+":"+string(x.Body()))
		}
		if err := s.Close(); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
		}
	}
}

func TestFillReturnsTheReadersError(t *testing.T) {
	damage := errors.New("damage")
	if _, err := FillShelf(sequence(damage, exchange("a", 1, "x")), noteID); !errors.Is(err, damage) {
		t.Errorf("got %v", err)
	}
}
