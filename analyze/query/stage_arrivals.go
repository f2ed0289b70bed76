package query

import (
	"cmp"
	"math"
	"slices"
)

// A span is when a request was in flight, in seconds from the start of its run.
type span struct{ start, end float64 }

const (
	// clockGrain is added to each gap between arrivals, in seconds, so that none is 0.
	clockGrain = 1e-4
	// endSlack is how long after a client's next request the recorder may see the end of its last.
	endSlack = 0.005
)

// An arrival is the start of a request, and the load on the server around it. Times are in seconds.
type arrival struct {
	span
	// gap is the time since the arrival before, and idle the part of that with nothing in flight.
	gap, idle float64
	// inFlight counts the requests in flight just after this arrival.
	inFlight int
	// untilEnd is the part of gap before any request ended.
	untilEnd float64
	// relativeGap is gap over the mean of the gaps nearby.
	relativeGap float64
}

// arrivalsOf takes spans in order of start.
func arrivalsOf(spans []span) []arrival {
	ends := make([]float64, len(spans))
	for i, s := range spans {
		ends[i] = max(s.end-endSlack, s.start+clockGrain/2)
	}
	slices.Sort(ends)

	arrivals := make([]arrival, len(spans))
	ended := 0
	busyUntil := 0.0
	for i, s := range spans {
		a := &arrivals[i]
		a.span = s
		if i > 0 {
			previous := spans[i-1].start
			a.gap = s.start - previous + clockGrain
			a.idle = max(s.start-busyUntil, 0)
			a.untilEnd = min(ends[ended], s.start) - previous
		}
		for ends[ended] <= s.start {
			ended++
		}
		a.inFlight = i + 1 - ended
		busyUntil = max(busyUntil, s.end)
	}
	for i := range arrivals {
		arrivals[i].relativeGap = relativeGap(arrivals, i)
	}
	return arrivals
}

func relativeGap(arrivals []arrival, i int) float64 {
	const reach = 10
	first := max(i-reach, 0)
	last := min(i+reach, len(arrivals)-1)
	others := float64(last - first - 1)
	if i == 0 || others == 0 {
		return 1
	}
	seconds := arrivals[last].start - arrivals[first].start - (arrivals[i].gap - clockGrain)
	return arrivals[i].gap / (seconds/others + clockGrain)
}

// endsLull reports whether the server had been idle for long, by the clock and by the gaps nearby.
func (a *arrival) endsLull() bool { return a.idle >= longPause && a.relativeGap >= 5 }

// A stretch sums up consecutive gaps between arrivals: all that is needed to
// tell how well one steady load explains them.
type stretch struct {
	gaps, seconds, logGaps float64
	// peak is the most requests in flight, and atPeak the seconds for which there were that many.
	peak   int
	atPeak float64
}

// gapBefore returns the stretch of the one gap that ends at arrival i.
func gapBefore(arrivals []arrival, i int) stretch {
	a := &arrivals[i]
	s := stretch{gaps: 1, seconds: a.gap, logGaps: math.Log(a.gap), peak: max(a.inFlight, arrivals[i-1].inFlight)}
	if arrivals[i-1].inFlight == s.peak {
		s.atPeak = a.untilEnd
	}
	return s
}

// stretchOf sums up the gaps within some arrivals.
func stretchOf(arrivals []arrival) stretch {
	var s stretch
	for i := 1; i < len(arrivals); i++ {
		s = s.plus(gapBefore(arrivals, i))
	}
	return s
}

func (s stretch) plus(other stretch) stretch {
	s.gaps += other.gaps
	s.seconds += other.seconds
	s.logGaps += other.logGaps
	switch cmp.Compare(other.peak, s.peak) {
	case 1:
		s.peak = other.peak
		s.atPeak = other.atPeak
	case 0:
		s.atPeak += other.atPeak
	}
	return s
}

// A pacing is one way to send at a rate. The gaps then have a gamma distribution
// whose shape is 1 for Poisson arrivals, less for bursts and more for an even pace.
type pacing struct {
	shape float64
	// perGap is the part of a gap's log-likelihood that depends only on the shape.
	perGap float64
}

var pacings = func() (all []pacing) {
	for _, shape := range []float64{0.1, 0.25, 0.5, 1, 2, 4, 16, 64, 256} {
		logGamma, _ := math.Lgamma(shape)
		all = append(all, pacing{shape, shape*math.Log(shape) - shape - logGamma})
	}
	return all
}()

// unusualLoadCost is taken off the log-likelihood of any load but Poisson
// arrivals, since among so many kinds one will fit a few gaps by chance.
const unusualLoadCost = 3

// unevenness is 0 if all gaps are equal, and about 0.58 for each gap of Poisson arrivals.
func (s stretch) unevenness() float64 { return s.gaps*math.Log(s.seconds/s.gaps) - s.logGaps }

// openLoopFit is the log-likelihood of the logarithms of the gaps, if requests
// were sent at a fixed rate whatever the server did.
func (s stretch) openLoopFit() float64 {
	unevenness := s.unevenness()
	best := math.Inf(-1)
	for _, p := range pacings {
		fit := s.gaps*p.perGap - p.shape*unevenness
		if p.shape != 1 {
			fit -= unusualLoadCost
		}
		best = max(best, fit)
	}
	return best
}

// closedLoopFit is the same, if a fixed number of clients each waited for its reply
// before asking again. Requests then arrive only while fewer than that are in flight.
func (s stretch) closedLoopFit() float64 {
	waiting := max(s.seconds-s.atPeak, s.gaps*clockGrain)
	return s.logGaps - s.gaps*(math.Log(waiting/s.gaps)+1) - unusualLoadCost
}

// fit is the log-likelihood under the load that explains the gaps best.
func (s stretch) fit() float64 {
	if s.gaps == 0 {
		return 0
	}
	return max(s.openLoopFit(), s.closedLoopFit())
}
