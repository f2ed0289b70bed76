package query

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/tape"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func slowRequest() *analyze.Request {
	return &analyze.Request{
		Exchange: "e1", Result: analyze.OK, TTFT: new(5200.0), InputTokens: new(int64(900)), Streamed: true,
		Labels: map[string]string{"tenant": "acme", "rate": "16"}, Findings: []string{"stall", "split-event"},
		Content: &analyze.Content{Text: "order 4711"},
	}
}

func TestConditions(t *testing.T) {
	for text, want := range map[string]bool{
		"ttft_ms>5000": true, "ttft>5.3s": false, "ttft_ms<=5200": true, "input_tokens!=900": false,
		"labels.tenant=acme": true, "labels.tenant!~^ac": false, "labels.rate>=9": true, "streamed=true": true,
		"findings=stall": true, "findings!=stall": false, "findings=null": false,
		// An unknown value passes only != and =null.
		"tpot_ms<1": false, "tpot_ms>=1": false, "tpot_ms!=1": true, "server.queue_ms=null": true, "labels.absent=a": false,
		// And binds tighter than or.
		"result=ok or result=failed and ttft<1": true, "result=failed or result=ok and ttft<1": false,
	} {
		e, err := ParseExpression(text)
		if err != nil || e.holds(slowRequest()) != want {
			t.Errorf("%s: want %v; error: %v", text, want, err)
		}
	}
}

func TestMistakenConditionsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"ttft": "write FIELD", "speed>1": "no field", "result=okay": "never", "labels.tenant!=": "nothing",
		"labels.tenant!=a,b": "comma", "ttft>slow": "not a number", "streamed>0": "true or false",
	} {
		if _, err := ParseExpression(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", text, err, want)
		}
	}
}

func TestAFilterNeedsAllItsPartsAndInvertsAsAWhole(t *testing.T) {
	x := &tape.Exchange{ID: "e1", Start: noon, Request: tape.Request{Data: []byte(`{"prompt":"caf\u00e9"}`)}}
	slow, _ := ParseExpression("ttft>5s")
	for pattern, want := range map[string]bool{"café": true, `order \d+`: true, "tea": false} {
		grep, _ := ParsePattern(pattern)
		for _, invert := range []bool{false, true} {
			f := Filter{Since: noon, Grep: []Pattern{grep}, Where: []Expression{slow}, Invert: invert}
			r := slowRequest()
			if got := f.Chooses(r, f.MatchesExchange(NewCandidate(x), r)); got != (want != invert) {
				t.Errorf("--grep %s, inverted %v: chosen is %v", pattern, invert, got)
			}
		}
	}
	if f := (Filter{Until: noon}); !f.RulesOut(x) {
		t.Error("--until takes in its own instant")
	}
}

func TestTimes(t *testing.T) {
	for text, want := range map[string]time.Time{
		"2026-03-01 12:00": noon, "2026-03-01T13:00+01:00": noon, "1772366400": noon,
		"90m": noon.Add(-90 * time.Minute), "2d": noon.AddDate(0, 0, -2),
	} {
		if got, err := ParseTime(text, noon); err != nil || !got.Equal(want) {
			t.Errorf("%s: %v, %v", text, got, err)
		}
	}
	if _, err := ParseTime("2026", noon); err == nil {
		t.Error("a bare year passed for Unix seconds")
	}
}

func groupNames(t *testing.T, key string, requests ...*analyze.Request) (names []string) {
	t.Helper()
	var groups Groups[int]
	if err := groups.By.Add(key); err != nil {
		t.Fatal(err)
	}
	for _, r := range requests {
		if _, err := groups.Of(r, &RunOutline{Start: noon}); err != nil {
			t.Fatal(err)
		}
	}
	for _, g := range groups.Sorted() {
		names = append(names, g.Identity().Name)
	}
	return names
}

func TestGroupsSortUnknownThenNumbersThenWords(t *testing.T) {
	var requests []*analyze.Request
	for _, rate := range []string{"max", "16", "", "2", "16"} {
		requests = append(requests, &analyze.Request{Labels: map[string]string{"rate": rate}})
	}
	if got := groupNames(t, "labels.rate", requests...); !slices.Equal(got, []string{"(none)", "2", "16", "max"}) {
		t.Error(got)
	}
}

func TestGroupsByTime(t *testing.T) {
	after := func(d time.Duration) *analyze.Request {
		return &analyze.Request{StartUnixNS: new(noon.Add(d).UnixNano())}
	}
	for key, want := range map[string][]string{
		"elapsed:1m":    {"0s-1m", "1m-2m", "10m-11m"},
		"time:10m":      {"2026-03-01T12:00:00Z", "2026-03-01T12:10:00Z"},
		"stages:60s,5m": {"start to 60s", "60s to 5m", "5m to end"},
	} {
		if got := groupNames(t, key, after(10*time.Minute), after(0), after(time.Minute)); !slices.Equal(got, want) {
			t.Errorf("%s: %q", key, got)
		}
	}
}

func TestLimits(t *testing.T) {
	var limits Limits
	if err := limits.Add("ttft:200, e2el:3s tpot:0.5"); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(Limits{"ttft": 200, "e2e": 3000, "tpot": 0.5}, limits); diff != "" {
		t.Error(diff)
	}
	for _, list := range []string{"", "itl:5", "ttft:-1", "ttft:NaN", "ttft"} {
		if limits.Add(list) == nil {
			t.Errorf("%q was accepted", list)
		}
	}
}
