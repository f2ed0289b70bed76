// Package tap turns the events of an HTTP exchange into journal records:
// it chooses what to record, takes the times, and applies redaction, limits
// and the filter.
package tap

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tokentape/tokentape/formats/redact"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record/internal/spool"
)

// Config is complete: the caller fills in defaults.
type Config struct {
	Labels, LabelHeaders map[string]string
	RedactHeaders        []string
	SampleRate           float64
	Include, Exclude     []string
	MaxBody              int64
	Logger               *slog.Logger
	// NewFilter may be nil. FilterMemory is the most that may wait for filters, or be held by them.
	NewFilter    func() Filter
	FilterMemory int64
	// An exchange is continued in a new part when it passes either of these.
	PartSize int64
	PartAge  time.Duration
}

// A Tap starts the recording of exchanges. It is safe for concurrent use.
type Tap struct {
	config           Config
	spool            *spool.Spool
	include, exclude *regexp.Regexp
	source, host     string

	budget budget
	// backlogs counts the exchanges whose end has not passed the filter.
	backlogs sync.WaitGroup
	// largeCalls has a place for each filter that may work on a large event at
	// one time. That bounds their working memory, and leaves cores to the traffic.
	largeCalls chan struct{}
	logPanic   sync.Once

	mu       sync.Mutex
	open     map[*Exchange]struct{}
	outcomes map[tape.Outcome]int64
	stopped  bool
}

// New returns a tap that writes to s.
func New(s *spool.Spool, config Config) *Tap {
	host, _ := os.Hostname() // unknown is null
	return &Tap{
		config: config, spool: s, include: pathPattern(config.Include), exclude: pathPattern(config.Exclude),
		source: "tokentape/" + tape.Release(), host: host,
		budget: budget{limit: config.FilterMemory}, largeCalls: make(chan struct{}, min(max(runtime.GOMAXPROCS(0)/2, 1), 4)),
		open: map[*Exchange]struct{}{}, outcomes: map[tape.Outcome]int64{},
	}
}

// pathPattern matches the paths that any of the patterns names, and those
// below them. A "*" stands for any text.
func pathPattern(patterns []string) *regexp.Regexp {
	if len(patterns) == 0 {
		return nil
	}
	quoted := make([]string, len(patterns))
	for i, pattern := range patterns {
		pattern = strings.ToValidUTF8(strings.Trim(pattern, "/"), "\ufffd")
		quoted[i] = strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")
	}
	return regexp.MustCompile(`^/?(` + strings.Join(quoted, "|") + `)(/|$)`)
}

func (t *Tap) wants(path string) bool {
	return (t.include == nil || t.include.MatchString(path)) &&
		(t.exclude == nil || !t.exclude.MatchString(path)) &&
		rand.Float64() < t.config.SampleRate
}

// Begin starts to record a request that has just arrived for target, and is
// sent to url, credentials and all. The tap's own labels override these. It
// returns nil, whose methods do nothing, if the request is not to be recorded.
func (t *Tap) Begin(r *http.Request, target, url string, labels map[string]string) *Exchange {
	if !t.wants(r.URL.Path) {
		return nil
	}
	id, start := t.spool.NewID()
	return t.begin(&writer{tap: t, id: id, start: start, knowsBlocked: true}, r, target, url, labels)
}

// BeginObserved is [Tap.Begin] for a request that was seen to pass at an earlier time. All its events must be given with theirs.
func (t *Tap) BeginObserved(start time.Time, r *http.Request, url string, labels map[string]string) *Exchange {
	if !t.wants(r.URL.Path) {
		return nil
	}
	return t.begin(&writer{tap: t, id: t.spool.IDAt(start), start: start}, r, r.RequestURI, url, labels)
}

// NoteLoss puts on the tape that some traffic, of unknown size, was missed.
func (t *Tap) NoteLoss(cause string) { t.spool.NoteLoss(cause) }

