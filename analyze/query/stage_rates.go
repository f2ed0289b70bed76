package query

import (
	"cmp"
	"slices"

	"github.com/tokentape/tokentape/analyze"
)

// A sample is what a survey keeps of a request.
type sample struct {
	start int64
	// latency is in seconds. It and the lengths are 0 if they are not known.
	latency       float32
	input, output float32
	isOK          bool
	// isLost means that the request failed or was cancelled, and isCancelled the latter.
	isLost, isCancelled bool
}

func sampleOf(r *analyze.Request) sample {
	s := sample{start: noStart, isOK: r.Result == analyze.OK, isCancelled: r.Result == analyze.Cancelled}
	s.isLost = s.isCancelled || r.Result == analyze.Failed
	if r.StartUnixNS != nil {
		s.start = *r.StartUnixNS
	}
	if r.InputTokens != nil {
		s.input = float32(*r.InputTokens)
	}
	if r.OutputTokens != nil {
		s.output = float32(*r.OutputTokens)
	}
	ms := 0.0
	if r.E2E != nil {
		ms = *r.E2E
	} else if r.TTFT != nil { // as in SGLang's files
		ms = *r.TTFT
		for _, gap := range r.ITL {
			ms += gap
		}
	}
	s.latency = float32(max(ms, 0) / 1e3)
	return s
}

// inOrderFrom sorts the samples by start, and leaves out those with none or with one before from.
func inOrderFrom(samples []sample, from int64) []sample {
	samples = slices.DeleteFunc(samples, func(s sample) bool { return s.start < from || s.start == noStart })
	slices.SortStableFunc(samples, func(a, b sample) int { return cmp.Compare(a.start, b.start) })
	return samples
}

// spansOf takes samples in order of start.
func spansOf(samples []sample) []span {
	spans := make([]span, len(samples))
	for i, s := range samples {
		start := float64(uint64(s.start-samples[0].start)) / 1e9 // unsigned, since starts may lie centuries apart
		spans[i] = span{start, start + float64(s.latency)}
	}
	return spans
}

// A measuredStage is a stage with what is needed to judge it against the others.
type measuredStage struct {
	Stage
	// replies are the spans of the ok requests that have a latency, in order of start.
	replies []span
	// ok and lost count requests. Those that the tool cut off at the stage's end are in neither.
	ok, lost int64
	// These are means over the ok requests.
	latency, input, output float64
	// earlyLatency is the median over the first third of the replies.
	earlyLatency float64
}

func (m *measuredStage) startOrLast() int64 {
	if m.StartUnixNS == nil {
		return noStart
	}
	return *m.StartUnixNS
}

func (m *measuredStage) add(s sample, at span) {
	if s.isLost {
		m.lost++
	}
	if !s.isOK {
		return
	}
	m.ok++
	m.latency += (float64(s.latency) - m.latency) / float64(m.ok)
	m.input += (float64(s.input) - m.input) / float64(m.ok)
	m.output += (float64(s.output) - m.output) / float64(m.ok)
	if s.latency > 0 {
		m.replies = append(m.replies, at)
	}
}

// measureStage takes at least one sample, in order of start.
func measureStage(samples []sample) *measuredStage {
	m := &measuredStage{Stage: Stage{StartUnixNS: new(samples[0].start)}}
	spans := spansOf(samples)
	lastStart := spans[len(spans)-1].start
	duration := slices.MaxFunc(spans, func(a, b span) int { return cmp.Compare(a.end, b.end) }).end

	var starts, ends []float64
	for i, s := range samples {
		starts = append(starts, spans[i].start)
		isCutOff := s.isCancelled && spans[i].end >= max(lastStart, duration-shortestPause)
		if isCutOff {
			continue
		}
		m.add(s, spans[i])
		if s.isOK || s.isLost {
			ends = append(ends, spans[i].end)
		}
	}
	m.AchievedRate = perSecond(float64(m.ok), duration)
	if len(samples) < fewestRequests {
		return m
	}

	switch l := loadOf(arrivalsOf(spans)); {
	case l.clients > 0:
		m.Load = new(FromClients)
		m.Clients = &l.clients
		m.OfferedRate = perSecond(float64(len(samples)), duration)
	case l.isBurst:
		m.Load = new(AllAtOnce)
		m.OfferedRate = middleRate(starts)
	default:
		m.Load = new(AtRate)
		m.OfferedRate = middleRate(starts)
		slices.Sort(ends)
		if ended := middleRate(ends); ended != nil {
			m.AchievedRate = new(*ended * float64(m.ok) / float64(len(ends)))
		}
	}
	return m
}

// middleRate is that of the middle 80% of some times, which are in order. It leaves
// out the filling and draining of the server, which would make any short stage look overloaded.
func middleRate(times []float64) *float64 {
	if len(times) < fewestRequests {
		return nil
	}
	first := len(times) / 10
	last := len(times) - 1 - first
	return perSecond(float64(last-first), times[last]-times[first])
}

func perSecond(n, seconds float64) *float64 {
	if seconds <= 0 {
		return nil
	}
	return new(n / seconds)
}

// measureStated goes by the requests' times or, where the file has none, by what it states.
func measureStated(stated *statedStage, from int64) *measuredStage {
	if stated.start != noStart {
		if timed := inOrderFrom(stated.samples, from); len(timed) > 0 {
			return measureStage(timed)
		}
		return &measuredStage{}
	}
	m := &measuredStage{Stage: Stage{OfferedRate: stated.RequestRate}}
	switch {
	case stated.Clients > 0:
		m.Load = new(FromClients)
		m.Clients = &stated.Clients
	case stated.RequestRate != nil:
		m.Load = new(AtRate)
	case stated.AllAtOnce:
		m.Load = new(AllAtOnce)
	}
	for i, s := range stated.samples {
		due := 0.0 // files list requests in the order of sending
		if stated.RequestRate != nil {
			due = float64(i) / *stated.RequestRate
		}
		m.add(s, span{due, due + float64(s.latency)})
	}
	if stated.Duration != nil && len(stated.samples) == stated.Requests {
		m.AchievedRate = perSecond(float64(m.ok), *stated.Duration)
	}
	return m
}
