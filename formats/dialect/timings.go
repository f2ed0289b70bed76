package dialect

import (
	"math"

	"github.com/tokentape/tokentape/formats/jsonview"
)

// Timings are what a server says of its own speed, in milliseconds, tokens and
// tokens per second. What it does not say is nil.
type Timings struct {
	// Source is whose figures they are.
	Source string

	Queue, Load, Prefill, Decode, Total *float64
	// TTFT and TPOT are as the server states them, by its own definitions.
	TTFT, TPOT *float64

	// PrefillTokens were evaluated, and CachedTokens were not.
	PrefillTokens, CachedTokens *float64
	DecodeTokens                *float64
	// DecodeSteps is how many intervals Decode spans, where that is known: one
	// less than DecodeTokens if the first token counts as prefill.
	DecodeSteps *float64

	PrefillRate, DecodeRate, PrefillPerToken *float64
	DraftTokens, DraftAccepted               *float64
	GrammarInit, GrammarPerToken             *float64

	// SumsChoices means that the times are added up over the choices.
	SumsChoices bool
}

const llamacppSource = "llama.cpp"

// CountOneChoice reports whether the figures are of one choice, and their token counts can stand in for usage.
func (t *Timings) CountOneChoice() bool { return t.Source == llamacppSource }

// Multipliers to milliseconds.
const (
	seconds     = 1e3
	nanoseconds = 1e-6
)

// figure returns a number times scale, or nil if it is absent, negative or not finite.
func figure(v value, scale float64) *float64 {
	if n, ok := v.Float(); ok && n >= 0 && !math.IsInf(n*scale, 0) {
		return new(n * scale)
	}
	return nil
}

// tokenFigure returns a count of tokens, or nil if it is absent or cannot be believed.
func tokenFigure(v value) *float64 {
	if tokens := figure(v, 1); tokens != nil && *tokens <= MaxTokenCount {
		return tokens
	}
	return nil
}

func either(a, b *float64) *float64 {
	if a != nil {
		return a
	}
	return b
}

func lessOne(tokens *float64) *float64 {
	if tokens == nil {
		return nil
	}
	return new(max(*tokens-1, 0))
}

func (out *facts) timings(t *Timings) { out.add(Fact{Kind: ServerTimings, Timings: t}) }

// llamacppTimings reads the block that llama.cpp and ds4 send. Pass only a final
// one: those on earlier events can be left over from the slot's last request.
func (out *facts) llamacppTimings(block value) {
	if !block.Has("predicted_n") && !block.Has("prompt_n") {
		return
	}
	get := func(key string) *float64 { return figure(block.Get(key), 1) }
	count := func(key string) *float64 { return tokenFigure(block.Get(key)) }
	out.timings(&Timings{
		Source: llamacppSource, Prefill: get("prompt_ms"), Decode: get("predicted_ms"), TPOT: get("predicted_per_token_ms"),
		PrefillTokens: count("prompt_n"), CachedTokens: count("cache_n"),
		DecodeTokens: count("predicted_n"), DecodeSteps: lessOne(count("predicted_n")),
		PrefillRate: get("prompt_per_second"), DecodeRate: get("predicted_per_second"), PrefillPerToken: get("prompt_per_token_ms"),
		DraftTokens: count("draft_n"), DraftAccepted: count("draft_n_accepted"),
	})
}

