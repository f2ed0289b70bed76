package watch

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/query"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/formats/printable"
)

// Metrics are a watcher's figures for Prometheus. The zero value is ready for [Options].
type Metrics struct {
	registry *prometheus.Registry
	by       query.GroupBy
	// groups are by their label values, joined.
	groups map[string]*groupMetrics
	levels map[string]string

	ttft, tpot, itl, e2e, unfinished *prometheus.HistogramVec
	requests, tokens, findings, cost *prometheus.CounterVec
	gaps                             prometheus.Counter
	open, oldest, longestSilence     prometheus.Gauge
}

// groupMetrics spare each request the lookups by label.
type groupMetrics struct {
	labels               []string
	ttft, tpot, itl, e2e prometheus.Observer
}

const (
	// mostGroups bounds the series, since clients choose models and labels. Later groups count as one.
	mostGroups  = 100
	otherGroup  = "other"
	labelLength = 100
)

var (
	waitBuckets  = []float64{.01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320}
	tokenBuckets = []float64{.001, .0025, .005, .01, .015, .02, .03, .05, .075, .1, .2, .5, 1, 2.5, 10}
	notInName    = regexp.MustCompile(`\W`)
)

// labelNames turns labels.tenant into tenant, and keeps a name that our own labels have apart from them.
func labelNames(by query.GroupBy) (names []string) {
	for _, name := range by.Names() {
		short := notInName.ReplaceAllString(strings.TrimPrefix(name, "labels."), "_")
		isTaken := slices.Contains(names, short) || slices.Contains([]string{"result", "type", "check", "level", "le", "job", "instance"}, short)
		if isTaken || strings.IndexAny(short, "_0123456789") == 0 {
			short = "by_" + notInName.ReplaceAllString(name, "_")
		}
		names = append(names, short)
	}
	return names
}

func (m *Metrics) register(by query.GroupBy) error {
	m.by = by
	m.groups = map[string]*groupMetrics{}
	m.levels = map[string]string{}
	for _, c := range analyze.Checks() {
		m.levels[c.ID] = c.Level
	}
	names := labelNames(by)
	all := []prometheus.Collector{collectors.NewProcessCollector(collectors.ProcessCollectorOpts{})}
	histogram := func(name, help string, buckets []float64, more ...string) *prometheus.HistogramVec {
		h := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, slices.Concat(names, more))
		all = append(all, h)
		return h
	}
	counter := func(name, help string, more ...string) *prometheus.CounterVec {
		c := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, slices.Concat(names, more))
		all = append(all, c)
		return c
	}
	gauge := func(name, help string) prometheus.Gauge {
		g := prometheus.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
		all = append(all, g)
		return g
	}
	m.ttft = histogram("tokentape_ttft_seconds", "Time to the first token, of ok requests.", waitBuckets)
	m.tpot = histogram("tokentape_tpot_seconds", "Time per output token after the first, of ok requests.", tokenBuckets)
	m.itl = histogram("tokentape_itl_seconds", "Gaps between events with output, of ok requests.", tokenBuckets)
	m.e2e = histogram("tokentape_e2e_seconds", "Time to the end, of ok requests.", waitBuckets)
	m.unfinished = histogram("tokentape_unfinished_seconds", "Time until a request failed or its client gave up.", waitBuckets, "result")
	m.requests = counter("tokentape_requests_total", "Requests that have ended.", "result")
	m.tokens = counter("tokentape_tokens_total", "Tokens of the requests that have a count. Cached ones are among the input.", "type")
	m.findings = counter("tokentape_findings_total", "Requests that failed a check.", "check", "level")
	m.cost = counter("tokentape_cost_usd_total", "Cost of the requests that --prices covers.")
	m.open = gauge("tokentape_open_requests", "Requests that have not ended.")
	m.oldest = gauge("tokentape_oldest_open_request_age_seconds", "Age of the oldest open request, or 0 if there is none.")
	m.longestSilence = gauge("tokentape_longest_silence_seconds", "Longest time that an open request has gone without output.")
	m.gaps = prometheus.NewCounter(prometheus.CounterOpts{Name: "tokentape_recording_gaps_total", Help: "Notes of traffic that the recorder lost."})
	m.registry = prometheus.NewRegistry()
	for _, collector := range append(all, m.gaps) {
		if err := m.registry.Register(collector); err != nil {
			return fmt.Errorf("--group-by cannot be made into labels: %w", err)
		}
	}
	return nil
}

