package explain

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/tokentape/tokentape/analyze/run"
)

// A Timeline holds the facts of a run's requests. The zero value is empty.
type Timeline struct {
	// zeroNS is the wall clock at 0 on the run's clock.
	zeroNS     int64
	requests   []*request
	attributes attributes
	routes     map[route]*route
	fleets     []*fleet

	// untimed counts the generations that have no place in time.
	untimed int
	// sampleRate is the lowest share of traffic that a recorder kept, or 0 if all kept everything.
	sampleRate float64
	losses     int
}

// A route is what a request says about the server that it went to.
type route struct {
	// place packs the attributes that name a server.
	place             string
	askedModel, model string
	// answered means that the model is the server's own name for it.
	answered bool
}

// A fleet is the servers of one model. It is the part of the timeline that a cause looks at.
type fleet struct {
	timeline *Timeline
	model    string
	servers  []*server
	// requests are in order of start, and span runs from the first start to the last.
	requests []*request
	span     span
	// counts tells how many of the requests have each attribute.
	counts map[attribute]int
	normal normal
	// hits are the delays that causes have claimed, by the cause's id.
	hits map[string][]hit
}

// A server is one model at one address, or on one replica behind it.
type server struct {
	// requests are in order of start.
	requests []*request
	normal   normal
	// running counts the streams being generated, and waiting the requests before that.
	running, waiting gauge
	// work is the tokens that it generated.
	work float64
	// name is the condition that picks the server's requests, or "" in a run of one server.
	name string
	// standstills are the stretches in which it gave no output at all.
	standstills []standstill
}

// Add puts an item of a run on the timeline, with its facts. All requests are
// evidence, so the source should have NeedsAll, and the chosen ones are reported.
func (t *Timeline) Add(item run.Item, facts Facts) {
	t.losses += len(item.Losses)
	if !facts.timed {
		if facts.generation {
			t.untimed++
		}
		return
	}
	if len(t.requests) == 0 {
		t.zeroNS = facts.startNS
		t.routes = map[route]*route{}
	}
	if facts.sampleRate < cmp.Or(t.sampleRate, 1) {
		t.sampleRate = facts.sampleRate
	}
	r := new(facts.request)
	r.stalls = slices.Clone(r.stalls)
	r.chosen = item.Chosen
	r.start = time.Duration(facts.startNS - t.zeroNS).Seconds()
	r.first += r.start
	r.last += r.start
	r.end += r.start
	r.attributes = t.attributes.of(facts.url, facts.labels)
	r.route = t.routeOf(r, facts)
	t.requests = append(t.requests, r)
}

func (t *Timeline) routeOf(r *request, facts Facts) *route {
	var place []byte
	for _, a := range r.attributes {
		if t.attributes.all[a].namesServer {
			place = binary.AppendUvarint(place, uint64(a))
		}
	}
	key := route{place: string(place), askedModel: facts.askedModel, model: facts.model, answered: r.hasOutput()}
	if t.routes[key] == nil {
		t.routes[key] = new(key)
	}
	return t.routes[key]
}

func (t *Timeline) unixNS(at float64) int64 { return t.zeroNS + int64(at*1e9) }

// arrange sorts the requests into fleets and servers, and learns what is normal for each.
func (t *Timeline) arrange() {
	slices.SortStableFunc(t.requests, func(a, b *request) int { return cmp.Compare(a.start, b.start) })
	for i, r := range t.requests {
		r.order = int32(i)
	}
	t.extendOpenRequests()

	type serverKey struct{ place, model string }
	// A request that got no answer names the model as its client does, which may be an alias or nothing.
	answeredAs := map[serverKey]string{}
	for _, r := range t.requests {
		if r.route.answered {
			answeredAs[serverKey{r.route.place, r.route.askedModel}] = r.route.model
		}
	}
	fleets := map[string]*fleet{}
	servers := map[serverKey]*server{}
	for _, r := range t.requests {
		key := serverKey{r.route.place, r.route.model}
		if !r.route.answered && (key.model == "" || key.model == r.route.askedModel) {
			key.model = cmp.Or(answeredAs[serverKey{key.place, r.route.askedModel}], key.model)
		}
		f := fleets[key.model]
		if f == nil {
			f = &fleet{timeline: t, model: key.model, counts: map[attribute]int{}, hits: map[string][]hit{}}
			fleets[key.model] = f
			t.fleets = append(t.fleets, f)
		}
		if servers[key] == nil {
			servers[key] = &server{}
			f.servers = append(f.servers, servers[key])
		}
		f.add(r, servers[key])
	}
	for _, f := range t.fleets {
		f.nameServers()
		f.learn()
	}
}

// extendOpenRequests has a request that is still waiting wait until the last moment on the tape.
func (t *Timeline) extendOpenRequests() {
	var now float64
	for _, r := range t.requests {
		now = max(now, r.end)
	}
	for _, r := range t.requests {
		if r.outcome == stillOpen && !r.hasOutput() {
			r.first = now
			r.last = now
			r.end = now
		}
	}
}

func (f *fleet) add(r *request, s *server) {
	r.server = s
	s.requests = append(s.requests, r)
	f.requests = append(f.requests, r)
	f.span = span{f.requests[0].start, r.start}
	for _, a := range r.attributes {
		f.counts[a]++
	}
}

// nameServers names each server by the rarest of its attributes that some other server lacks.
func (f *fleet) nameServers() {
	known := &f.timeline.attributes
	for _, s := range f.servers {
		fewest := len(f.requests) + 1
		for _, a := range s.requests[0].attributes {
			info := known.all[a]
			if info.namesServer && known.values[info.field] > 1 && f.counts[a] < fewest {
				fewest = f.counts[a]
				s.name = known.condition(a)
			}
		}
	}
}

// occupancy is when a request that has output held a place in its server's batch.
func (r *request) occupancy() span {
	if r.lastsAfterOutput() {
		return span{r.began, r.end}
	}
	return span{r.began, r.last}
}

// load is how many streams ran beside a request that has output, itself included.
func (r *request) load() float64 {
	held := r.occupancy()
	early := r.server.running.at(held.from + held.length()/4)
	late := r.server.running.at(held.to - held.length()/4)
	return max(1, float64(early+late)/2)
}

// measureLoad works out when each request was waiting and when it was being generated.
func (s *server) measureLoad() {
	for _, r := range s.requests {
		r.began = max(r.start, r.first-float64(r.unseenTokens())*s.normal.gap)
		s.waiting.add(span{r.start, r.began})
		// A slow client's stream lasts longer on the tape than it did on the server.
		if r.hasOutput() && !r.isHeldByClient() {
			s.running.add(r.occupancy())
		}
	}
	s.work = totalSteps(s.requests)
	s.waiting.finish()
	s.running.finish()
}

// unseenTokens is how many tokens were generated before the first that the tape shows.
func (r *request) unseenTokens() int32 {
	switch {
	case !r.streamed:
		return max(r.steps, 0)
	case r.comesInBlocks():
		return r.hidden + r.firstBlock - 1
	default:
		return r.hidden
	}
}

// showsServerPace reports whether the times of a request's output are the server's own.
func (r *request) showsServerPace() bool {
	return r.streamed && r.hasOutput() && !r.isHeldByClient() && !r.comesInBlocks()
}