// openaiTimings reads the additions that servers make to the OpenAI format.
func (out *facts) openaiTimings(event, usage value, isFinal bool) {
	if isFinal {
		out.llamacppTimings(event.Get("timings"))
	}
	if block := event.Get("time_info"); block.Has("completion_time") {
		out.timings(phaseTimings("cerebras", block, usage))
	} else if usage.Has("completion_time") {
		out.timings(phaseTimings("groq", usage, usage))
	}
	if extra := usage.Get("extra"); extra.Has("decode_tokens_per_s") {
		out.timings(webLLMTimings(extra, usage, event.Get("choices").Len() > 1))
	}
	if metrics := event.Get("metrics"); metrics.Has("time_to_first_token_ms") {
		tokens := tokenFigure(usage.Get("completion_tokens"))
		out.timings(&Timings{
			Source: "vllm", Queue: figure(metrics.Get("queue_time_ms"), 1),
			// Measured from scheduling, so it is the prefill.
			Prefill: figure(metrics.Get("time_to_first_token_ms"), 1), TTFT: figure(metrics.Get("time_to_first_token_ms"), 1),
			Decode: figure(metrics.Get("generation_time_ms"), 1), TPOT: figure(metrics.Get("mean_itl_ms"), 1),
			DecodeTokens: tokens, DecodeSteps: lessOne(tokens),
		})
	}
}

func phaseTimings(source string, block, usage value) *Timings {
	return &Timings{
		Source: source, Queue: figure(block.Get("queue_time"), seconds), Prefill: figure(block.Get("prompt_time"), seconds),
		Decode: figure(block.Get("completion_time"), seconds), Total: figure(block.Get("total_time"), seconds),
		DecodeTokens: tokenFigure(usage.Get("completion_tokens")),
	}
}

// webLLMTimings reads usage.extra. WebLLM's completion_tokens counts decode
// steps, and its older versions give nothing but the two rates.
func webLLMTimings(extra, usage value, severalChoices bool) *Timings {
	steps := tokenFigure(usage.Get("completion_tokens"))
	prompt := tokenFigure(usage.Get("prompt_tokens"))
	t := &Timings{
		Source: "webllm", SumsChoices: severalChoices, Total: figure(extra.Get("e2e_latency_s"), seconds),
		TPOT:          figure(extra.Get("time_per_output_token_s"), seconds),
		PrefillTokens: prompt, DecodeTokens: steps, DecodeSteps: steps,
		PrefillRate: figure(extra.Get("prefill_tokens_per_s"), 1), DecodeRate: figure(extra.Get("decode_tokens_per_s"), 1),
		GrammarInit:     either(figure(extra.Get("grammar_init_s"), seconds), figure(extra.Get("grammar_init_ms"), 1)),
		GrammarPerToken: either(figure(extra.Get("grammar_per_token_s"), seconds), figure(extra.Get("grammar_per_token_ms"), 1)),
	}
	firstToken := figure(extra.Get("time_to_first_token_s"), seconds)
	t.Prefill = either(firstToken, timeAt(prompt, t.PrefillRate))
	t.Decode = timeAt(steps, t.DecodeRate)
	if !severalChoices {
		t.TTFT = firstToken
	}
	return t
}

// timeAt returns the milliseconds that the tokens take at a rate.
func timeAt(tokens, perSecond *float64) *float64 {
	if tokens == nil || perSecond == nil {
		return nil
	}
	if ms := *tokens / *perSecond * seconds; !math.IsNaN(ms) && !math.IsInf(ms, 0) {
		return &ms
	}
	return nil
}

// tensorRTTimings reads TensorRT-LLM's four instants. They are subtracted as
// integers, being too large for a float to hold exactly.
func tensorRTTimings(instant func(name string) (int64, bool)) *Timings {
	between := func(from, to string) *float64 {
		start, _ := instant(from)
		end, _ := instant(to)
		if start <= 0 || end < start {
			return nil
		}
		return new(float64(end-start) * nanoseconds)
	}
	const (
		arrival   = "arrival_time_ns"
		scheduled = "first_scheduled_time_ns"
		first     = "first_token_time_ns"
		last      = "last_token_time_ns"
	)
	if _, ok := instant(arrival); !ok {
		return nil
	}
	return &Timings{
		Source: "tensorrt-llm", Queue: between(arrival, scheduled), Prefill: between(scheduled, first),
		Decode: between(first, last), Total: between(arrival, last), TTFT: between(arrival, first),
	}
}

// only returns the element of a one-element array, or else the value itself.
func only(v value) value {
	if is(v, jsonview.Array) && v.Len() == 1 {
		return v.First()
	}
	return v
}
