package explain

import (
	"cmp"
	"slices"
)

// A normal is how a server behaves when it is calm, learnt from the run itself. Times are in seconds.
type normal struct {
	// known is false where too few requests were answered to tell.
	known bool
	// gap is the time for each token after the first.
	gap float64
	// wait is the time before generation begins, for a prompt of the usual size.
	wait float64
	// An ordinary prompt waits base, and perToken for each uncached token.
	base, perToken float64
	// longPerToken is the time for each token of a long prompt.
	longPerToken float64
	// margin is the least wait beyond normal that counts as late.
	margin float64

	// uncached is the usual number of tokens that the server has to read.
	uncached float64
	// These are the largest sizes that are still common, of a whole prompt and of its uncached part.
	largestPrompt, largestUncached float64
	// cachedShare is the share of a prompt that the cache holds when it works.
	cachedShare   float64
	tokensPerByte float64
	// streams is how many run at a time, as a stream sees it, and steps is the length of a reply.
	streams, steps float64
}

const (
	// fewestForNormal answered requests give a normal, and a server with fewestOfItsOwn need not use its fleet's.
	fewestForNormal = 4
	fewestOfItsOwn  = 20

	// A delay counts if it lasts as long as lateGaps tokens, and at least shortestDelay seconds.
	lateGaps      = 10
	shortestDelay = 0.02
	// hiccup is the delay in seconds that any busy host adds now and then. Causes that
	// nothing but a delay speaks for need a longer one, however fast the server is.
	hiccup = 0.4
	// A stream is slow if its tokens take this many times as long as they should.
	slowPace = 1.5
)

// outputMargin is the least delay after the first output that counts as late.
func (n *normal) outputMargin() float64 { return max(lateGaps*n.gap, shortestDelay) }

// duration is how long a usual request takes.
func (n *normal) duration() float64 { return n.wait + n.steps*n.gap }

// promptOf is the size of a request's prompt. Where the server gave none, it goes by the body's.
func (n *normal) promptOf(r *request) float64 {
	if r.prompt == unknownCount {
		return float64(r.bodyBytes) * n.tokensPerByte
	}
	return float64(r.prompt)
}

func (n *normal) uncachedOf(r *request) float64 {
	if r.prompt == unknownCount {
		return n.promptOf(r) * (1 - n.cachedShare)
	}
	return float64(max(r.prompt-max(r.cached, 0), 0))
}

// isLong reports whether the server had much more to read than usual.
func (n *normal) isLong(r *request) bool { return n.uncachedOf(r) >= 3*n.uncached+128 }

// waitOf is how long a request should wait. What a long prompt adds is left for a cause to claim.
func (n *normal) waitOf(r *request) float64 {
	if n.isLong(r) {
		return n.wait
	}
	return n.base + n.perToken*n.uncachedOf(r)
}

// learn finds the normal of each server, and how late each request was against it.
func (f *fleet) learn() {
	countSteps(f.requests)
	f.normal.gap = learnGap(f.requests)
	for _, s := range f.servers {
		s.normal.gap = f.normal.gap
		if f.hasOwnNormal(s) {
			s.normal.gap = learnGap(s.requests)
		}
		s.measureLoad()
	}
	f.normal.learn(f.requests, f.servers[0].fullServerWait())
	for _, s := range f.servers {
		if f.hasOwnNormal(s) {
			s.normal.learn(s.requests, s.fullServerWait())
		} else {
			s.normal = f.normal
		}
		for _, r := range s.requests {
			r.measureLateness()
		}
	}
}

func (f *fleet) hasOwnNormal(s *server) bool {
	return len(f.servers) > 1 && countOf(s.requests, (*request).hasOutput) >= fewestOfItsOwn
}

// countSteps estimates the tokens of each stream that has no count, from its events.
func countSteps(requests []*request) {
	counted := those(spread(requests, 1000), func(r *request) bool { return r.steps > 0 && r.events > 1 })
	perEvent := cmp.Or(median(counted, func(r *request) float64 { return float64(r.steps) / float64(r.events-1) }), 1)
	for _, r := range requests {
		if r.steps == unknownCount && r.streamed && r.hasOutput() {
			r.steps = int32(float64(r.events-1) * perEvent)
		}
	}
}

// byTime draws the same number of requests from every stretch of the run that
// has any. A burst then weighs as much as the time it took, and cannot outvote the calm.
func byTime(requests []*request) []*request {
	const mostSlices, perSlice = 128, 16
	var drawn []*request
	for _, slice := range timeSlices(requests, min(len(requests)/4, mostSlices)) {
		for i := range perSlice {
			drawn = append(drawn, slice[i*len(slice)/perSlice])
		}
	}
	return drawn
}

// timeSlices cuts requests, which are in order of start, into parts of equal time, and leaves out the empty ones.
func timeSlices(requests []*request, count int) [][]*request {
	if len(requests) == 0 {
		return nil
	}
	from := requests[0].start
	length := (requests[len(requests)-1].start - from) / float64(max(count, 1))
	var parts [][]*request
	for i := 1; i < count; i++ {
		part := arrivals(requests, span{from, from + float64(i)*length})
		if len(part) > 0 {
			parts = append(parts, part)
		}
		requests = requests[len(part):]
	}
	if len(requests) > 0 {
		parts = append(parts, requests)
	}
	return parts
}

// learnGap takes a low quantile, so that it holds when most of a run is slow.
func learnGap(requests []*request) float64 {
	paced := those(requests, func(r *request) bool { return r.showsServerPace() && r.steps >= 4 })
	if len(paced) >= fewestForNormal {
		return quantile(byTime(paced), 0.3, (*request).pace)
	}
	// Replies that came in blocks or in one piece give the gap by their whole time, which is a little too much.
	whole := those(requests, func(r *request) bool { return r.steps >= 4 && !r.isHeldByClient() })
	return quantile(byTime(whole), 0.3, func(r *request) float64 { return (r.last - r.start) / float64(r.steps+r.hidden) })
}

