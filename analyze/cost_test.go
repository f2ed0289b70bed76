package analyze

import (
	"math"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/analyze/internal/streamtest"
)

func TestCostGoesBySortOfTokenAndLengthOfPrompt(t *testing.T) {
	prices, err := ReadPrices(strings.NewReader(`{
		"big": {"input_cost_per_token": 2e-6, "output_cost_per_token": 10e-6, "cache_read_input_token_cost": 0.2e-6,
			"cache_creation_input_token_cost": 2.5e-6, "cache_creation_input_token_cost_above_1hr": 4e-6,
			"input_cost_per_token_above_200k_tokens": 4e-6, "output_cost_per_token_above_200k_tokens": 15e-6,
			"cache_creation_input_token_cost_above_200k_tokens": 5e-6},
		"maker/small": {"input_cost_per_token": 1e-6, "output_cost_per_token": 3e-6}}`))
	if err != nil {
		t.Fatal(err)
	}
	// The costs are in millionths of a dollar.
	const unknown = -1
	for name, c := range map[string]struct {
		served, asked                       string
		input, cached, written, long, reply int64
		want                                float64
	}{
		"plain":                       {"big", "big", 100, 0, 0, 0, 10, 300},
		"read and written":            {"big", "big", 100, 50, 30, 10, 10, 20*2 + 50*0.2 + 20*2.5 + 10*4 + 100},
		"at the threshold":            {"big", "big", 200_000, 0, 0, 0, 1, 400_010},
		"past the threshold":          {"big", "big", 200_001, 0, 0, 0, 1, 800_019},
		"no long price for an hour":   {"big", "big", 200_001, 0, 10, 10, 1, unknown},
		"a snapshot of the asked one": {"big-2026-01-31", "big", 1, 0, 0, 0, 1, 12},
		"without its provider":        {"small", "small", 1, 0, 0, 0, 1, 4},
		"another than was asked for":  {"tiny", "big", 1, 0, 0, 0, 1, unknown},
		"no price for reads":          {"small", "small", 100, 50, 0, 0, 1, unknown},
	} {
		r := &Request{Model: &c.served, RequestedModel: &c.asked, InputTokens: &c.input, CachedTokens: &c.cached, OutputTokens: &c.reply}
		r.Reported = Reported{CacheWriteTokens: &c.written, LongCacheWriteTokens: &c.long}
		prices.Apply(r)
		if (r.Cost == nil) != (c.want == unknown) || r.Cost != nil && math.Abs(*r.Cost*1e6-c.want) > 1e-6 {
			t.Errorf("%s: got %s, want %v", name, asJSON(t, r.Cost), c.want)
		}
	}
	if missing := prices.Missing(); len(missing) != 3 {
		t.Errorf("missing: %q", missing)
	}
}

func TestAPriceFileThatCannotBeUsedSaysWhy(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"m\": {,}}": "line 2", `[]`: "not an object", `{"m": {"mode": "chat"}}`: "no model has a price",
		`{"m": {"input_cost_per_token": -1, "output_cost_per_token": 1}}`: `"m"`,
	} {
		if _, err := ReadPrices(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestEachDialectsOwnCountsAreBilled(t *testing.T) {
	prices, err := ReadPrices(strings.NewReader(`{"m": {"input_cost_per_token": 10e-6, "output_cost_per_token": 0,
		"cache_read_input_token_cost": 1e-6, "cache_creation_input_token_cost": 12e-6, "cache_creation_input_token_cost_above_1hr": 20e-6}}`))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		path, reply string
		// want is in millionths of a dollar.
		want float64
	}{
		{"/api/chat", `{"model":"m","message":{"content":"a"},"done":true,"prompt_eval_count":100,"prompt_eval_cached_count":90,"eval_count":1}`, 10*10 + 90},
		{"/v1beta/models/m:generateContent", `{"modelVersion":"m","candidates":[{"content":{"parts":[{"text":"a"}]},"finishReason":"STOP"}],
			"usageMetadata":{"promptTokenCount":100,"toolUsePromptTokenCount":50,"candidatesTokenCount":1,"totalTokenCount":151}}`, 150 * 10},
		{"/model/m/converse", `{"output":{"message":{"content":[{"text":"a"}]}},"stopReason":"end_turn","usage":{"inputTokens":1,"outputTokens":1,
			"cacheWriteInputTokens":30,"cacheDetails":[{"ttl":"1h","inputTokens":20},{"ttl":"5m","inputTokens":10}]}}`, 10 + 20*20 + 10*12},
	} {
		r := new(Analyzer).Requests(streamtest.Recorded(c.path, `{"stream":false}`, c.reply))[0]
		prices.Apply(&r)
		if r.Cost == nil || math.Abs(*r.Cost*1e6-c.want) > 1e-6 {
			t.Errorf("%s: got %s, want %v", c.path, asJSON(t, r.Cost), c.want)
		}
	}
}
