package analyze

import (
	"cmp"

	"github.com/tokentape/tokentape/analyze/internal/stats"
	"github.com/tokentape/tokentape/formats/tape"
)

// Figures are what "tokentape analyze" prints of a set of requests.
type Figures struct {
	Summary
	// Definitions is "tokentape", or on the command line the tool whose rules were asked for.
	Definitions     string   `json:"definitions"`
	InputThroughput *float64 `json:"input_throughput"`
	// The lengths are in tokens, and of the OK requests.
	InputLength  Distribution `json:"input_length"`
	OutputLength Distribution `json:"output_length"`
	// CacheHitRate is the share of prompt tokens that were cached, in the requests that tell.
	CacheHitRate *float64 `json:"cache_hit_rate"`
	// CacheCoverage is the share of OK requests that tell.
	CacheCoverage *float64    `json:"cache_coverage"`
	Concurrency   Concurrency `json:"concurrency"`
	// Goodput is nil unless the [Tally] had limits.
	Goodput *Goodput `json:"goodput"`
	// Server is nil if no server said anything of its own speed.
	Server *ServerFigures `json:"server"`
	// Failures has the commonest cause first.
	Failures []Failure `json:"failures"`
	// Cost is nil if no request's is known.
	Cost *Cost `json:"cost"`
	// Conversations is nil if every request is a first turn. CacheBreaks has the costliest cause first.
	Conversations *ConversationFigures `json:"conversations"`
	CacheBreaks   []CacheBreaks        `json:"cache_breaks"`
	// Audio is nil if no answer was spoken.
	Audio *AudioFigures `json:"audio"`
}

// A Tally builds Figures in bounded memory, apart from 200 bytes for each conversation. The zero value is ready to use.
// It knows of conversations and cache breaks only if [Conversations] has linked the requests.
type Tally struct {
	// Percentiles and SampleLimit are as in a [Summarizer].
	Percentiles []float64
	SampleLimit int
	// GoodputLimits are the most that a good request may take, in milliseconds,
	// by the names "ttfb", "ttft", "ttfo", "tpot" and "e2e".
	GoodputLimits map[string]float64
	// HasPrices says that requests were priced, so that a first turn without a cost lowers its conversation's coverage.
	HasPrices bool

	summarizer                Summarizer
	inputLength, outputLength stats.Distribution
	cached                    ratio
	tellingOfCache            int64
	inFlight                  inFlight
	goodput                   Goodput
	claims                    claims
	failures                  failureCounts
	cost                      costSum
	conversations             conversationSums
	audio                     audioSamples
}

// Add takes in a request.
func (t *Tally) Add(r *Request) {
	t.applySampleLimit()
	t.summarizer.Add(r)
	if r.Dialect == UnknownDialect {
		return
	}
	t.inFlight.add(r)
	t.cost.add(r)
	t.conversations.add(r, t.HasPrices)
	if r.Result == Failed {
		t.failures.add(r)
	}
	t.audio.add(r.Audio, t.summarizer.SampleLimit)
	if r.Result != OK {
		return
	}
	addCount(&t.inputLength, r.InputTokens)
	addCount(&t.outputLength, r.OutputTokens)
	if r.CachedTokens != nil && r.InputTokens != nil {
		t.cached.add(float64(*r.CachedTokens), float64(*r.InputTokens))
		t.tellingOfCache++
	}
	if t.GoodputLimits != nil {
		t.goodput.add(r, t.GoodputLimits)
	}
	if r.Server != nil {
		t.claims.add(r)
	}
}

func (t *Tally) applySampleLimit() {
	limit := cmp.Or(t.SampleLimit, stats.ExactLimit)
	t.summarizer.SampleLimit = limit
	t.inputLength.Limit = limit
	t.outputLength.Limit = limit
	t.claims.limit = limit
	t.inFlight.limit = limit / 2 // it keeps two numbers for each request
}

func addCount(d *stats.Distribution, n *int64) {
	if n != nil {
		d.Add(float64(*n))
	}
}

// AddLoss takes in one of an exchange's losses.
func (t *Tally) AddLoss(loss tape.Loss) { t.summarizer.AddLoss(loss) }

// Figures describes what has been added so far.
func (t *Tally) Figures() Figures {
	t.summarizer.Percentiles = t.Percentiles
	f := Figures{
		Summary:      t.summarizer.Summary(),
		Definitions:  "tokentape",
		InputLength:  distributionOf(&t.inputLength, t.Percentiles...),
		OutputLength: distributionOf(&t.outputLength, t.Percentiles...),
		CacheHitRate: t.cached.times(1),
		Concurrency:  t.inFlight.concurrency(),
		Server:       t.claims.figures(t.Percentiles),
		Failures:     t.failures.ranked(),
		Cost:         t.cost.cost(),

		Conversations: t.conversations.figures(),
		CacheBreaks:   t.conversations.rankedBreaks(),
		Audio:         t.audio.figures(t.Percentiles),
	}
	f.CacheCoverage = ratio{float64(t.tellingOfCache), float64(f.Requests.OK)}.times(1)
	f.InputThroughput = f.perSecond(f.InputTokens)
	if t.GoodputLimits != nil {
		goodput := t.goodput
		goodput.Limits = t.GoodputLimits
		goodput.Throughput = f.perSecond(&goodput.Requests)
		goodput.Share = ratio{float64(goodput.Requests), float64(f.Requests.Total)}.times(1)
		f.Goodput = &goodput
	}
	return f
}

func (s *Summary) perSecond(n *int64) *float64 {
	if n == nil || s.Duration == nil {
		return nil
	}
	return new(float64(*n) / *s.Duration)
}

// A ratio is one sum over another.
type ratio struct{ numerator, denominator float64 }

func (r *ratio) add(numerator, denominator float64) {
	r.numerator += numerator
	r.denominator += denominator
}

// times returns the ratio times a factor, or nil where there is nothing to divide by.
func (r ratio) times(factor float64) *float64 {
	value := factor * r.numerator / r.denominator
	return ifKnown(value, r.denominator > 0 && value <= maxFigure)
}

// maxFigure is beyond any true claim, and small enough that sums of squares stay finite.
const maxFigure = 1e18