func (r *request) waitToBegin() float64 { return r.began - r.start }

// learn fills in all but the gap. Where a server was full throughout, no
// request shows the calm wait, and fullServerWait stands for it; otherwise that is 0.
func (n *normal) learn(requests []*request, fullServerWait float64) {
	answered := those(requests, func(r *request) bool { return r.hasOutput() && r.streamed && r.unseenTokens() == 0 })
	if len(answered) < fewestForNormal {
		answered = those(requests, (*request).hasOutput)
	}
	n.known = len(answered) >= fewestForNormal
	n.margin = n.outputMargin()
	if !n.known {
		return
	}
	drawn := byTime(answered)
	n.learnSizes(answered, drawn)
	n.streams = quantile(drawn, 0.4, (*request).load)
	n.steps = median(drawn, func(r *request) float64 { return float64(max(r.steps, 0)) })

	quick := quantile(drawn, 0.1, (*request).waitToBegin)
	if fullServerWait > 0 {
		quick = min(quick, fullServerWait)
	}
	calm := those(drawn, func(r *request) bool { return r.waitToBegin() <= 4*quick+n.outputMargin() })
	if 20*len(calm) < len(drawn) {
		n.uncached = median(drawn, n.uncachedOf)
		n.wait = quick
		n.base = quick
	} else {
		n.fitWait(calm)
	}
	beyond := func(r *request) float64 { return r.waitToBegin() - n.waitOf(r) }
	scatter := quantile(calm, 0.9, beyond) - median(calm, beyond)
	n.margin = max(n.outputMargin(), 1.5*n.wait, 4*scatter)

	// Long prompts tell their own rate. It is believed up to a few times what the ordinary ones show.
	credible := max(3*n.perToken, n.wait/max(n.uncached, 1))
	shown := quantile(those(answered, n.isLong), 0.3, func(r *request) float64 { return (r.waitToBegin() - n.base) / n.uncachedOf(r) })
	n.longPerToken = max(n.perToken/2, min(cmp.Or(shown, n.perToken), credible))
}

func (n *normal) learnSizes(answered, drawn []*request) {
	const usualTokensPerByte = 0.25
	sized := those(drawn, func(r *request) bool { return r.prompt > 0 && r.bodyBytes > 0 })
	n.tokensPerByte = cmp.Or(median(sized, func(r *request) float64 { return float64(r.prompt) / float64(r.bodyBytes) }), usualTokensPerByte)
	counted := those(drawn, func(r *request) bool { return r.prompt > 0 && r.cached != unknownCount })
	n.cachedShare = quantile(counted, 0.7, (*request).cachedShare)

	parts := timeSlices(answered, min(len(answered)/4, 10))
	largest := func(size func(*request) float64) float64 {
		return quantile(parts, 0.25, func(part []*request) float64 { return quantile(spread(part, 1000), 0.97, size) })
	}
	n.largestPrompt = largest(n.promptOf)
	n.largestUncached = largest(n.uncachedOf)
}

func (r *request) cachedShare() float64 {
	return min(1, float64(max(r.cached, 0))/float64(max(r.prompt, 1)))
}

// fitWait draws the line through the medians of the smallest and the largest third of the prompts.
func (n *normal) fitWait(calm []*request) {
	slices.SortStableFunc(calm, func(a, b *request) int { return cmp.Compare(n.uncachedOf(a), n.uncachedOf(b)) })
	small := calm[:len(calm)/3]
	large := calm[len(calm)-len(calm)/3:]
	smallSize := median(small, n.uncachedOf)
	largeSize := median(large, n.uncachedOf)
	if largeSize >= 1.5*smallSize+32 {
		rise := median(large, (*request).waitToBegin) - median(small, (*request).waitToBegin)
		n.perToken = max(0, rise/(largeSize-smallSize))
	}
	n.base = max(0, median(calm, func(r *request) float64 { return r.waitToBegin() - n.perToken*n.uncachedOf(r) }))
	n.uncached = median(calm, n.uncachedOf)
	n.wait = n.base + n.perToken*n.uncached
}

// measureLateness compares a request with its server's normal. One that ended
// without output has waited at least that long, and counts.
func (r *request) measureLateness() {
	n := &r.server.normal
	if !n.known {
		return
	}
	r.lateWait = r.wait() - n.waitOf(r)
	switch {
	case !r.streamed:
		// The wait holds the generation too, so only what is beyond any ordinary change of pace is late.
		steps := float64(r.steps)
		if r.steps == unknownCount {
			steps = n.steps
		}
		r.lateWait -= slowPace * steps * n.gap
	case r.hasOutput():
		r.lateOutput = r.occupancy().to - r.first - float64(r.steps)*n.gap
	}
}

func (r *request) waitedLate() bool { return r.lateWait >= r.server.normal.margin }

func (r *request) outputWasLate() bool { return r.lateOutput >= r.server.normal.outputMargin() }

// unclaimedPace is a request's pace without the delays that causes have claimed.
func (r *request) unclaimedPace() float64 {
	return r.server.normal.gap + r.lateOutput/float64(max(r.steps, 1))
}

// isSlowerThan reports whether a stream's unclaimed pace is well behind a gap, and by enough to matter.
func (r *request) isSlowerThan(gap float64) bool {
	lost := (r.unclaimedPace() - gap) * float64(r.steps)
	return r.showsServerPace() && r.unclaimedPace() >= slowPace*gap && lost >= max(lateGaps*gap, shortestDelay)
}
