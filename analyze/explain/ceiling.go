package explain

import (
	"math"
	"slices"
)

// A ceiling describes how many streams a server ran during some time.
type ceiling struct {
	// streams is the number that it hardly ever passed.
	streams int
	mean    float64
	// scatter is the distance between the quartiles.
	scatter int
}

func (s *server) ceilingDuring(during span) ceiling {
	p := s.running.profile(during)
	return ceiling{streams: p.quantile(0.9), mean: p.mean(), scatter: p.quantile(0.75) - p.quantile(0.25)}
}

// holds reports whether the number stayed at its top. Where streams come and go
// freely, the quartiles lie about 1.35 times the square root of their number apart.
func (c ceiling) holds() bool {
	top := float64(c.streams)
	return c.streams > 0 && c.mean >= 0.75*top && float64(c.scatter) <= 0.7*math.Sqrt(top)
}

// followsAnEnd reports whether a request began as soon after another stream's end as a prompt can be read.
func (s *server) followsAnEnd(r *request) bool {
	ended := countUpTo(s.running.falls, r.began+s.normal.gap)
	return ended > 0 && r.began-s.running.falls[ended-1] <= s.handover()+float64(r.reading)
}

// handover is the most seconds from one stream's end to the first token of the request that takes its place.
func (s *server) handover() float64 { return 3*s.normal.wait + 5*s.normal.gap }

// overtaken returns a test of whether a request was passed by one that came
// clearly later. Real servers admit near-simultaneous arrivals in any order.
func (s *server) overtaken() func(*request) bool {
	// earliest[i] is the first beginning among request i and those after it.
	earliest := make([]float64, len(s.requests)+1)
	earliest[len(s.requests)] = math.Inf(1)
	for i, r := range slices.Backward(s.requests) {
		earliest[i] = earliest[i+1]
		if r.hasOutput() {
			earliest[i] = min(earliest[i], r.began)
		}
	}
	return func(r *request) bool {
		slack := r.waitToBegin() / 5
		later := arrivals(s.requests, span{r.start + slack, math.Inf(1)})
		return earliest[len(s.requests)-len(later)] < r.began-slack
	}
}

// fullServerWait recognises a server that was full throughout, whose waits must
// not pass for normal. It returns the time from a place coming free to the first
// token in it, which is what a calm server would take. For other servers it returns 0.
func (s *server) fullServerWait() float64 {
	served := those(s.requests, (*request).hasOutput)
	if len(served) < fewestOfItsOwn || len(s.running.rises) < fewestOfItsOwn {
		return 0
	}
	busy := span{s.running.rises[0], max(s.running.rises[0], served[len(served)-1].start)}
	if busy.length() < served[len(served)-1].waitToBegin() {
		// The requests came all at once.
		busy.to = s.running.rises[len(s.running.rises)-1]
	}
	if !s.ceilingDuring(busy).holds() {
		return 0
	}
	places := s.running.profile(busy).quantile(0.98)
	var handovers []float64
	for i := places; i < len(s.running.rises); i += len(served)/2000 + 1 {
		handovers = append(handovers, max(0, s.running.rises[i]-s.running.falls[i-places]))
	}
	drawn := spread(served, 2000)
	handover := median(handovers, itself)
	wait := median(drawn, (*request).waitToBegin)
	if len(handovers) < places || wait < 3*handover || shareOf(drawn, s.overtaken()) > 0.2 {
		return 0
	}
	// Evenly paced traffic with a fixed wait looks the same so far. In a queue the
	// wait varies and the handover does not, or else the first to come did not wait.
	waitVaries := interquartile(drawn, (*request).waitToBegin) > 4*interquartile(handovers, itself)+s.normal.gap
	firstWereQuick := 3*median(served[:places], (*request).waitToBegin) < wait
	if !waitVaries && !firstWereQuick {
		return 0
	}
	return max(handover, s.normal.gap)
}

func interquartile[T any](items []T, value func(T) float64) float64 {
	return quantile(items, 0.75, value) - quantile(items, 0.25, value)
}
