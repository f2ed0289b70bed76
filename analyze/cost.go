package analyze

import (
	"cmp"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/printable"
)

// The sorts of token that have prices of their own.
const (
	plainInput = iota
	cacheReads
	cacheWrites
	longCacheWrites
	plainOutput
	reasoningOutput
	tokenSorts
)

var priceKeys = [tokenSorts]string{inputPrice, readPrice, writePrice, longWritePrice, outputPrice, reasoningPrice}

// A bill is a request's tokens by sort.
type bill [tokenSorts]int64

// billOf takes tokens that the server does not say were cached for plain input, as its owner's invoice would.
func billOf(r *Request) (b bill) {
	b[cacheReads] = orZero(r.CachedTokens)
	b[longCacheWrites] = orZero(r.Reported.LongCacheWriteTokens)
	b[cacheWrites] = max(orZero(r.Reported.CacheWriteTokens)-b[longCacheWrites], 0)
	b[plainInput] = max(*r.InputTokens-b[cacheReads]-b[cacheWrites]-b[longCacheWrites], 0)
	b[plainInput] += orZero(r.Reported.ToolInputTokens)
	b[reasoningOutput] = min(orZero(r.ReasoningTokens), *r.OutputTokens)
	b[plainOutput] = *r.OutputTokens - b[reasoningOutput]
	return b
}

func orZero(n *int64) int64 {
	if n == nil {
		return 0
	}
	return *n
}

// rates are the prices that hold for one request, each nil if the file has none.
type rates [tokenSorts]*float64

// ratesFor returns nil if the request's counts or its model's prices are unknown.
func (p *Prices) ratesFor(r *Request) *rates {
	isEstimate := r.TokenSource != nil && *r.TokenSource == fromEvents
	if r.Model == nil || r.InputTokens == nil || r.OutputTokens == nil || isEstimate {
		return nil
	}
	if d := dialect.Named(r.Dialect); d != nil && d.CountsAudio {
		p.noteMissing("no price that suits %s, whose counts mix text with sound", r.Dialect)
		return nil
	}
	list := p.find(*r.Model, *cmp.Or(r.RequestedModel, r.Model))
	if list == nil {
		p.noteMissing("no entry for the model %s", printable.Quote(*r.Model))
		return nil
	}
	suffix := tierSuffix(r.ServiceTier)
	own := new(rates)
	var keys [tokenSorts]string
	for sort, key := range priceKeys {
		keys[sort] = list.keyFor(key, *r.InputTokens, suffix)
		own[sort] = ifKnown(list.prices[keys[sort]], list.has(keys[sort]))
	}
	own[reasoningOutput] = cmp.Or(own[reasoningOutput], own[plainOutput])
	for sort, tokens := range billOf(r) {
		if tokens > 0 && own[sort] == nil {
			p.noteMissing("no %s for the model %s", printable.Line(keys[sort]), printable.Quote(*r.Model))
			return nil
		}
	}
	return own
}

// Apply fills in the cost of a request and of its cache break, which are nil if a count or a price is unknown.
func (p *Prices) Apply(r *Request) {
	own := p.ratesFor(r)
	r.Cost = own.cost(r)
	if r.CacheBreak != nil {
		r.CacheBreak.Cost = own.saving(r, r.CacheBreak.Tokens)
	}
}

func (own *rates) cost(r *Request) *float64 {
	if own == nil {
		return nil
	}
	cost := 0.0
	for sort, tokens := range billOf(r) {
		if tokens > 0 {
			cost += float64(tokens) * *own[sort]
		}
	}
	return &cost
}

// saving returns how much less the request would have cost with that many more of its tokens cached.
func (own *rates) saving(r *Request, tokens int64) *float64 {
	if own == nil || own[cacheReads] == nil {
		return nil
	}
	saved := 0.0
	paid := billOf(r)
	// What was lost lies at the start of what was not read, and is the first to be written again.
	for _, sort := range [...]int{longCacheWrites, cacheWrites, plainInput} {
		if moved := min(tokens, paid[sort]); moved > 0 {
			saved += float64(moved) * (*own[sort] - *own[cacheReads])
			tokens -= moved
		}
	}
	return &saved
}

// A Cost is that of several requests.
type Cost struct {
	// USD is the sum over the requests whose cost is known, in US dollars.
	USD float64 `json:"usd"`
	// Requests is how many those are.
	Requests int64 `json:"requests"`
	// Coverage is their share of all requests but those refused with an error status, which are not billed.
	Coverage float64 `json:"coverage"`
}

type costSum struct {
	usd            float64
	priced, billed int64
}

func (c *costSum) add(r *Request) {
	const firstErrorStatus = 400
	if r.Cost != nil {
		c.usd += *r.Cost
		c.priced++
	}
	if r.Cost != nil || r.Status == nil || *r.Status < firstErrorStatus {
		c.billed++
	}
}

func (c *costSum) cost() *Cost {
	if c.priced == 0 {
		return nil
	}
	return &Cost{USD: c.usd, Requests: c.priced, Coverage: float64(c.priced) / float64(c.billed)}
}
