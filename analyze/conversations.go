package analyze

import (
	"github.com/tokentape/tokentape/analyze/internal/conversation"
	"github.com/tokentape/tokentape/analyze/stream"
)

// Conversations finds which request continues which, and where prompt caches were lost
// between them. A tape may be in any order, so read it twice: Add every generation, and
// then Link each. It keeps hashes, under a kilobyte for each request, and is safe for
// concurrent use. The zero value is ready to use.
type Conversations struct {
	// Home is a file whose requests are named by their id alone. In any
	// other, an id that is too short to be unique is named "FILE:ID".
	Home string

	index conversation.Index
}

// A CacheBreak says why the previous turn's prompt was not found in the server's cache.
type CacheBreak struct {
	// Cause is a word like "system-changed" or "expired"; docs/conversations.md lists them.
	Cause string `json:"cause"`
	// At is the first place that differs, as a path in the request's body.
	At *string `json:"at"`
	// Tokens is how many should have been cached, and were not.
	Tokens int64 `json:"tokens"`
	// Cost is how much less the request would have cost if they had been, in US dollars; see [Prices.Apply].
	Cost *float64 `json:"cost_usd"`
}

// Add takes in a generation, whose request must have its File and Index.
func (c *Conversations) Add(g Generation) { c.index.Add(c.requestOf(g)) }

// Link fills in the request's Conversation, Turn, Continues, Idle and CacheBreak. It reports
// false if they might change with more input, since the conversation began before what was
// added. A first turn need not have been added.
func (c *Conversations) Link(g Generation) (isFinal bool) {
	r := g.Request
	s := stream.Of(g)
	var link *conversation.Link
	switch isChat, hasHistory := conversation.Shape(s); {
	case s.Kept != nil:
		link = c.linkOnSocket(r, s.Kept)
	case !isChat:
		return true
	case hasHistory:
		link = c.index.Link(c.requestOf(g))
	default:
		link = &conversation.Link{Conversation: c.nameOf(r), Turn: 1, FromStart: true}
	}
	if link == nil {
		return false
	}
	r.Conversation = new(link.Conversation)
	r.Turn = new(link.Turn)
	r.Continues = nonZero(link.Continues)
	r.Idle = nil
	if link.Idle != nil {
		r.Idle = new(milliseconds(*link.Idle))
	}
	r.CacheBreak = nil
	if b := link.Break; b != nil {
		r.CacheBreak = &CacheBreak{Cause: string(b.Cause), At: nonZero(b.At), Tokens: b.Tokens}
	}
	return link.FromStart
}

// linkOnSocket finds no cache break, since only the server has the prompts that would be compared.
func (c *Conversations) linkOnSocket(r *Request, kept *stream.KeptTurn) *conversation.Link {
	nameOfTurn := func(inference int) string {
		return c.nameOf(&Request{File: r.File, Exchange: r.Exchange, Inference: &inference})
	}
	link := &conversation.Link{Conversation: nameOfTurn(kept.First), Turn: kept.Number, Idle: kept.Idle, FromStart: true}
	if kept.Previous != nil {
		link.Continues = nameOfTurn(*kept.Previous)
	}
	return link
}

func (c *Conversations) requestOf(g Generation) conversation.Request {
	return conversation.Request{Stream: stream.Of(g), Name: c.nameOf(g.Request), File: g.Request.File, Index: g.Request.Index}
}

func (c *Conversations) nameOf(r *Request) string {
	if r.File == c.Home {
		return r.Name()
	}
	return conversation.NameAmongFiles(r.Name(), r.File)
}
