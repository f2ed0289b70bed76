package query

import (
	"math"
	"slices"
)

const (
	// Idle times, in seconds. A client takes less than the first to send its next
	// request, and a tool takes more than the second to start its next stage.
	shortestPause = 0.25
	longPause     = 1.0
	// fewestRequests make a stage. Fewer are a tool's trial request, or stragglers.
	fewestRequests = 4
	// Loads within these factors of each other are the same.
	sameRate    = 1.15
	sameClients = 1.1
)

// A load is how a run of arrivals was sent.
type load struct {
	arrivals []arrival
	stretch
	// rate is in arrivals a second.
	rate float64
	// clients is how many waited for their replies, or 0 if requests came at a rate.
	clients int
	// isBurst means that the arrivals took next to no time beside their replies.
	isBurst bool
}

func loadOf(arrivals []arrival) load {
	s := stretchOf(arrivals)
	l := load{arrivals: arrivals, stretch: s}
	latencies := make([]float64, len(arrivals))
	inFlight := make([]float64, len(arrivals))
	for i, a := range arrivals {
		latencies[i] = a.end - a.start
		inFlight[i] = float64(a.inFlight)
	}
	slices.Sort(latencies)
	l.isBurst = s.seconds <= quantile(latencies, 0.5)/5
	if s.gaps == 0 {
		return l
	}
	l.rate = s.gaps / s.seconds
	if !l.isBurst {
		l.clients = clientsOf(s, inFlight)
	}
	return l
}

// clientsOf returns the number of clients in a closed loop, or 0 for any other load.
func clientsOf(s stretch, inFlight []float64) int {
	if s.closedLoopFit() > s.openLoopFit() && s.atPeak > s.seconds/2 {
		return s.peak
	}
	// Of many clients a few are always between requests, so the peak is seldom held. But
	// the number in flight still varies by less than half of what Poisson arrivals give.
	const manyClients = 16
	evenPace := s.unevenness() < s.gaps/4
	settled := inFlight[min(s.peak, len(inFlight)/2):]
	slices.Sort(settled)
	usual := quantile(settled, 0.5)
	spread := quantile(settled, 0.9) - quantile(settled, 0.1)
	if usual >= manyClients && !evenPace && spread <= math.Sqrt(usual) && len(inFlight) >= 3*s.peak {
		return s.peak
	}
	return 0
}

// quantile takes values in order.
func quantile(values []float64, share float64) float64 {
	return values[int(math.Round(share*float64(len(values)-1)))]
}

// idleBefore is how long the server was idle before the load began.
func (l load) idleBefore() float64 { return l.arrivals[0].idle }

// joinNeighbours removes the boundaries that are real but of no interest.
func joinNeighbours(arrivals []arrival, boundaries []int) []int {
	edges := append(slices.Clone(boundaries), len(arrivals))
	loads := make([]load, len(boundaries))
	for i := range loads {
		loads[i] = loadOf(arrivals[edges[i]:edges[i+1]])
	}
	for i := needlessBoundary(loads); i > 0; i = needlessBoundary(loads) {
		edges = slices.Delete(edges, i, i+1)
		loads = slices.Replace(loads, i-1, i+1, loadOf(arrivals[edges[i-1]:edges[i]]))
	}
	return edges[:len(loads)]
}

// needlessBoundary returns the position of a load that should join the one before, or 0 if there is none.
func needlessBoundary(loads []load) int {
	for _, isNeedless := range []func([]load, int) bool{endsStartUp, bordersFragment, partsLikeLoads, endsHiccup} {
		for i := 1; i < len(loads); i++ {
			if isNeedless(loads, i) {
				return i
			}
		}
	}
	return 0
}

// endsStartUp reports whether the load before i is only the first requests of i, sent faster than the rest.
func endsStartUp(loads []load, i int) bool {
	before, after := loads[i-1], loads[i]
	if after.idleBefore() >= shortestPause {
		return false
	}
	fillsClients := len(before.arrivals) <= after.clients && before.clients == 0 && before.rate > after.rate/sameRate
	last := before.arrivals[len(before.arrivals)-1]
	precedesReplies := last.inFlight >= len(before.arrivals) && before.seconds < longPause && before.rate > 2*after.rate
	return fillsClients || len(before.arrivals) >= fewestRequests && (before.isBurst || precedesReplies)
}

