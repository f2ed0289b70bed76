package explain

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// unlikely is the surprise beyond which a pattern is not taken for chance: odds of about one in three thousand.
const unlikely = 8

func anyAttribute(attributeInfo) bool { return true }

func clientAttribute(info attributeInfo) bool { return !info.namesServer }

// countAttributes returns how many of the requests have each attribute, and those attributes in a fixed order.
func (f *fleet) countAttributes(requests []*request) (map[attribute]int, []attribute) {
	counts := map[attribute]int{}
	for _, r := range requests {
		for _, a := range r.attributes {
			counts[a]++
		}
	}
	known := f.timeline.attributes.all
	return counts, slices.SortedFunc(maps.Keys(counts), func(a, b attribute) int {
		return cmp.Or(cmp.Compare(known[a].field, known[b].field), cmp.Compare(known[a].value, known[b].value))
	})
}

// sharedBy returns the attribute that nearly all of the requests have and that sets them apart best from the rest.
func (f *fleet) sharedBy(requests []*request, eligible func(attributeInfo) bool, leastSurprise float64) (attribute, bool) {
	counts, candidates := f.countAttributes(requests)
	var best attribute
	var most float64
	for _, a := range candidates {
		if 5*counts[a] < 4*len(requests) || !eligible(f.timeline.attributes.all[a]) {
			continue
		}
		amongRest := (float64(f.counts[a]-counts[a]) + 1) / float64(len(f.requests)-len(requests)+1)
		if found := surprise(counts[a], len(requests), amongRest); found > most {
			best = a
			most = found
		}
	}
	return best, most >= leastSurprise
}

// blameSender names who sent requests that are themselves the cause. That is a
// fact rather than an inference, so it needs only that others send requests too.
func (e *episode) blameSender(requests []*request, what string) {
	leastSurprise := min(unlikely, 0.2*float64(len(requests)))
	sender, found := e.fleet.sharedBy(requests, clientAttribute, leastSurprise)
	if !found {
		return
	}
	e.culprit = e.fleet.timeline.attributes.condition(sender)
	if sent := countOf(requests, e.isCulprit); sent < len(requests) {
		e.say("%s sent %s of %s.", e.culprit, number(float64(sent)), what)
	} else {
		e.say("%s sent all of %s.", e.culprit, what)
	}
}

// blameAny names what the victims of a cause have in common, if that is beyond chance.
func (e *episode) blameAny(requests []*request) {
	shared, found := e.fleet.sharedBy(requests, anyAttribute, unlikely)
	if !found {
		return
	}
	e.culprit = e.fleet.timeline.attributes.condition(shared)
	e.say("%s of them have %s, as %s of the run's requests do.", number(float64(countOf(requests, e.isCulprit))), e.culprit,
		percent(float64(e.fleet.counts[shared])/float64(len(e.fleet.requests))))
}

// isCulprit reports whether the culprit's condition picks a request.
func (e *episode) isCulprit(r *request) bool {
	known := &e.fleet.timeline.attributes
	return slices.ContainsFunc(r.attributes, func(a attribute) bool { return known.condition(a) == e.culprit })
}

