package html

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"sort"
	"sync"

	"github.com/tokentape/tokentape/analyze"
)

// How many requests a page lists for each reason, at most.
const (
	sampleSize = 5000
	slowest    = 100 // by each of TTFT, TPOT and E2E
	examples   = 50  // of each finding, and of each way to end badly
)

const sampled = "sample"

// A claim is a reason to list a request. Of those with one reason, the lowest ranks are kept.
type claim struct {
	reason string
	places int
	rank   float64
}

// claimsOf starts with the claim to a place in the sample, whose rank is a
// hash, so that the same input always gives the same page.
func claimsOf(r *analyze.Request) []claim {
	sum := sha256.Sum256(fmt.Append(nil, r.Exchange, r.Index, *cmp.Or(r.Inference, new(0)), *cmp.Or(r.StartUnixNS, new(int64))))
	hash := float64(binary.BigEndian.Uint64(sum[:]))
	claims := []claim{{sampled, sampleSize, hash}}
	for _, id := range r.Findings {
		claims = append(claims, claim{id, examples, hash})
	}
	// Those that went badly have places of their own among the slowest, so that neither kind crowds out the other.
	kind := ""
	if r.Result != analyze.OK {
		kind = "unfinished "
		claims = append(claims, claim{endingOf(r), examples, hash}, claim{"unfinished for model " + modelBucket(r), examples, hash})
	}
	for i, latency := range [...]*float64{r.TTFT, r.TPOT, r.E2E} {
		if latency != nil {
			claims = append(claims, claim{kind + [...]string{"TTFT", "TPOT", "E2E"}[i], slowest, -*latency})
		}
	}
	if r.CacheBreak != nil {
		claims = append(claims, claim{"cache: " + r.CacheBreak.Cause, examples, -float64(r.CacheBreak.Tokens)})
	}
	if r.Cost != nil {
		claims = append(claims, claim{"cost", examples, -*r.Cost})
	}
	return claims
}

func endingOf(r *analyze.Request) string {
	if r.Result == analyze.Failed {
		return "failed: " + r.FailureCause()
	}
	return string(r.Result)
}

// modelBucket gives a rare model's failures places of their own, and keeps the number of reasons bounded.
func modelBucket(r *analyze.Request) string {
	const buckets = 32
	sum := sha256.Sum256([]byte(optional(r.Model)))
	return fmt.Sprint(sum[0] % buckets)
}

type entry struct {
	claims []claim
	row    row
	trace  *trace
	order  int
}

type rankedEntry struct {
	rank float64
	*entry
}

// A listing chooses the requests that a page shows one by one.
type listing struct {
	mutex    sync.Mutex
	byReason map[string][]rankedEntry // in order of rank
	added    int
}

// wants reports whether add would keep a request now. Places only get harder to
// win, so a worker that runs ahead never passes over one that is wanted later.
func (l *listing) wants(claims []claim) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.ContainsFunc(claims, l.wins)
}

func (l *listing) wins(c claim) bool {
	places := l.byReason[c.reason]
	return len(places) < c.places || c.rank < places[len(places)-1].rank
}

func (l *listing) add(e *entry) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.byReason == nil {
		l.byReason = map[string][]rankedEntry{}
	}
	e.order = l.added
	l.added++
	for _, c := range e.claims {
		if l.wins(c) {
			places := l.byReason[c.reason]
			at := sort.Search(len(places), func(i int) bool { return places[i].rank > c.rank })
			places = slices.Insert(places, at, rankedEntry{c.rank, e})
			l.byReason[c.reason] = places[:min(len(places), c.places)]
		}
	}
}

// notable returns the first of each reason but the sample, then the second of each, and so on.
func (l *listing) notable() []*entry {
	var entries []*entry
	reasons := sortedKeys(l.byReason)
	for i := range max(slowest, examples) {
		for _, reason := range reasons {
			if places := l.byReason[reason]; reason != sampled && i < len(places) {
				entries = append(entries, places[i].entry)
			}
		}
	}
	return entries
}

type listingData struct {
	// Requests are in input order.
	Requests []*listedRequest `json:"requests"`
}

type listedRequest struct {
	Row json.RawMessage `json:"row"`
	// Sampled marks the requests that together are a fair sample.
	Sampled bool            `json:"sampled,omitempty"`
	Trace   json.RawMessage `json:"trace,omitempty"`
	order   int
}

// data spends a budget of bytes: up to half on the notable requests, then on
// the sample's rows, then on whatever traces are still missing.
func (l *listing) data(budget int) (listingData, error) {
	p := packer{listed: map[*entry]*listedRequest{}, room: budget / 2}
	notable := l.notable()
	for _, e := range notable {
		p.addTrace(e)
	}
	p.room += budget / 2
	for _, ranked := range l.byReason[sampled] {
		listed := p.addRow(ranked.entry)
		if listed == nil {
			break
		}
		listed.Sampled = true
	}
	for _, e := range notable {
		p.addTrace(e)
	}
	for _, ranked := range l.byReason[sampled] {
		p.addTrace(ranked.entry)
	}
	requests := []*listedRequest{}
	for _, listed := range p.listed {
		requests = append(requests, listed)
	}
	slices.SortFunc(requests, func(a, b *listedRequest) int { return a.order - b.order })
	return listingData{requests}, p.err
}

// A packer encodes requests for as long as there is room.
type packer struct {
	listed map[*entry]*listedRequest
	room   int
	err    error
}

func (p *packer) addRow(e *entry) *listedRequest {
	if p.listed[e] == nil {
		if encoded := p.encode(e.row); encoded != nil {
			p.listed[e] = &listedRequest{Row: encoded, order: e.order}
		}
	}
	return p.listed[e]
}

func (p *packer) addTrace(e *entry) {
	if listed := p.addRow(e); listed != nil && listed.Trace == nil && e.trace != nil {
		listed.Trace = p.encode(e.trace)
	}
}

// encode returns nil if the value does not fit.
func (p *packer) encode(value any) json.RawMessage {
	const keys = len(`{"row":,"sampled":true},`)
	encoded, err := json.Marshal(value)
	p.err = cmp.Or(p.err, err)
	if len(encoded)+keys > p.room {
		return nil
	}
	p.room -= len(encoded) + keys
	return encoded
}