func (t *Tap) begin(w *writer, r *http.Request, target, url string, labels map[string]string) *Exchange {
	head := t.requestHead(r, target, url)
	head.Labels = t.labels(labels, head.Headers)
	x := &Exchange{tap: t, start: w.start, requestLength: r.ContentLength}
	x.masker = masker{secrets: redact.SecretsOf(r.Header, url, t.config.RedactHeaders...), exchangeLock: &x.mu}
	x.mu.Lock()
	defer x.mu.Unlock()
	if !t.admit(x) {
		return nil
	}
	x.masker.next = t.stagesBefore(w)
	x.begin(&head)
	return x
}

func (t *Tap) admit(x *Exchange) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.stopped {
		t.open[x] = struct{}{}
	}
	return !t.stopped
}

// stagesBefore returns the first of the stages between the masker and the writer.
func (t *Tap) stagesBefore(w *writer) stage {
	switch {
	case t.config.NewFilter == nil:
		return w
	case t.budget.reserve(exchangeOverhead):
		return newBacklog(t, &filtering{tap: t, next: w})
	default:
		return unrecorded{t}
	}
}

func (t *Tap) requestHead(r *http.Request, target, url string) tape.Request {
	head := tape.Request{
		Offset: tape.At(0), Protocol: r.Proto, Method: r.Method, Target: redact.URL(target), URL: redact.URL(url),
		Headers: t.headers(r.Header, r.TransferEncoding),
		Source:  t.source, Host: t.host, Recorder: t.spool.Recorder(), Fidelity: tape.Exact, Scrubbed: new(t.config.NewFilter != nil),
	}
	if r.Host != "" && r.ProtoMajor < 2 {
		head.Headers = slices.Insert(head.Headers, 0, redact.Headers(tape.Headers{{Name: "host", Value: r.Host}}, t.config.RedactHeaders...)...)
	}
	if t.config.SampleRate < 1 {
		head.SampleRate = new(t.config.SampleRate)
	}
	return head
}

// labels returns nil if there are none.
func (t *Tap) labels(given map[string]string, headers tape.Headers) map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, given)
	maps.Copy(labels, t.config.Labels)
	for label, header := range t.config.LabelHeaders {
		if value := headers.Get(header); value != "" {
			labels[label] = value
		}
	}
	if len(labels) == 0 {
		return nil
	}
	return labels
}

// headers puts back the Transfer-Encoding that net/http takes out.
func (t *Tap) headers(header http.Header, transferEncoding []string) tape.Headers {
	headers := redact.HTTPHeader(header, t.config.RedactHeaders...)
	for _, value := range transferEncoding {
		headers = append(headers, tape.Header{Name: "transfer-encoding", Value: value})
	}
	return headers
}

func (t *Tap) ended(x *Exchange, outcome tape.Outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.open, x)
	t.outcomes[outcome]++
}

// Backlog returns about how many bytes wait for filters, or are held by them.
func (t *Tap) Backlog() int64 { return t.budget.used.Load() }

// Counts returns how many exchanges are open, and how the others ended.
func (t *Tap) Counts() (open int, outcomes map[tape.Outcome]int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.open), maps.Clone(t.outcomes)
}

// Stop ends the open exchanges as interrupted, and waits for the filters to
// catch up. Later traffic is not recorded.
func (t *Tap) Stop(ctx context.Context) error {
	t.mu.Lock()
	t.stopped = true
	open := slices.Collect(maps.Keys(t.open))
	t.mu.Unlock()
	for _, x := range open {
		x.End(tape.Interrupted, ErrStopped, nil)
	}
	caughtUp := make(chan struct{})
	go func() {
		t.backlogs.Wait()
		close(caughtUp)
	}()
	select {
	case <-caughtUp:
	case <-ctx.Done():
	}
	if t.budget.used.Load() > 0 {
		return errors.New("gave up waiting for the scrubber; the last of the traffic is not on the tape")
	}
	return nil
}
