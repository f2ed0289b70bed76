package report

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/conversation"
	"github.com/tokentape/tokentape/analyze/query"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/printable"
)

// A Conversation is all the turns of one, to be shown as a transcript.
type Conversation struct {
	name        string
	turns       []shownTurn
	differences map[*analyze.Request]conversation.Difference
	// beganEarlier means that some turn has a history that nothing in the input accounts for.
	beganEarlier atomic.Bool
}

type shownTurn struct {
	*analyze.Request
	speeches []speech
}

// FindConversation returns the conversation of the exchange that [Find] finds. The source must
// be shared. Each message is kept once, and unless all is set, only its beginning.
func FindConversation(ctx context.Context, source run.Source, id string, all bool) (*Conversation, error) {
	source.NeedsConversations = true
	x, err := findOne(ctx, source, id)
	if err != nil {
		return nil, err
	}
	member := x.generations[0].Request
	if member.Conversation == nil {
		return nil, fmt.Errorf("%s is not known to be a turn of a conversation; leave out --conversation", printable.Line(member.Name()))
	}
	c := &Conversation{name: *member.Conversation}
	source.Filter = query.Filter{}
	source.Input.Notify = nil
	source.Analyze.Text = true
	for item, err := range run.Map(ctx, source, func(g analyze.Generation) []speech { return c.transcribe(g, transcriber{all}) }) {
		if err != nil {
			return nil, err
		}
		if item.Request != nil && c.has(item.Request) {
			item.Request.Content = nil
			c.turns = append(c.turns, shownTurn{item.Request, item.Kept})
		}
	}
	slices.SortStableFunc(c.turns, compareTurns)
	var requests []*analyze.Request
	for _, t := range c.turns {
		requests = append(requests, t.Request)
	}
	c.differences, err = findDifferences(ctx, source, requests)
	return c, err
}

func (c *Conversation) has(r *analyze.Request) bool {
	return r.Conversation != nil && *r.Conversation == c.name
}

func compareTurns(a, b shownTurn) int {
	if a.StartUnixNS != nil && b.StartUnixNS != nil && *a.StartUnixNS != *b.StartUnixNS {
		return cmp.Compare(*a.StartUnixNS, *b.StartUnixNS)
	}
	return cmp.Compare(*a.Turn, *b.Turn)
}

func (c *Conversation) transcribe(g analyze.Generation, t transcriber) []speech {
	s := stream.Of(g)
	if !c.has(g.Request) || g.Request.Content == nil {
		return nil
	}
	chat, _ := s.Request.Chat(s.Dialect)
	if g.Request.Continues == nil && s.Kept == nil && chat.HasHistory() {
		c.beganEarlier.Store(true)
	}
	if g.Request.Continues == nil || s.Kept != nil {
		return append(t.prompt(s, &chat), t.reply(g.Request.Content)...)
	}
	return append(t.news(&chat), t.reply(g.Request.Content)...)
}

// WriteText writes the totals, and then each turn's figures and what it added.
func (c *Conversation) WriteText(w io.Writer, style Style) {
	v := viewer{w: w, style: style}
	totals := c.totals()
	totals.write(w)
	for i, t := range c.turns {
		v.heading(fmt.Sprintf("Turn %d: %s", *t.Turn, printable.Line(t.Name())))
		for _, line := range c.describeTurn(i) {
			fmt.Fprintln(w, "  "+style.dim(printable.Line(line)))
		}
		if t.CacheBreak != nil {
			v.cacheBreak(t.CacheBreak, c.differences[t.Request])
		}
		v.speeches(t.speeches)
	}
}

func (c *Conversation) describeTurn(i int) []string {
	t := c.turns[i]
	var idle, branch string
	if t.Idle != nil {
		idle = seconds(*t.Idle) + " after the last reply"
	}
	if t.Continues != nil && i > 0 && !isNamed(c.turns[i-1].Request, *t.Continues) {
		branch = "continues " + *t.Continues
	}
	in, out := tokenParts(t.Request)
	lines := []string{
		joinParts(startOf(t.Request), idle, branch),
		joinParts(timed("TTFT", t.TTFT), timed("E2E", t.E2E), in, out, costOf(t.Request)),
	}
	if t.Result != analyze.OK {
		lines = append(lines, joinParts(string(t.Result), optional("", t.Error)))
	}
	for _, id := range t.Findings {
		if level := checkOf(analyze.Evidence{Check: id}).Level; level != "note" {
			lines = append(lines, level+" "+id)
		}
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

func isNamed(r *analyze.Request, name string) bool {
	return name == r.Name() || name == nameWithFile(r)
}

// timeSpent divides the conversation's milliseconds. Retries and branches may overlap, and such time counts once.
func (c *Conversation) timeSpent() (answering, idle float64) {
	var origin *int64
	var busyUntil float64
	for _, t := range c.turns {
		if t.StartUnixNS == nil {
			continue
		}
		origin = cmp.Or(origin, t.StartUnixNS)
		start := float64(*t.StartUnixNS-*origin) / float64(time.Millisecond)
		idle += max(start-busyUntil, 0)
		busyUntil = max(busyUntil, start+*cmp.Or(t.E2E, new(0.0)))
	}
	return busyUntil - idle, idle
}

func (c *Conversation) totals() table {
	tally := analyze.Tally{HasPrices: true}
	for _, t := range c.turns {
		tally.Add(t.Request)
	}
	f := tally.Figures()
	facts := table{align: "ll"}
	facts.add("Conversation", printable.Line(c.name))
	facts.add("Requests", printable.Number(f.Requests.Total)+": "+results(f.Requests))
	if c.beganEarlier.Load() {
		facts.add("Incomplete", "an earlier turn is not in the input; try the whole folder")
	}
	if f.Duration != nil {
		answering, idle := c.timeSpent()
		facts.add("Time", fmt.Sprintf("%s s: %s in requests, %s between turns", figure(f.Duration), seconds(answering), seconds(idle)))
	}
	if f.OutputTokens != nil {
		facts.add("Tokens", count(f.InputTokens)+" in, "+count(f.OutputTokens)+" out")
	}
	if line := cacheLine(&f); line != "" {
		facts.add("Cache", line)
	}
	if f.Cost != nil {
		facts.add("Cost", costLine(f.Cost))
	}
	return facts
}
