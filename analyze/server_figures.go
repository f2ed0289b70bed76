package analyze

import (
	"cmp"
	"maps"
	"math"

	"github.com/tokentape/tokentape/analyze/internal/stats"
)

// ServerFigures are what servers said of their own speed, in the OK requests where they said anything.
type ServerFigures struct {
	// Sources counts those requests by the kind of server.
	Sources map[string]int64 `json:"sources"`

	Queue   Distribution `json:"queue_ms"`
	Load    Distribution `json:"load_ms"`
	Prefill Distribution `json:"prefill_ms"`
	Decode  Distribution `json:"decode_ms"`
	// Wait is the observed TTFT less Prefill.
	Wait Distribution `json:"wait_ms"`

	TTFT Claim `json:"ttft_ms"`
	TPOT Claim `json:"tpot_ms"`
	E2E  Claim `json:"e2e_ms"`

	// The rates are all tokens over all time, so that a short request cannot skew them.
	PrefillRate     *float64 `json:"prefill_tokens_per_s"`
	DecodeRate      *float64 `json:"decode_tokens_per_s"`
	DraftAcceptance *float64 `json:"draft_acceptance"`

	GrammarInit     Distribution `json:"grammar_init_ms"`
	GrammarPerToken Distribution `json:"grammar_per_token_ms"`
}

// A Claim is a metric by the server's clock, and by the tape's for the same requests.
type Claim struct {
	Claimed  Distribution `json:"claimed"`
	Observed Distribution `json:"observed"`
}

// claims collects the samples of ServerFigures.
type claims struct {
	limit   int
	sources map[string]int64

	queue, load, prefill, decode, wait, grammarInit, grammarPerToken stats.Distribution
	ttft, tpot, e2e                                                  claimSamples
	prefillRate, decodeRate, drafts                                  ratio
}

type claimSamples struct{ claimed, observed stats.Distribution }

func (c *claims) add(r *Request) {
	if c.sources == nil {
		c.sources = map[string]int64{}
	}
	s := r.Server
	c.sources[s.Source]++
	steps := decodeSteps(r)
	addPositive(&c.prefillRate, s.PrefillTokens, s.Prefill)
	addPositive(&c.decodeRate, steps, s.Decode)
	if s.DraftAccepted != nil && s.DraftTokens != nil {
		c.drafts.add(*s.DraftAccepted, *s.DraftTokens)
	}
	c.put(&c.grammarPerToken, s.GrammarPerToken)
	if steps == nil || s.Decode == nil {
		c.putClaim(&c.tpot, s.TPOT, r.TPOT)
	} else {
		c.putClaim(&c.tpot, ratio{*s.Decode, *steps}.times(1), r.TPOT)
	}
	c.putClaim(&c.e2e, claimedE2E(s), r.E2E)
	if s.SumsChoices {
		return // a sum over choices is not a time that anyone waited
	}
	c.put(&c.queue, s.Queue)
	c.put(&c.load, s.Load)
	c.put(&c.prefill, s.Prefill)
	c.put(&c.decode, s.Decode)
	c.put(&c.wait, r.Wait)
	c.put(&c.grammarInit, s.GrammarInit)
	if s.Prefill == nil {
		c.putClaim(&c.ttft, s.TTFT, r.TTFT)
	} else {
		c.putClaim(&c.ttft, sumKnown(s.Queue, s.Load, s.Prefill), r.TTFT)
	}
}

// decodeSteps is what the server's decode time should be divided by.
func decodeSteps(r *Request) *float64 {
	steps := cmp.Or(r.Server.DecodeSteps, r.Server.DecodeTokens)
	if steps != nil || r.OutputTokens == nil {
		return steps
	}
	return new(float64(*r.OutputTokens - 1)) // a server that counts nothing timed the first token to the last
}

func claimedE2E(s *ServerTimings) *float64 {
	switch {
	case s.Total != nil && s.Source == "groq":
		return sumKnown(s.Queue, s.Total) // its total leaves the queue out
	case s.Total != nil || s.Prefill == nil || s.Decode == nil || s.SumsChoices:
		return s.Total
	default:
		return sumKnown(s.Queue, s.Load, s.Prefill, s.Decode)
	}
}

func sumKnown(parts ...*float64) *float64 {
	var sum float64
	for _, part := range parts {
		if part != nil {
			sum += *part
		}
	}
	return &sum
}

// addPositive leaves out a full cache and a reply of one token, which say nothing of a rate.
func addPositive(rate *ratio, tokens, ms *float64) {
	if tokens != nil && ms != nil && *tokens > 0 && *ms > 0 {
		rate.add(*tokens, *ms)
	}
}

func (c *claims) put(d *stats.Distribution, ms *float64) {
	d.Limit = c.limit
	if ms != nil && math.Abs(*ms) <= maxFigure {
		d.Add(*ms)
	}
}

func (c *claims) putClaim(samples *claimSamples, claimed, observed *float64) {
	if claimed != nil {
		c.put(&samples.claimed, claimed)
		c.put(&samples.observed, observed)
	}
}

func (c *claims) figures(percentiles []float64) *ServerFigures {
	if c.sources == nil {
		return nil
	}
	describe := func(d *stats.Distribution) Distribution { return distributionOf(d, percentiles...) }
	claim := func(s *claimSamples) Claim { return Claim{describe(&s.claimed), describe(&s.observed)} }
	return &ServerFigures{
		Sources:         maps.Clone(c.sources),
		Queue:           describe(&c.queue),
		Load:            describe(&c.load),
		Prefill:         describe(&c.prefill),
		Decode:          describe(&c.decode),
		Wait:            describe(&c.wait),
		TTFT:            claim(&c.ttft),
		TPOT:            claim(&c.tpot),
		E2E:             claim(&c.e2e),
		PrefillRate:     c.prefillRate.times(1000),
		DecodeRate:      c.decodeRate.times(1000),
		DraftAcceptance: c.drafts.times(1),
		GrammarInit:     describe(&c.grammarInit),
		GrammarPerToken: describe(&c.grammarPerToken),
	}
}
