package tally

import (
	"cmp"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/stats"
)

// Server is what servers said of their own speed, in the ok requests where they said anything.
type Server struct {
	// Sources counts those requests by the kind of server.
	Sources map[string]int64 `json:"sources"`

	Queue   analyze.Distribution `json:"queue_ms"`
	Load    analyze.Distribution `json:"load_ms"`
	Prefill analyze.Distribution `json:"prefill_ms"`
	Decode  analyze.Distribution `json:"decode_ms"`
	// Wait is the observed TTFT less Prefill.
	Wait analyze.Distribution `json:"wait_ms"`

	TTFT Claim `json:"ttft_ms"`
	TPOT Claim `json:"tpot_ms"`
	E2E  Claim `json:"e2e_ms"`

	// The rates are all tokens over all time, so that a short request cannot skew them.
	PrefillRate     *float64 `json:"prefill_tokens_per_s"`
	DecodeRate      *float64 `json:"decode_tokens_per_s"`
	DraftAcceptance *float64 `json:"draft_acceptance"`

	GrammarInit     analyze.Distribution `json:"grammar_init_ms"`
	GrammarPerToken analyze.Distribution `json:"grammar_per_token_ms"`
}

// A Claim is a metric by the server's clock, and by the tape's for the same requests.
type Claim struct {
	Claimed  analyze.Distribution `json:"claimed"`
	Observed analyze.Distribution `json:"observed"`
}

type claims struct {
	limit   int
	sources map[string]int64

	queue, load, prefill, decode, wait, grammarInit, grammarPerToken stats.Distribution
	ttft, tpot, e2e                                                  [2]stats.Distribution
	prefillRate, decodeRate, drafts                                  ratio
}

func (c *claims) add(r *analyze.Request) {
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
func decodeSteps(r *analyze.Request) *float64 {
	if steps := cmp.Or(r.Server.DecodeSteps, r.Server.DecodeTokens); steps != nil || r.OutputTokens == nil {
		return steps
	}
	return new(float64(*r.OutputTokens - 1)) // a server that counts nothing timed the first token to the last
}

func claimedE2E(s *analyze.ServerTimings) *float64 {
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
	if d.Limit = c.limit; ms != nil && max(*ms, -*ms) <= maxFigure {
		d.Add(*ms)
	}
}

func (c *claims) putClaim(pair *[2]stats.Distribution, claimed, observed *float64) {
	if claimed != nil {
		c.put(&pair[0], claimed)
		c.put(&pair[1], observed)
	}
}

func (c *claims) server(describe func(*stats.Distribution) analyze.Distribution) *Server {
	if c.sources == nil {
		return nil
	}
	claim := func(pair *[2]stats.Distribution) Claim { return Claim{describe(&pair[0]), describe(&pair[1])} }
	return &Server{
		Sources: c.sources, Queue: describe(&c.queue), Load: describe(&c.load), Prefill: describe(&c.prefill), Decode: describe(&c.decode),
		Wait: describe(&c.wait), TTFT: claim(&c.ttft), TPOT: claim(&c.tpot), E2E: claim(&c.e2e),
		PrefillRate: c.prefillRate.times(1000), DecodeRate: c.decodeRate.times(1000), DraftAcceptance: c.drafts.times(1),
		GrammarInit: describe(&c.grammarInit), GrammarPerToken: describe(&c.grammarPerToken),
	}
}
