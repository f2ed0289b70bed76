package compare

import (
	"context"
	"fmt"
	"hash/maphash"
	"strings"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/conversation"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/tape"
)

// A hop is a request on one side of a gateway. It takes about 450 bytes, and holds no words.
type hop struct {
	Place
	chosen bool
	result analyze.Result
	// failure is the cause, if it failed.
	failure  string
	findings []string

	// start and end are on its own recorder's clock. Without times, requests count as an hour apart.
	start, end time.Duration
	timed      bool
	ttft, e2e  *float64

	ids   []uint64
	gist  conversation.Gist
	ask   Ask
	reply Reply

	// attempts are the inner requests of an outer one, in order. The last is its pair.
	attempts   []*hop
	pairedByID bool
	// isTaken means that an inner request is among some outer one's attempts.
	isTaken bool
}

// A Place is where to find a request.
type Place struct {
	File string `json:"file"`
	// Exchange is as "tokentape show" takes it.
	Exchange string `json:"exchange"`
}

func (h *hop) pair() *hop { return h.attempts[len(h.attempts)-1] }

// readHops reads one side. What the filters leave out is paired too, or its other half would seem to be alone.
func readHops(ctx context.Context, source run.Source) (hops []*hop, losses int, err error) {
	source.NeedsAll = true
	source.NeedsBytes = true
	for item, err := range run.Map(ctx, source, newHop) {
		if err != nil {
			return nil, 0, err
		}
		losses += len(item.Losses)
		h := item.Kept
		if h == nil {
			continue
		}
		h.chosen = item.Chosen
		h.findings = item.Request.Findings
		if !h.timed {
			h.start = time.Duration(len(hops)) * time.Hour
			h.end = h.start
		}
		hops = append(hops, h)
	}
	if len(hops) == 0 {
		return nil, 0, fmt.Errorf("%s: there are no requests to pair; check the path", strings.Join(source.Paths, ", "))
	}
	return hops, losses, nil
}

func newHop(g analyze.Generation) *hop {
	r := g.Request
	if r.Dialect == analyze.UnknownDialect {
		return nil
	}
	s := stream.Of(g)
	h := &hop{
		Place:  Place{File: r.File, Exchange: r.Name()},
		result: r.Result,
		ttft:   r.TTFT,
		e2e:    r.E2E,
		ids:    idsOf(s),
		gist:   conversation.GistOf(s),
		reply:  ReplyOf(r, s),
	}
	h.ask = askOf(s, h.gist)
	if r.Result == analyze.Failed {
		h.failure = r.FailureCause()
	}
	if r.StartUnixNS != nil && r.E2E != nil {
		h.timed = true
		h.start = time.Duration(*r.StartUnixNS)
		h.end = h.start + time.Duration(*r.E2E*float64(time.Millisecond))
	}
	return h
}

var idSeed = maphash.MakeSeed()

// idsOf hashes every id that a gateway might pass on, in either direction and under any header's name.
func idsOf(s *stream.Stream) (ids []uint64) {
	// Shorter ids are counters, which the two sides may share by chance.
	const shortest = 8
	add := func(id string) {
		if len(id) >= shortest && id != tape.Redacted {
			ids = append(ids, maphash.String(idSeed, id))
		}
	}
	add(s.ResponseID)
	for _, headers := range [...]tape.Headers{s.Exchange.Request.Headers, s.Exchange.Response.Headers} {
		for _, header := range headers {
			name := strings.ReplaceAll(header.Name, "-", "")
			if strings.HasSuffix(name, "requestid") || strings.HasSuffix(name, "correlationid") {
				add(header.Value)
			}
		}
	}
	// A traceparent is VERSION-TRACE-SPAN-FLAGS, and each hop has a span of its own.
	if fields := strings.Split(s.Exchange.Request.Headers.Get("traceparent"), "-"); len(fields) > 1 {
		add(fields[1])
	}
	return ids
}
