package compare

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/tokentape/tokentape/analyze"
)

const (
	// A lone run is cut into blocks. More would give narrower intervals, but each must be
	// long beside the time that a queue takes to forget its past, so a queued run gets fewer.
	blocks, queuedBlocks = 5, 3
	// minRequests is the least for which a lone run gets intervals.
	minRequests = 2 * blocks
	// maxSampleSize bounds the numbers kept for intervals. The figures themselves cover every request.
	maxSampleSize = 8_000_000
	sampleSize    = 16
	maxModels     = 20
)

// A side collects the requests of A or B.
type side struct {
	pooled analyze.Summarizer
	// runs gives each run's duration and throughput.
	runs   []*analyze.Summarizer
	models []string
	// stated are the runs of which there is only a summary.
	stated []*analyze.BenchmarkRun

	// samples has one request in every 2^thinning.
	samples    []sample
	seen, size int
	thinning   uint

	summary analyze.Summary
	perRun  []analyze.Summary
	// parts are the runs or, for a lone one, its blocks in order of start.
	parts  [][]sample
	queued bool

	hasUnfinished bool
	// hasBlocking means that some ok replies were not streamed.
	hasBlocking       bool
	sendsSingleTokens bool
	// survivals are those of the metric of that name.
	survivals       survivals
	survivalsMetric string
}

// A sample is what intervals need of a request.
type sample struct {
	position, run   int
	start, end      int64
	timed, streamed bool
	result          analyze.Result

	ttfb, ttft, ttfo, tpot, e2e *float64
	input, output               *int64
	itl                         []float64
}

func (s *side) add(r *analyze.Request, run, sizeLimit int) {
	s.pooled.Add(r)
	for len(s.runs) <= run {
		s.runs = append(s.runs, &analyze.Summarizer{SampleLimit: 1000})
	}
	bare := *r
	bare.TTFB, bare.TTFT, bare.TTFO, bare.TPOT, bare.ITL = nil, nil, nil, nil, nil
	s.runs[run].Add(&bare)
	if r.Model != nil && len(s.models) < maxModels && !slices.Contains(s.models, *r.Model) {
		s.models = append(s.models, *r.Model)
	}

	one := sample{
		position: s.seen, run: run, timed: r.StartUnixNS != nil && r.E2E != nil, streamed: r.Streamed, result: r.Result,
		ttfb: r.TTFB, ttft: r.TTFT, ttfo: r.TTFO, tpot: r.TPOT, e2e: r.E2E, itl: r.ITL,
		input: r.InputTokens, output: r.OutputTokens,
	}
	if r.StartUnixNS != nil {
		one.start, one.end = *r.StartUnixNS, *r.StartUnixNS
	}
	if one.timed {
		one.end += int64(math.Round(*r.E2E * 1e6))
	}
	s.seen++
	if !s.isThinned(one) {
		s.samples = append(s.samples, one)
		s.size += sampleSize + len(one.itl)
	}
	if s.size > sizeLimit && len(s.samples) >= 20*minRequests {
		s.thin()
	}
}

func (s *side) isThinned(one sample) bool { return one.position%(1<<s.thinning) != 0 }

func (s *side) thin() {
	s.thinning++
	s.samples = slices.DeleteFunc(s.samples, s.isThinned)
	s.size = 0
	for _, one := range s.samples {
		s.size += sampleSize + len(one.itl)
	}
}

func (s *side) finish(percentiles []float64) *side {
	s.pooled.Percentiles = percentiles
	s.summary = s.pooled.Summary()
	s.noteHabits()
	for _, run := range s.runs {
		if own := run.Summary(); own.Requests.Total > 0 {
			s.perRun = append(s.perRun, own)
		}
	}
	slices.SortFunc(s.samples, func(a, b sample) int {
		return cmp.Or(cmp.Compare(a.run, b.run), cmp.Compare(a.start, b.start), cmp.Compare(a.position, b.position))
	})
	if len(s.perRun) < 2 {
		s.parts = cut(s.samples, blocks)
		s.queued = isQueued(s.samples)
		if s.queued {
			s.parts = cut(s.samples, queuedBlocks)
		}
		return s
	}
	for i, one := range s.samples {
		if i == 0 || one.run != s.samples[i-1].run {
			s.parts = append(s.parts, nil)
		}
		s.parts[len(s.parts)-1] = append(s.parts[len(s.parts)-1], one)
	}
	s.sumDurations()
	return s
}

// isQueued reports whether latencies follow their neighbours' so closely that the
// run is worth under a hundred independent requests.
func isQueued(samples []sample) bool {
	var series []float64
	for _, one := range samples {
		if ms := cmp.Or(one.ttft, one.e2e); ms != nil && one.result == analyze.OK {
			series = append(series, *ms)
		}
	}
	if len(series) < minRequests {
		return false
	}
	likeness := stat.Correlation(series[1:], series[:len(series)-1], nil)
	return likeness > 0.5 && float64(len(series))*(1-likeness)/(1+likeness) < fewRequests
}

func cut(samples []sample, n int) (parts [][]sample) {
	for i := 0; i < n && len(samples) >= minRequests; i++ {
		parts = append(parts, samples[i*len(samples)/n:(i+1)*len(samples)/n])
	}
	return parts
}

// sumDurations leaves the pauses between runs out of the throughput.
func (s *side) sumDurations() {
	out, seconds := &s.summary, 0.0
	out.Duration, out.RequestThroughput, out.OutputThroughput = nil, nil, nil
	for _, own := range s.perRun {
		if own.Duration == nil {
			return
		}
		seconds += *own.Duration
	}
	out.Duration, out.RequestThroughput = &seconds, new(float64(out.Requests.OK)/seconds)
	if out.OutputTokens != nil {
		out.OutputThroughput = new(float64(*out.OutputTokens) / seconds)
	}
}

// rateParts returns what a throughput would be if each part were typical of the whole.
// Blocks are here cut by end, so that their durations add up to the run's.
func (s *side) rateParts(of func(*analyze.Summary) *float64, amount func(*sample) float64) (parts []float64) {
	if len(s.perRun) > 1 {
		for i := range s.perRun {
			if rate := of(&s.perRun[i]); rate != nil {
				parts = append(parts, *rate)
			}
		}
		return parts
	}
	timed := slices.DeleteFunc(slices.Clone(s.samples), func(one sample) bool { return !one.timed })
	if len(timed) < minRequests {
		return nil
	}
	from := timed[0].start
	slices.SortFunc(timed, func(a, b sample) int { return cmp.Compare(a.end, b.end) })
	total, window := sum(timed, amount), float64(timed[len(timed)-1].end-from)
	if total == 0 || window <= 0 {
		return nil
	}
	for _, block := range cut(timed, blocks) {
		to := block[len(block)-1].end
		surplus := sum(block, amount)/total - float64(to-from)/window
		parts = append(parts, *of(&s.summary)*math.Exp(blocks*surplus))
		from = to
	}
	return parts
}

func sum(samples []sample, amount func(*sample) float64) (total float64) {
	for i := range samples {
		total += amount(&samples[i])
	}
	return total
}
