package html

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/stats"
	"github.com/tokentape/tokentape/analyze/run"
)

func TestHistogramPercentilesAreWithinTwoPercent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{1, 2, 7, 5000} {
		var exact stats.Distribution
		var halves [2]histogram
		for i := range n {
			ms := math.Exp(4 + 2*random.NormFloat64())
			exact.Add(ms)
			halves[i%2].add(ms)
		}
		halves[0].merge(&halves[1])
		for _, percent := range []float64{50, 99} {
			if got, want := *halves[0].percentile(percent), exact.Percentiles(percent)[0]; math.Abs(got/want-1) > 0.02 {
				t.Errorf("p%v of %d is %v, want %v", percent, n, got, want)
			}
		}
	}
}

func TestTimelineOfASteadyLoadIsFlatInAnyOrder(t *testing.T) {
	// Ten requests a second, of two seconds and 50 tokens each.
	var line timeline
	for _, i := range rand.New(rand.NewPCG(3, 4)).Perm(6000) {
		line.add(&analyze.Request{Result: analyze.OK, StartUnixNS: new(int64(i) * 1e8), TTFT: new(100.0), E2E: new(2000.0), OutputTokens: new(int64(50))})
	}
	data := line.data()
	if data.StartUnixMS != 0 || data.Duration != 601_900 || data.Steps[0].From != 0 || data.Steps[len(data.Steps)-1].To != data.Duration {
		t.Errorf("the timeline runs from %v for %v ms", data.StartUnixMS, data.Duration)
	}
	for _, s := range data.Steps[1 : len(data.Steps)-1] {
		got := []float64{s.OK, *s.Tokens, s.Concurrency, *s.TTFT[0]}
		if diff := cmp.Diff([]float64{10, 500, 20, 100}, got, cmpopts.EquateApprox(0.02, 0)); diff != "" {
			t.Fatalf("at %v ms: %s", s.From, diff)
		}
	}
}

func TestListingKeepsToItsBudgetAndKeepsTheRareFault(t *testing.T) {
	var list listing
	long := &trace{Kinds: strings.Repeat("3", 5000)}
	for i := range 20_000 {
		r := &analyze.Request{Exchange: fmt.Sprint(i), Index: i, Result: analyze.OK, E2E: new(float64(i))}
		if i == 12_345 {
			r.Findings = []string{"stall"}
		}
		if claims := claimsOf(r); list.wants(claims) {
			list.add(&entry{claims: claims, row: rowOf(r, false, run.Suggester{}), trace: long})
		}
	}
	const budget = 200_000
	data, err := list.data(budget)
	encoded, _ := json.Marshal(data)
	if err != nil || len(encoded) > budget || len(encoded) < budget*2/3 {
		t.Fatalf("%d bytes for a budget of %d: %v", len(encoded), budget, err)
	}
	for _, id := range []string{`"id":"12345"`, `"id":"19999"`} {
		if !slices.ContainsFunc(data.Requests, func(r *listedRequest) bool { return strings.Contains(string(r.Row), id) && r.Trace != nil }) {
			t.Errorf("no trace of %s", id)
		}
	}
}

func TestThinningKeepsBytesAndSilences(t *testing.T) {
	var marks []mark
	var at time.Duration
	for i := range 10_000 {
		at += time.Millisecond
		if i == 5003 {
			at += time.Second
		}
		marks = append(marks, mark{at, 7, answer})
	}
	thin := thinned(marks)
	var bytes int
	var longest time.Duration
	for i, m := range thin {
		bytes, longest = bytes+m.bytes, max(longest, m.at-thin[max(i-1, 0)].at)
	}
	if len(thin) > maxMarks || bytes != 70_000 || longest != time.Second+time.Millisecond {
		t.Errorf("%d marks of %d bytes, whose longest gap is %v", len(thin), bytes, longest)
	}
}
