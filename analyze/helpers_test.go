package analyze

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/analyze/internal/streamtest"
	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/tape"
)

var (
	recorded   = streamtest.Recorded
	sse        = streamtest.SSE
	chatDelta  = streamtest.ChatDelta
	chatFinish = streamtest.ChatFinish
	chatPieces = streamtest.ChatPieces
	chatStream = streamtest.ChatStream
)

func newAnalyzer(t testing.TB, options Options) *Analyzer {
	t.Helper()
	a, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func analyse(t testing.TB, x *tape.Exchange) Request {
	t.Helper()
	return newAnalyzer(t, Options{Text: true, Evidence: true}).Requests(x)[0]
}

// faults returns the findings above the level of a note.
func faults(r Request) string {
	var ids []string
	for _, c := range Checks() {
		if c.Level != "note" && slices.Contains(r.Findings, c.ID) {
			ids = append(ids, c.ID)
		}
	}
	return strings.Join(ids, " ")
}

// fixtureExchanges returns every exchange in testdata.
func fixtureExchanges(t testing.TB) map[string]*tape.Exchange {
	t.Helper()
	paths := []string{"../testdata/servers", "../testdata/faults", "../testdata/metrics"}
	exchanges := map[string]*tape.Exchange{}
	for e, err := range input.Read(t.Context(), paths, input.Options{}) {
		if err != nil {
			t.Fatal(err)
		}
		exchanges[fmt.Sprint(filepath.Base(e.File), "#", e.Index)] = e.Exchange.Clone()
	}
	return exchanges
}

func asJSON(t testing.TB, value any) string {
	t.Helper()
	encoded, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}
