package compare

import (
	"math"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/stats"
)

// The latencies of a summary are those of ok requests, so a server that makes
// its clients give up looks quicker for it. This file works each latency out
// again with the failed and cancelled requests in it.

// WithUnfinished is a latency over failed and cancelled requests too. One that
// ended before its first token, say, counts as having a TTFT of at least its own length.
type WithUnfinished struct {
	A float64 `json:"a"`
	B float64 `json:"b"`
	// These mean that so many ended first that the true figure may be any amount higher.
	AAtLeast   bool    `json:"a_at_least"`
	BAtLeast   bool    `json:"b_at_least"`
	Difference *Amount `json:"difference"`
	Percent    *Amount `json:"percent"`
	// OverdueA and OverdueB are the percentages of requests that failed or were
	// cancelled after waiting longer than the figure of A's ok requests.
	OverdueA float64 `json:"overdue_a"`
	OverdueB float64 `json:"overdue_b"`

	// moreOverdue means that B's share is higher by more than noise.
	moreOverdue bool
	// cutsOffA means that A's figure too is set by those that gave up, and so by their time-out.
	cutsOffA bool
}

// material is the share by which unfinished requests must move a figure for them to be shown.
const material = 0.05

func (s *sample) isUnfinished() bool {
	return s.result == analyze.Failed || s.result == analyze.Cancelled
}

// An observer appends what a request tells of one latency.
type observer func(to []stats.Observation, s *sample, side *side) []stats.Observation

// observeWait is for a latency that ends at some point of the reply, or never does.
func observeWait(of func(*sample) *float64, needsStream bool) observer {
	return func(to []stats.Observation, s *sample, side *side) []stats.Observation {
		if ms := of(s); ms != nil {
			return append(to, stats.Observation{Value: *ms})
		}
		// An error's body is no stream, so where all good replies stream, every request counts.
		mayHaveIt := !needsStream || s.streamed || !side.hasBlocking
		if s.isUnfinished() && s.e2e != nil && mayHaveIt {
			return append(to, stats.Observation{Value: *s.e2e, Censored: true})
		}
		return to
	}
}

func observeE2E(to []stats.Observation, s *sample, _ *side) []stats.Observation {
	if s.e2e == nil {
		return to
	}
	return append(to, stats.Observation{Value: *s.e2e, Censored: s.isUnfinished()})
}

func observeITL(to []stats.Observation, s *sample, _ *side) []stats.Observation {
	for _, gap := range s.itl {
		to = append(to, stats.Observation{Value: gap})
	}
	if s.isUnfinished() && s.ttft != nil && s.e2e != nil {
		if silence := *s.e2e - *s.ttft - total(s.itl); silence > 0 {
			to = append(to, stats.Observation{Value: silence, Censored: true})
		}
	}
	return to
}

// observeTPOT goes by the gaps of a reply that was cut off before its usage, if this server sends a token in each event.
func observeTPOT(to []stats.Observation, s *sample, side *side) []stats.Observation {
	switch {
	case s.tpot != nil:
		return append(to, stats.Observation{Value: *s.tpot})
	case s.isUnfinished() && len(s.itl) > 0 && side.sendsSingleTokens:
		return append(to, stats.Observation{Value: total(s.itl) / float64(len(s.itl))})
	default:
		return to
	}
}

func total(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum
}

// noteHabits finds what the ok requests tell of how to read the others.
func (s *side) noteHabits() {
	var tokens, events float64
	for i := range s.samples {
		one := &s.samples[i]
		s.hasUnfinished = s.hasUnfinished || one.isUnfinished()
		if one.result != analyze.OK {
			continue
		}
		s.hasBlocking = s.hasBlocking || !one.streamed
		if one.tpot != nil && one.output != nil {
			tokens += float64(*one.output)
			events += float64(len(one.itl) + 1)
		}
	}
	s.sendsSingleTokens = events > 0 && tokens <= 1.1*events
}

