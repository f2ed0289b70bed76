package query

import (
	"math"
	"slices"

	"github.com/tokentape/tokentape/analyze/internal/stats"
)

// The signs of saturation.
const (
	queueGrows      = "latency keeps growing"
	requestsAreLost = "more requests fail or give up"
	throughputFlat  = "more load adds latency, not throughput"
)

// fewestForTrend is how many replies it takes to see latency grow within a stage.
const fewestForTrend = 9

// judgeSaturation marks the stages whose load was more than the server could take.
func judgeSaturation(stages []*measuredStage) {
	for _, m := range stages {
		m.earlyLatency = math.Inf(1)
		if third := len(m.replies) / 3; third > 0 {
			_, m.earlyLatency = medians(m.replies[:third])
		}
	}
	for _, m := range stages {
		alike := slices.DeleteFunc(slices.Clone(stages), func(other *measuredStage) bool { return !m.hasWorkLike(other) })
		switch {
		case m.hasTrend() && m.fallsBehind(unloadedLatency(alike)):
			m.Saturation = new(queueGrows)
		case slices.ContainsFunc(stages, m.losesMoreThan):
			m.Saturation = new(requestsAreLost)
		case slices.ContainsFunc(alike, m.gainsLittleOver):
			m.Saturation = new(throughputFlat)
		}
		if m.Saturation != nil || m.hasTrend() || slices.ContainsFunc(alike, m.showsRoomBeside) {
			m.Saturated = new(m.Saturation != nil)
		}
	}
}

func (m *measuredStage) isAtRate() bool { return m.Load != nil && *m.Load == AtRate }
func (m *measuredStage) hasTrend() bool { return m.isAtRate() && len(m.replies) >= fewestForTrend }

// hasWorkLike reports whether requests were of about the same lengths, so that rates and latencies compare.
func (m *measuredStage) hasWorkLike(other *measuredStage) bool {
	isNear := func(a, b float64) bool { return max(a, b) <= 1.5*min(a, b) }
	return isNear(m.input, other.input) && isNear(m.output, other.output)
}

// medians returns the median start and the median latency of some replies, which are in order of start.
func medians(replies []span) (start, latency float64) {
	latencies := make([]float64, len(replies))
	for i, s := range replies {
		latencies[i] = s.end - s.start
	}
	slices.Sort(latencies)
	return replies[len(replies)/2].start, quantile(latencies, 0.5)
}

// unloadedLatency is the lowest that any stage began with.
func unloadedLatency(stages []*measuredStage) float64 {
	lowest := math.Inf(1)
	for _, m := range stages {
		lowest = min(lowest, m.earlyLatency)
	}
	return lowest
}

// fallsBehind reports whether latency grows from the stage's first third to its last, as it
// does when requests come faster than they are served.
func (m *measuredStage) fallsBehind(unloaded float64) bool {
	third := len(m.replies) / 3
	earlyStart, early := medians(m.replies[:third])
	_, middle := medians(m.replies[third : len(m.replies)-third])
	lateStart, late := medians(m.replies[len(m.replies)-third:])
	growth := late - early

	// Neighbours wait in the same queue, so the steps between them show the noise without the trend.
	steps := make([]float64, len(m.replies)-1)
	for i := range steps {
		a, b := m.replies[i], m.replies[i+1]
		steps[i] = math.Abs((b.end - b.start) - (a.end - a.start))
	}
	slices.Sort(steps)
	standardError := 2 * quantile(steps, 0.5) / math.Sqrt(float64(third))

	const leastShortfall = 0.05 // of the offered rate
	keepsGrowing := middle > early && late > middle
	return keepsGrowing && growth > max(4*standardError, unloaded/2, leastShortfall*(lateStart-earlyStart))
}

// isHeavierThan compares numbers of clients, or else offered rates.
func (m *measuredStage) isHeavierThan(other *measuredStage) bool {
	if m.Clients != nil && other.Clients != nil {
		return *m.Clients > *other.Clients
	}
	if m.Load != nil && *m.Load == AllAtOnce && m.OfferedRate == nil {
		return other.isAtRate()
	}
	return m.OfferedRate != nil && other.OfferedRate != nil && *m.OfferedRate > sameRate**other.OfferedRate
}

// losesMoreThan reports whether clearly more requests failed or gave up than under a lighter load.
func (m *measuredStage) losesMoreThan(lighter *measuredStage) bool {
	total, lighterTotal := m.ok+m.lost, lighter.ok+lighter.lost
	if total == 0 || lighterTotal == 0 || !m.isHeavierThan(lighter) {
		return false
	}
	share := float64(m.lost) / float64(total)
	lighterShare := float64(lighter.lost) / float64(lighterTotal)
	leastRise, _ := stats.ShareInterval(lighterShare, lighterTotal, share, total, 0.99)
	return leastRise > 0 && share-lighterShare >= 0.05
}

// ratiosTo returns how many times the other's this stage has of ok requests in flight, and of throughput.
func (m *measuredStage) ratiosTo(other *measuredStage) (inFlight, throughput float64, ok bool) {
	for _, stage := range []*measuredStage{m, other} {
		if stage.AchievedRate == nil || len(stage.replies) < fewestRequests {
			return 0, 0, false
		}
	}
	throughput = *m.AchievedRate / *other.AchievedRate
	return throughput * m.latency / other.latency, throughput, true // by Little's law
}

// clearlyMore is the least ratio of requests in flight that tells two loads apart.
const clearlyMore = 1.4

// gainsLittleOver is for loads that wait for their replies, and so cannot outrun the server.
// It holds if twice the requests in flight add under a fifth to the throughput.
func (m *measuredStage) gainsLittleOver(lighter *measuredStage) bool {
	inFlight, throughput, ok := m.ratiosTo(lighter)
	return ok && !m.isAtRate() && inFlight >= clearlyMore && throughput < math.Pow(inFlight, 0.25)
}

// showsRoomBeside reports whether the other stage achieved more, or was so much lighter that a plateau would have shown.
func (m *measuredStage) showsRoomBeside(other *measuredStage) bool {
	inFlight, throughput, ok := m.ratiosTo(other)
	return ok && (throughput < 1/sameRate || inFlight >= clearlyMore && !m.isAtRate())
}
