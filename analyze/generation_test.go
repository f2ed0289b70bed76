package analyze_test

import (
	"bytes"
	"testing"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/tape"
)

func TestACloneOutlivesItsExchangeAndItsAnalyzer(t *testing.T) {
	analyzer, _ := analyze.New(analyze.Options{})
	exchange := cumulativeReply()
	want := bytes.Clone(exchange.Body())
	clone := analyzer.Generations(exchange)[0].Clone()

	for _, chunk := range exchange.Chunks {
		clear(chunk.Data)
	}
	analyzer.Generations(&tape.Exchange{})

	var got []byte
	for _, event := range clone.Events() {
		got = append(got, event.Data...)
	}
	if !bytes.Equal(got, want) {
		t.Errorf("the events are %q, want %q", got, want)
	}
}