// survivals are one latency of a side. Any of them is nil if it has no observations.
type survivals struct {
	ok, all *stats.Survival
	parts   []*stats.Survival
}

// survivalsOf sorts each latency once, for all its statistics. Only the latest is held, as it may be large.
func (s *side) survivalsOf(m *metric) *survivals {
	if s.survivalsMetric == m.name {
		return &s.survivals
	}
	build := func(samples []sample, withUnfinished bool) *stats.Survival {
		var observations []stats.Observation
		for i := range samples {
			if samples[i].result == analyze.OK || withUnfinished && samples[i].isUnfinished() {
				observations = m.observe(observations, &samples[i], s)
			}
		}
		if len(observations) == 0 {
			return nil
		}
		return new(stats.NewSurvival(observations))
	}
	s.survivalsMetric = m.name
	s.survivals = survivals{ok: build(s.samples, false), all: build(s.samples, true)}
	for _, part := range s.parts {
		if survival := build(part, true); survival != nil {
			s.survivals.parts = append(s.survivals.parts, survival)
		}
	}
	return &s.survivals
}

// A censoredEstimate is one side's figure with its unfinished requests.
type censoredEstimate struct {
	stats.Estimate
	atLeast bool
	// moved means that it differs from the figure of the ok requests alone.
	moved bool
}

func (f figure) estimateWithUnfinished(s *side) *censoredEstimate {
	statistic := stats.Survival.Mean
	if f.percent != nil {
		statistic = func(survival stats.Survival) (float64, bool) { return survival.Percentile(*f.percent) }
	}
	survivals := s.survivalsOf(f.metric)
	if survivals.all == nil {
		return nil
	}
	e := &censoredEstimate{moved: true}
	e.Value, e.atLeast = statistic(*survivals.all)
	for _, part := range survivals.parts {
		value, _ := statistic(*part)
		e.Parts = append(e.Parts, value)
	}
	if survivals.ok != nil {
		ofOK, _ := statistic(*survivals.ok)
		e.moved = math.Abs(e.Value-ofOK) > material*ofOK
	}
	return e
}

// countUnfinished lets the failed and cancelled requests decide a latency's verdict, if they move it.
func (f figure) countUnfinished(c *Change, sideA, sideB *side) {
	if c.A == nil || !sideA.hasUnfinished && !sideB.hasUnfinished {
		return
	}
	a, b := f.estimateWithUnfinished(sideA), f.estimateWithUnfinished(sideB)
	if a == nil || b == nil || !a.moved && !b.moved {
		return
	}
	all := &WithUnfinished{A: a.Value, B: b.Value, AAtLeast: a.atLeast, BAtLeast: b.atLeast, cutsOffA: a.moved}
	all.Difference = difference(a.Estimate, b.Estimate)
	if a.Value > 0 {
		all.Percent = all.Difference.times(100 / a.Value)
	}
	overdueA, overdueB := sideA.overdue(f.metric, *c.A), sideB.overdue(f.metric, *c.A)
	all.OverdueA, all.OverdueB = overdueA.Value, overdueB.Value
	all.moreOverdue = b.moved && overdueB.roseFrom(overdueA)

	c.WithUnfinished = all
	c.Verdict = f.verdict(all.Difference, a.Value)
	switch {
	case all.moreOverdue && (b.Value > a.Value || all.cutsOffA):
		c.Verdict = Worse
	case c.Verdict == Better && b.atLeast:
		c.Verdict = Unproven
		c.Caveat = "B's figure is only a lower bound"
	}
}

// overdue is the share of requests that failed or were cancelled after a wait of more than ms.
func (s *side) overdue(m *metric, ms float64) share {
	var scratch []stats.Observation
	isOverdue := func(one *sample) float64 {
		if !one.isUnfinished() {
			return 0
		}
		scratch = m.observe(scratch[:0], one, s)
		for _, o := range scratch {
			if o.Value > ms {
				return 1
			}
		}
		return 0
	}
	return s.shareOf(int64(sum(s.samples, isOverdue)), int64(len(s.samples)), isOverdue)
}
