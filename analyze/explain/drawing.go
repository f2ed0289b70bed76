package explain

import (
	"slices"
)

// A Drawing shows the streams around an episode. Its times are seconds from its own start.
type Drawing struct {
	StartUnixNS int64
	Length      float64
	// Episode is where the episode lies in it.
	Episode Interval
	// Lanes are in order of start. They are drawn evenly from Streams requests.
	Lanes   []Lane
	Streams int
}

// An Interval is a part of a drawing.
type Interval struct{ From, To float64 }

// A Lane is one request in a drawing.
type Lane struct {
	Exchange           string
	Waiting, Producing Interval
	Stalls             []Interval
	// Culprit means that the request is among those to blame, and Unserved that it failed or was given up.
	Culprit, Unserved bool
}

const mostLanes = 90

func (e *episode) draw() *Drawing {
	whole := spanOf(e.allHits())
	shown := whole
	if len(e.marked) > 0 {
		shown = shown.union(startsOf(e.marked))
	}
	// Some calm on either side shows what is normal.
	shown = shown.widened(max(shown.length()/6, e.normal().duration()))
	within := func(s span) Interval {
		return Interval{min(max(s.from-shown.from, 0), shown.length()), min(max(s.to-shown.from, 0), shown.length())}
	}
	servers := e.servers
	present := those(e.fleet.requests, func(r *request) bool {
		// A slow replica shows only beside its peers.
		return r.start < shown.to && r.end > shown.from && (servers[r.server] > 0 || e.cause == slowReplica)
	})
	// The few requests that caused or suffered an episode must not be lost among the rest.
	lanes := slices.Concat(spread(e.marked, mostLanes/6), spread(e.requests(), mostLanes/6), spread(present, mostLanes*2/3))
	if len(present) <= mostLanes {
		lanes = present
	}
	d := &Drawing{StartUnixNS: e.fleet.timeline.unixNS(shown.from), Length: shown.length(), Episode: within(whole), Streams: len(present)}
	for _, r := range inOrderOnce(lanes) {
		lane := Lane{
			Exchange:  r.id,
			Waiting:   within(span{r.start, r.first}),
			Producing: within(span{r.first, r.end}),
			Culprit:   e.blames(r),
			Unserved:  r.isUnserved(),
		}
		for i := range r.stalls {
			if stalled := r.spanOf(&r.stalls[i]); stalled.length() >= r.server.normal.outputMargin() {
				lane.Stalls = append(lane.Stalls, within(stalled))
			}
		}
		d.Lanes = append(d.Lanes, lane)
	}
	return d
}

// blames reports whether a request is among those that an episode is laid to.
func (e *episode) blames(r *request) bool {
	if e.marked != nil {
		return slices.Contains(e.marked, r)
	}
	isHit := slices.ContainsFunc(e.hits, func(h hit) bool { return h.request == r })
	return e.culprit != "" && (e.isCulprit(r) && (isHit || e.cause == queueing || e.cause == batchSize) || e.cause == coldStart && isHit)
}
