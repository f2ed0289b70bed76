// Package tap turns the events of an HTTP exchange into journal records:
// it chooses what to record, takes the times, and applies redaction, limits
// and the filter.
package tap

import (
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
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
	NewFilter            func() Filter
	Logger               *slog.Logger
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
	logPanic         sync.Once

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
// sent to url. It returns nil, whose methods do nothing, if the request is not
// to be recorded.
func (t *Tap) Begin(r *http.Request, target, url string) *Exchange {
	if !t.wants(r.URL.Path) {
		return nil
	}
	id, start := t.spool.NewID()
	x := &Exchange{tap: t, start: start, id: id, requestLength: r.ContentLength, head: t.requestHead(r, target, url)}
	x.secrets = redact.SecretsOf(r.Header, r.URL.Query(), t.config.RedactHeaders...)
	x.mu.Lock()
	defer x.mu.Unlock()
	t.mu.Lock()
	stopped := t.stopped
	if !stopped {
		t.open[x] = struct{}{}
	}
	t.mu.Unlock()
	if stopped {
		return nil
	}
	x.begin()
	return x
}

func (t *Tap) requestHead(r *http.Request, target, url string) tape.Request {
	head := tape.Request{
		Offset: tape.At(0), Protocol: r.Proto, Method: r.Method, Target: redact.URL(target), URL: redact.URL(url),
		Headers: t.headers(r.Header, r.TransferEncoding), Labels: maps.Clone(t.config.Labels),
		Source: t.source, Host: t.host, Recorder: t.spool.Recorder(), Fidelity: tape.Exact, Scrubbed: new(t.config.NewFilter != nil),
	}
	if r.Host != "" && r.ProtoMajor < 2 {
		head.Headers = slices.Insert(head.Headers, 0, redact.Headers(tape.Headers{{Name: "host", Value: r.Host}}, t.config.RedactHeaders...)...)
	}
	for label, header := range t.config.LabelHeaders {
		if value := head.Headers.Get(header); value != "" {
			if head.Labels == nil {
				head.Labels = map[string]string{}
			}
			head.Labels[label] = value
		}
	}
	if t.config.SampleRate < 1 {
		head.SampleRate = new(t.config.SampleRate)
	}
	return head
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

// Counts returns how many exchanges are open, and how the others ended.
func (t *Tap) Counts() (open int, outcomes map[tape.Outcome]int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.open), maps.Clone(t.outcomes)
}

// Stop ends the open exchanges as interrupted. Later traffic is not recorded.
func (t *Tap) Stop() {
	t.mu.Lock()
	t.stopped = true
	open := slices.Collect(maps.Keys(t.open))
	t.mu.Unlock()
	for _, x := range open {
		x.End(tape.Interrupted, ErrStopped, nil)
	}
}
