package report

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/conversation"
	"github.com/tokentape/tokentape/analyze/query"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/printable"
)

// findDifferences reads the turns before and after each cache break again, and returns what changed, by the later turn.
func findDifferences(ctx context.Context, source run.Source, turns []*analyze.Request) (map[*analyze.Request]conversation.Difference, error) {
	const maxShown = 20 // each takes the memory of two prompts
	var broken []*analyze.Request
	var names []string
	for _, r := range turns {
		if r.CacheBreak != nil && r.Continues != nil && len(broken) < maxShown {
			broken = append(broken, r)
			names = append(names, *r.Continues, nameWithFile(r))
		}
	}
	source.Filter = spanOf(broken)
	streams, err := findStreams(ctx, source, names)
	differences := map[*analyze.Request]conversation.Difference{}
	for _, r := range broken {
		if before, now := streams[*r.Continues], streams[nameWithFile(r)]; before != nil && now != nil {
			differences[r] = conversation.DifferenceBehind(conversation.Cause(r.CacheBreak.Cause), before, now)
		}
	}
	return differences, err
}

// spanOf returns a filter that keeps the turns and those before them, and spares reading most of a tape.
func spanOf(turns []*analyze.Request) (span query.Filter) {
	const longestTurn = time.Hour
	for i, r := range turns {
		if r.StartUnixNS == nil || r.Idle == nil {
			return query.Filter{}
		}
		start := time.Unix(0, *r.StartUnixNS)
		since := start.Add(-time.Duration(*r.Idle*float64(time.Millisecond)) - longestTurn)
		if i == 0 || since.Before(span.Since) {
			span.Since = since
		}
		if until := start.Add(time.Minute); until.After(span.Until) {
			span.Until = until
		}
	}
	return span
}

func nameWithFile(r *analyze.Request) string { return r.File + ":" + r.Name() }

// findStreams returns the streams of the requests that have these names, with or without their file.
func findStreams(ctx context.Context, source run.Source, names []string) (map[string]*stream.Stream, error) {
	streams := map[string]*stream.Stream{}
	if len(names) == 0 {
		return streams, nil
	}
	source.NeedsConversations = false
	source.Input.Notify = nil
	keepIfNamed := func(g analyze.Generation) *stream.Stream {
		if slices.Contains(names, g.Request.Name()) || slices.Contains(names, nameWithFile(g.Request)) {
			return stream.Of(g.Clone())
		}
		return nil
	}
	for item, err := range run.Map(ctx, source, keepIfNamed) {
		if err != nil {
			return streams, err
		}
		if item.Kept != nil {
			streams[item.Request.Name()] = item.Kept
			streams[nameWithFile(item.Request)] = item.Kept
		}
	}
	return streams, nil
}

// breakLine is like "system-changed at messages[0]: 2,700 tokens lost ($0.0078)".
func breakLine(b *analyze.CacheBreak) string {
	line := b.Cause + optional(" at ", b.At) + ": " + printable.Count(b.Tokens, "token") + " lost"
	if b.Cost != nil {
		line += " (" + dollars(*b.Cost) + ")"
	}
	return printable.Line(line)
}

// cacheBreak writes why the cache missed, with the few characters around the first change.
func (v viewer) cacheBreak(b *analyze.CacheBreak, difference conversation.Difference) {
	explanation := conversation.Explain(b.Cause)
	fmt.Fprintf(v.w, "  %s\n", v.style.level("warning", breakLine(b)))
	writeLabelled(v.w, "    ", "Why", explanation.Meaning)
	if difference.Before != difference.Now {
		before, now := aroundChange(difference)
		fmt.Fprintf(v.w, "    Was:   %s\n    Is:    %s\n", before, now)
	}
	writeLabelled(v.w, "    ", "Fix", explanation.Remedy)
}

func aroundChange(d conversation.Difference) (before, now string) {
	const lead, length = 24, 40
	x, y := []rune(d.Before), []rune(d.Now)
	same := 0
	for same < min(len(x), len(y)) && x[same] == y[same] {
		same++
	}
	excerpt := func(text []rune) string {
		if len(text) == 0 {
			return "nothing"
		}
		return printable.Quote(printable.Tail(string(text[:same]), lead) + printable.Head(string(text[same:]), length))
	}
	return excerpt(x), excerpt(y)
}

// dollars keeps two significant digits of a small sum.
func dollars(usd float64) string {
	const cents = 100
	switch {
	case usd >= 1000:
		return "$" + printable.Number(int64(usd+0.5))
	case usd < 0:
		return "-" + dollars(-usd)
	}
	decimals := 2
	for scaled := usd * cents; scaled > 0 && scaled < 10 && decimals < 8; scaled *= 10 {
		decimals++
	}
	return fmt.Sprintf("$%.*f", decimals, usd)
}

// turnLine is like "e3, turn 3, 2.10 s after e6 ended".
func turnLine(r *analyze.Request) string {
	if r.Turn == nil || *r.Turn == 1 {
		return ""
	}
	parts := []string{fmt.Sprintf("turn %d of %s", *r.Turn, *r.Conversation)}
	switch {
	case r.Continues != nil && r.Idle != nil:
		parts = append(parts, seconds(*r.Idle)+" after "+*r.Continues+" ended")
	case r.Continues != nil:
		parts = append(parts, "after "+*r.Continues)
	}
	return strings.Join(parts, ", ")
}

func seconds(ms float64) string { return figure(new(ms/1000)) + " s" }

// tokenParts are like "2,900 in (120 cached)" and "80 out".
func tokenParts(r *analyze.Request) (in, out string) {
	in = count(r.InputTokens) + " in"
	if r.CachedTokens != nil && (*r.CachedTokens > 0 || r.Continues != nil) {
		in += " (" + count(r.CachedTokens) + " cached)"
	}
	return in, count(r.OutputTokens) + " out"
}

func costOf(r *analyze.Request) string {
	if r.Cost == nil {
		return ""
	}
	return dollars(*r.Cost)
}
