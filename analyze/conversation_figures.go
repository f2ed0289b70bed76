package analyze

import (
	"cmp"
	"slices"
)

// ConversationFigures describe the conversations that went beyond one turn.
type ConversationFigures struct {
	Count int64 `json:"count"`
	// LaterTurns counts the requests that are not a first turn.
	LaterTurns int64 `json:"later_turns"`
	// Top has up to ten: the costliest first, then by lost tokens, then the longest.
	Top []Conversation `json:"top"`
}

// A Conversation is the sum of those of its requests that were added.
type Conversation struct {
	Name string `json:"conversation"`
	// Turns is the highest turn.
	Turns       int   `json:"turns"`
	CacheBreaks int64 `json:"cache_breaks"`
	LostTokens  int64 `json:"lost_tokens"`
	Cost        *Cost `json:"cost"`
}

// CacheBreaks are those that have the same cause.
type CacheBreaks struct {
	Cause    string `json:"cause"`
	Requests int64  `json:"requests"`
	Tokens   int64  `json:"tokens"`
	// Cost is what they added to the bill.
	Cost *Cost `json:"cost"`
	// Worst is the one that lost the most tokens.
	Worst BreakExample `json:"worst"`
}

// A BreakExample is one request's cache break.
type BreakExample struct {
	File      string `json:"file"`
	Exchange  string `json:"exchange"`
	Inference *int   `json:"inference"`
	CacheBreak
}

// conversationSums takes memory for each conversation of several turns and, if there are prices, for every other too.
type conversationSums struct {
	byName     map[string]*conversationSum
	laterTurns int64
	breaks     map[string]*breakSum
}

type conversationSum struct {
	Conversation
	cost costSum
}

type breakSum struct {
	CacheBreaks
	cost costSum
}

func (s *conversationSums) add(r *Request, hasPrices bool) {
	if r.Conversation == nil || r.Turn == nil {
		return
	}
	if *r.Turn == 1 && r.Cost == nil && !hasPrices {
		return // it adds nothing to the sums
	}
	if s.byName == nil {
		s.byName = map[string]*conversationSum{}
		s.breaks = map[string]*breakSum{}
	}
	sum := s.byName[*r.Conversation]
	if sum == nil {
		sum = &conversationSum{Conversation: Conversation{Name: *r.Conversation}}
		s.byName[sum.Name] = sum
	}
	sum.Turns = max(sum.Turns, *r.Turn)
	sum.cost.add(r)
	if *r.Turn > 1 {
		s.laterTurns++
	}
	if r.CacheBreak != nil {
		sum.CacheBreaks++
		sum.LostTokens += r.CacheBreak.Tokens
		s.addBreak(r)
	}
}

func (s *conversationSums) addBreak(r *Request) {
	b := r.CacheBreak
	sum := s.breaks[b.Cause]
	if sum == nil {
		sum = &breakSum{CacheBreaks: CacheBreaks{Cause: b.Cause}}
		s.breaks[b.Cause] = sum
	}
	sum.Requests++
	sum.Tokens += b.Tokens
	sum.cost.add(&Request{Cost: b.Cost})
	if b.Tokens > sum.Worst.Tokens {
		sum.Worst = BreakExample{File: r.File, Exchange: r.Exchange, Inference: r.Inference, CacheBreak: *b}
	}
}

func (s *conversationSums) figures() *ConversationFigures {
	const topCount = 10
	var all []Conversation
	for _, sum := range s.byName {
		if sum.Turns > 1 {
			c := sum.Conversation
			c.Cost = sum.cost.cost()
			all = append(all, c)
		}
	}
	if len(all) == 0 {
		return nil
	}
	slices.SortFunc(all, func(a, b Conversation) int {
		return cmp.Or(cmp.Compare(b.Cost.usd(), a.Cost.usd()), cmp.Compare(b.LostTokens, a.LostTokens),
			cmp.Compare(b.Turns, a.Turns), cmp.Compare(a.Name, b.Name))
	})
	return &ConversationFigures{Count: int64(len(all)), LaterTurns: s.laterTurns, Top: slices.Clone(all[:min(len(all), topCount)])}
}

// rankedBreaks goes by cost if that is known for all of them, and otherwise by tokens.
func (s *conversationSums) rankedBreaks() []CacheBreaks {
	ranked := []CacheBreaks{}
	allPriced := true
	for _, sum := range s.breaks {
		b := sum.CacheBreaks
		b.Cost = sum.cost.cost()
		allPriced = allPriced && b.Cost != nil
		ranked = append(ranked, b)
	}
	slices.SortFunc(ranked, func(a, b CacheBreaks) int {
		byCost := 0
		if allPriced {
			byCost = cmp.Compare(b.Cost.USD, a.Cost.USD)
		}
		return cmp.Or(byCost, cmp.Compare(b.Tokens, a.Tokens), cmp.Compare(a.Cause, b.Cause))
	})
	return ranked
}

// usd is for sorting, in which an unknown cost comes last.
func (c *Cost) usd() float64 {
	if c == nil {
		return -1
	}
	return c.USD
}
