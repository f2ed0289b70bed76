package analyze

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
)

// A fixtureCase is a line of an expected.jsonl. Must and May are model-labelled.
type fixtureCase struct {
	File         string
	Index        int
	Dialect      string
	Text         *string
	FinishReason *string `json:"finish_reason"`
	InputTokens  *int64  `json:"input_tokens"`
	OutputTokens *int64  `json:"output_tokens"`
	Tensors      any
	Row, Summary map[string]any
	Must, May    []string
	// Real means that warnings are not judged.
	Real bool
}

// holds reports whether got has all of want, to the precision of a float32.
func holds(want, got any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, ok := got.(map[string]any)
		for key, member := range want {
			ok = ok && holds(member, object[key])
		}
		return ok
	case []any:
		list, _ := got.([]any)
		return slices.EqualFunc(want, list, holds)
	case float64:
		n, ok := got.(float64)
		return ok && math.Abs(n-want) <= 1e-6*max(1, math.Abs(want))
	default:
		return want == got
	}
}

func requireHolds(t *testing.T, name string, want, got any) {
	t.Helper()
	var plainWant, plainGot any
	if json.Unmarshal([]byte(asJSON(t, want)), &plainWant) != nil || json.Unmarshal([]byte(asJSON(t, got)), &plainGot) != nil || !holds(plainWant, plainGot) {
		t.Errorf("%s:\nwant %s\n got %s", name, asJSON(t, want), asJSON(t, got))
	}
}

func TestFixturesGiveTheirExpectedValues(t *testing.T) {
	exchanges := fixtureExchanges(t)
	for _, folder := range []string{"servers", "faults", "metrics"} {
		expected, err := os.ReadFile("../testdata/" + folder + "/expected.jsonl")
		if err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(expected) {
			var c fixtureCase
			if err := json.Unmarshal(line, &c); err != nil {
				t.Fatal(err)
			}
			if c.Summary == nil {
				name := fmt.Sprint(c.File, "#", c.Index)
				c.judge(t, name, analyse(t, exchanges[name]))
				continue
			}
			var summarizer Summarizer
			for name, x := range exchanges {
				if strings.HasPrefix(name, c.File+"#") {
					summarizer.Add(new(analyse(t, x)))
				}
			}
			requireHolds(t, c.File, c.Summary, summarizer.Summary())
		}
	}
}

func (c fixtureCase) judge(t *testing.T, name string, r Request) {
	want := map[string]any{"dialect": c.Dialect}
	if c.Text != nil {
		want["text"] = c.Text
	}
	if c.Tensors != nil {
		want["tensors"] = c.Tensors
	}
	if c.Real {
		want["finish_reason"] = c.FinishReason
		want["reported"] = map[string]*int64{"input_tokens": c.InputTokens, "output_tokens": c.OutputTokens}
	}
	requireHolds(t, name, want, r)
	if c.Row != nil {
		requireHolds(t, name, c.Row, r)
	}
	for _, check := range Checks() {
		found, must := slices.Contains(r.Findings, check.ID), slices.Contains(c.Must, check.ID)
		judged := c.Must != nil && (check.Level == "error" || check.Level == "warning" && !c.Real)
		if must && !found || judged && found && !must && !slices.Contains(c.May, check.ID) {
			t.Errorf("%s: %s found = %v", name, check.ID, found)
		}
	}
}