// bordersFragment reports whether one side of boundary i is too small for a stage, and is nearest to the other.
func bordersFragment(loads []load, i int) bool {
	gap := loads[i].arrivals[0].gap
	if len(loads[i-1].arrivals) < fewestRequests && (i == 1 || gap <= loads[i-1].arrivals[0].gap) {
		return true
	}
	isLast := i == len(loads)-1
	isTail := loads[i].isBurst && loads[i].idleBefore() < shortestPause && len(loads[i].arrivals) <= loads[i-1].clients
	return isTail || len(loads[i].arrivals) < fewestRequests && (isLast || gap < loads[i+1].arrivals[0].gap)
}

// partsLikeLoads reports whether the loads on both sides of boundary i are the same, with no real pause between.
func partsLikeLoads(loads []load, i int) bool {
	before, after := loads[i-1], loads[i]
	return !isPause(before, after) && isSameLoad(before, after)
}

// endsHiccup reports whether load i is a brief disturbance between two that are the
// same, as when a client stalls and then catches up.
func endsHiccup(loads []load, i int) bool {
	if i == len(loads)-1 {
		return false
	}
	before, middle, after := loads[i-1], loads[i], loads[i+1]
	isBrief := 10*len(middle.arrivals) <= len(before.arrivals)+len(after.arrivals) && middle.seconds < 2*longPause
	return isBrief && !isPause(before, middle) && !isPause(middle, after) && isSameLoad(before, after)
}

// isPause reports whether the server was idle between two loads for far longer than chance would leave it.
func isPause(before, after load) bool {
	switch {
	case after.idleBefore() < shortestPause:
		return false
	case before.clients > 0 || before.isBurst || before.gaps+after.gaps == 0:
		return true
	}
	// The longest of n Poisson gaps is about log n times their mean, and this many more in one run of 250.
	const beyondChance = 5.5
	gaps := before.gaps + after.gaps
	meanGap := (before.seconds + after.seconds) / gaps
	// A change of rate at the same place is evidence too, though it may not be enough alone.
	needed := max(math.Log(gaps)+beyondChance-1-changeOfRate(before, after), math.Log(gaps))
	return after.arrivals[0].gap >= meanGap*(1+gapVariance(before, after)*needed)
}

// changeOfRate is how much better two rates explain two loads than one rate, as a log-likelihood.
func changeOfRate(a, b load) float64 {
	if a.gaps == 0 || b.gaps == 0 {
		return 0
	}
	pooled := (a.gaps + b.gaps) / (a.seconds + b.seconds)
	return a.gaps*math.Log(a.rate/pooled) + b.gaps*math.Log(b.rate/pooled)
}

// gapVariance is that of the gaps within two loads, over the square of their mean.
// It is 1, as for Poisson arrivals, unless they are clearly more even or more bursty.
func gapVariance(a, b load) float64 {
	if a.gaps == 0 || b.gaps == 0 {
		return 1
	}
	gaps := a.gaps + b.gaps
	estimate := 1.7 * (a.unevenness() + b.unevenness()) / gaps
	if math.Abs(math.Log(estimate)) < 4/math.Sqrt(gaps) {
		return 1
	}
	return max(estimate, 0.02)
}

func isSameLoad(a, b load) bool {
	if a.clients > 0 && b.clients > 0 {
		return math.Abs(math.Log(float64(a.clients)/float64(b.clients))) <= math.Log(sameClients)
	}
	const standardErrors = 3
	chance := standardErrors * math.Sqrt(gapVariance(a, b)*(1/a.gaps+1/b.gaps))
	return a.isBurst == b.isBurst && math.Abs(math.Log(a.rate/b.rate)) <= max(math.Log(sameRate), chance)
}