// Handler serves /metrics, once a watcher has been made. Exemplars are in the OpenMetrics form only.
func (m *Metrics) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{EnableOpenMetrics: true}))
	return mux
}

func (m *Metrics) groupOf(r *analyze.Request, outline *query.RunOutline) *groupMetrics {
	labels := m.by.ValuesOf(r, outline)
	for i := range labels {
		labels[i] = printable.Line(printable.Head(labels[i], labelLength))
	}
	if m.groups[strings.Join(labels, "\n")] == nil && len(m.groups) >= mostGroups {
		labels = slices.Repeat([]string{otherGroup}, len(labels))
	}
	key := strings.Join(labels, "\n")
	if m.groups[key] == nil {
		m.groups[key] = m.newGroup(labels)
	}
	return m.groups[key]
}

func (m *Metrics) newGroup(labels []string) *groupMetrics {
	g := &groupMetrics{
		labels: labels,
		ttft:   m.ttft.WithLabelValues(labels...),
		tpot:   m.tpot.WithLabelValues(labels...),
		itl:    m.itl.WithLabelValues(labels...),
		e2e:    m.e2e.WithLabelValues(labels...),
	}
	// A series that starts at 0 lets rate() see its first failure.
	for _, result := range []analyze.Result{analyze.OK, analyze.Failed, analyze.Cancelled, analyze.Interrupted} {
		m.requests.WithLabelValues(g.with(string(result))...)
	}
	return g
}

func (g *groupMetrics) with(more ...string) []string { return slices.Concat(g.labels, more) }

func (m *Metrics) add(item run.Item, outline *query.RunOutline) {
	m.gaps.Add(float64(len(item.Losses)))
	r := item.Request
	if r == nil || r.Dialect == analyze.UnknownDialect {
		return
	}
	g := m.groupOf(r, outline)
	// An exemplar's labels may have 128 characters in all.
	exemplar := prometheus.Labels{"exchange": printable.Head(printable.Line(r.Name()), labelLength)}
	count := func(counter prometheus.Counter) { counter.(prometheus.ExemplarAdder).AddWithExemplar(1, exemplar) }
	observe := func(histogram prometheus.Observer, ms *float64) {
		if ms != nil {
			histogram.(prometheus.ExemplarObserver).ObserveWithExemplar(*ms/1000, exemplar)
		}
	}
	count(m.requests.WithLabelValues(g.with(string(r.Result))...))
	for _, id := range r.Findings {
		count(m.findings.WithLabelValues(g.with(id, m.levels[id])...))
	}
	m.addTokens(g, r)
	if r.WentBadly() {
		observe(m.unfinished.WithLabelValues(g.with(string(r.Result))...), r.E2E)
	}
	if r.Result != analyze.OK {
		return
	}
	observe(g.ttft, r.TTFT)
	observe(g.tpot, r.TPOT)
	observe(g.e2e, r.E2E)
	if len(r.ITL) == 0 {
		return
	}
	// Only the longest gap is worth an exemplar.
	longest := slices.Index(r.ITL, slices.Max(r.ITL))
	for i, gap := range r.ITL {
		if i != longest {
			g.itl.Observe(gap / 1000)
		}
	}
	observe(g.itl, &r.ITL[longest])
}

func (m *Metrics) addTokens(g *groupMetrics, r *analyze.Request) {
	for kind, tokens := range map[string]*int64{"input": r.InputTokens, "cached": r.CachedTokens, "output": r.OutputTokens} {
		if tokens != nil && *tokens >= 0 {
			m.tokens.WithLabelValues(g.with(kind)...).Add(float64(*tokens))
		}
	}
	if r.Cost != nil && *r.Cost >= 0 {
		m.cost.WithLabelValues(g.labels...).Add(*r.Cost)
	}
}

func (m *Metrics) setOpen(requests []OpenRequest) {
	var oldest, longestSilence float64
	for _, r := range requests {
		oldest = max(oldest, r.Age.Seconds())
		longestSilence = max(longestSilence, r.Silence.Seconds())
	}
	m.open.Set(float64(len(requests)))
	m.oldest.Set(oldest)
	m.longestSilence.Set(longestSilence)
}
