package compare

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze/internal/stats"
	"github.com/tokentape/tokentape/formats/printable"
)

// fewRequests is where blocks get too short to be independent under any load.
const fewRequests = 100

// warnings lists what makes a comparison weak or unfair.
func warnings(a, b *side, changes []Change) []string {
	if a.isStated() || b.isStated() {
		return statedWarnings(a, b)
	}
	if a.summary.Requests.Total == 0 || b.summary.Requests.Total == 0 {
		return []string{"Only one side has these requests."}
	}
	all := []string{
		tooFew(a, b, changes),
		differ("The models differ", slices.Sorted(slices.Values(a.models)), slices.Sorted(slices.Values(b.models))),
		lengthsDiffer("prompts", a, b, func(s *sample) *int64 { return s.input }),
		lengthsDiffer("replies", a, b, func(s *sample) *int64 { return s.output }),
		arrivalsDiffer(a, b),
		differ("Tokens were counted differently", slices.Sorted(maps.Keys(a.summary.TokenSources)), slices.Sorted(maps.Keys(b.summary.TokenSources))),
		differ("Different tools took the times, each by its own rules", a.tools(), b.tools()),
		a.incomplete("A"), b.incomplete("B"),
		a.leftOutSummaries("A"), b.leftOutSummaries("B"),
	}
	if a.queued || b.queued {
		all = append(all, "Latencies rise and fall together, as in a queue, so these runs tell little; make them longer, or repeat them.")
	}
	if (len(a.perRun) > 1) != (len(b.perRun) > 1) {
		all = append(all, "One side has a single run, whose variation from run to run is not in the intervals.")
	}
	return slices.DeleteFunc(all, func(text string) bool { return text == "" })
}

func tooFew(a, b *side, changes []Change) string {
	var thin []string
	for _, c := range changes {
		if _, statistic, _ := strings.Cut(c.Name, "."); c.Thin && !slices.Contains(thin, statistic) {
			thin = append(thin, statistic)
		}
	}
	counts := fmt.Sprintf("Few samples (%s and %s ok requests): ", printable.Number(a.summary.Requests.OK), printable.Number(b.summary.Requests.OK))
	switch {
	case len(a.parts) < 2 || len(b.parts) < 2:
		return counts + fmt.Sprintf("intervals need %d a side, or several runs.", minRequests)
	case min(a.summary.Requests.OK, b.summary.Requests.OK) < fewRequests:
		return counts + "only large changes will show."
	case thin != nil:
		return counts + fmt.Sprintf("fewer than %d lie beyond %s.", minTail, strings.Join(thin, " and "))
	}
	return ""
}

func differ(what string, a, b []string) string {
	if len(a) == 0 || len(b) == 0 || slices.Equal(a, b) {
		return ""
	}
	return fmt.Sprintf("%s: %s in A, %s in B.", what, printable.Head(strings.Join(a, ", "), 80), printable.Head(strings.Join(b, ", "), 80))
}

// tools lists what measured the side's requests: benchmarks that kept no bytes, or else tokentape.
func (s *side) tools() (names []string) {
	for _, run := range s.summary.Benchmarks {
		names = append(names, run.Tool)
	}
	if names == nil {
		return []string{"tokentape"}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// lengthsDiffer notes mean lengths that are over a tenth apart, unless chance explains that.
func lengthsDiffer(what string, a, b *side, tokens func(*sample) *int64) string {
	add := func(s *sample, d *stats.Distribution) {
		if n := tokens(s); n != nil {
			d.Add(float64(*n))
		}
	}
	var means [2]stats.Estimate
	for i, s := range [...]*side{a, b} {
		whole := (&side{parts: [][]sample{s.samples}}).describeParts(add, (*stats.Distribution).Mean)
		if len(whole) == 0 {
			return ""
		}
		means[i] = stats.Estimate{Value: whole[0], Parts: s.describeParts(add, (*stats.Distribution).Mean)}
	}
	low, high, ok := stats.Interval(means[0], means[1], confidence)
	if math.Abs(means[1].Value-means[0].Value) <= means[0].Value/10 || ok && low <= 0 && high >= 0 {
		return ""
	}
	return fmt.Sprintf("The workloads differ: %s average %.0f tokens in A and %.0f in B.", what, means[0].Value, means[1].Value)
}

// arrivalsDiffer allows a fifth, or three standard deviations of Poisson arrivals.
func arrivalsDiffer(a, b *side) string {
	rateA, rateB := a.arrivalRate(), b.arrivalRate()
	chance := 3 * math.Sqrt(1/float64(len(a.samples))+1/float64(len(b.samples)))
	if rateA == 0 || rateB == 0 || math.Abs(math.Log(rateB/rateA)) <= max(0.2, chance) {
		return ""
	}
	return fmt.Sprintf("The workloads differ, unless clients waited for replies: %.3g requests/s arrived in A and %.3g in B.", rateA, rateB)
}

// arrivalRate is per second, or 0 where requests have no times or came in one burst.
func (s *side) arrivalRate() float64 {
	var gaps, nanoseconds float64
	for i := 1; i < len(s.samples); i++ {
		if this, before := &s.samples[i], &s.samples[i-1]; this.timed && before.timed && this.run == before.run {
			gaps, nanoseconds = gaps+1, nanoseconds+float64(this.start-before.start)
		}
	}
	if s.summary.Duration == nil || nanoseconds/1e9 < *s.summary.Duration/10 {
		return 0
	}
	return math.Ldexp(gaps, int(s.thinning)) / nanoseconds * 1e9
}

func (s *side) incomplete(name string) string {
	switch summary := &s.summary; {
	case summary.SampleRate != nil || summary.Losses > 0:
		return name + " was sampled or has losses, so its throughput is too low."
	case summary.OutputTokens != nil && *summary.TokenCoverage < 1:
		return fmt.Sprintf("Token counts, and so TPOT and output throughput, cover only %.0f%% of %s's ok requests.", math.Floor(100**summary.TokenCoverage), name)
	}
	return ""
}