// blameBurst names a sender who made most of the extra traffic while the load rose, and reports whether there is one.
func (e *episode) blameBurst(rise span) bool {
	f := e.fleet
	// The requests that filled the server came before anybody suffered.
	rise.from -= e.normal().duration()
	all := arrivals(f.requests, rise)
	came := those(all, func(r *request) bool { return !r.isAmong(e.retriesOf) })
	// What is usual is learnt outside the episode, in which clients that wait for replies send less.
	disturbed := rise.union(e.span)
	calm := f.span.length() - f.span.overlap(disturbed)
	if calm < rise.length()/2 {
		return false
	}
	inside := arrivals(f.requests, disturbed)
	insideCounts, _ := f.countAttributes(inside)
	usualTotal := float64(len(f.requests)-len(inside)) / calm * rise.length()
	counts, candidates := f.countAttributes(came)

	var sender attribute
	var senderRate, best float64
	for _, a := range candidates {
		rate := float64(f.counts[a]-insideCounts[a]) / calm
		usual := rate * rise.length()
		extra := float64(counts[a]) - usual
		others := float64(len(came) - counts[a])
		usualOthers := usualTotal - usual
		isBurst := extra >= max(4, usual/2, 4*math.Sqrt(usual))
		// When everybody sends more, the largest sender is no more to blame than the rest.
		isAlone := extra >= 2*(others-usualOthers) && others <= 1.5*usualOthers+3*math.Sqrt(usualOthers)+3
		hasRivals := f.counts[a] < len(f.requests)
		score := float64(counts[a])*math.Log(float64(counts[a])/(usual+1)) - extra
		if isBurst && isAlone && hasRivals && !f.timeline.attributes.all[a].namesServer && score > best {
			sender = a
			senderRate = rate
			best = score
		}
	}
	if best == 0 {
		e.saySurge(len(came), usualTotal, rise)
		return false
	}
	e.culprit = f.timeline.attributes.condition(sender)
	e.burstSender = &sender
	e.marked = wholeBurst(those(arrivals(f.requests, disturbed), func(r *request) bool { return r.has(sender) }), rise, senderRate, len(e.retriesOf) > 0)
	took := startsOf(e.marked).length()
	what := count(len(e.marked), "request")
	if len(e.retriesOf) > 0 {
		what += ", retries included,"
	}
	e.say("It began when %s sent %s in %s; %s.", e.culprit, what, seconds(took), usualRate(senderRate, took))
	e.show(e.marked, e.culprit)
	return true
}

// wholeBurst returns the run of a sender's requests that begins within a span
// and is furthest beyond twice the sender's usual rate.
func wholeBurst(sent []*request, rise span, rate float64, onlyWithin bool) []*request {
	if onlyWithin {
		sent = arrivals(sent, rise)
	}
	var best []*request
	var most float64
	from := 0
	for i, r := range sent {
		score := float64(i-from+1) - 2*rate*(r.start-sent[from].start)
		if score < 1 && r.start <= rise.to {
			from = i
			score = 1
		}
		if score > most {
			best = sent[from : i+1]
			most = score
		}
	}
	return best
}

func usualRate(rate, during float64) string {
	switch usual := rate * during; {
	case rate == 0:
		return "it sends none in the rest of the run"
	case usual >= 1:
		return "it usually sends " + number(usual) + " in that time"
	default:
		return "it usually sends one every " + seconds(1/rate)
	}
}

func (e *episode) saySurge(came int, usual float64, rise span) {
	if float64(came) >= 1.5*usual+4*math.Sqrt(usual)+4 {
		e.say("It began when %s came in %s, against %s usually. No label sets the extra ones apart.", count(came, "request"), seconds(rise.length()), number(usual))
	}
}

// blameOccupant names a sender whose requests held most of the server without being many, and reports whether there is one.
func (e *episode) blameOccupant() bool {
	var inside, outside float64
	heldInside := map[attribute]float64{}
	heldOutside := map[attribute]float64{}
	// The nearby requests stand for the whole run, which keeps the cost of an episode to its own size.
	near := arrivals(e.server.requests, e.widened(5*e.length()))
	for _, r := range near {
		if !r.hasOutput() {
			continue
		}
		held := r.occupancy()
		within := held.overlap(e.span)
		inside += within
		outside += held.length() - within
		for _, a := range r.attributes {
			heldInside[a] += within
			heldOutside[a] += held.length() - within
		}
	}
	if e.overlap(e.fleet.span) > 0.8*e.fleet.span.length() || inside == 0 || outside == 0 {
		return false
	}
	known := &e.fleet.timeline.attributes
	_, candidates := e.fleet.countAttributes(near)
	for _, a := range candidates {
		share := heldInside[a] / inside
		usual := heldOutside[a] / outside
		if !known.all[a].namesServer && share >= 0.6 && share >= usual+0.35 {
			e.culprit = known.condition(a)
			e.say("%s took %s of the server's streaming time, against %s before and after.", e.culprit, percent(share), percent(usual))
			return true
		}
	}
	return false
}
