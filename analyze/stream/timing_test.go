package stream_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/tape"
)

func TestPaceCountsAnEventOnceHoweverManyOutputsItHas(t *testing.T) {
	x := chatStream("", chatDelta(`{"reasoning":"a"}`), chatDelta(`{"reasoning":"b","content":"c"}`), chatDelta(`{"content":"d"}`))
	for i := range x.Chunks {
		x.Chunks[i].Offset = tape.At(time.Duration(10+i*i) * time.Millisecond)
	}
	s := read(x)
	want := stream.Pace{First: 10 * time.Millisecond, Last: 14 * time.Millisecond, Spans: 4 * time.Millisecond, Choices: 1, Events: 3}
	gaps := []float64{99}
	if got := s.Pace(true, &gaps); got != want || !slices.Equal(gaps, []float64{99, 1, 3}) {
		t.Errorf("with gaps: %+v and %v", got, gaps)
	}
	if got := s.Pace(true, nil); got != want {
		t.Errorf("without gaps: %+v", got)
	}
}
