package stream

import "github.com/tokentape/tokentape/formats/dialect"

// Usage is the server's token counts.
type Usage struct {
	last  [dialect.Counters]int64
	known [dialect.Counters]bool
	// Event is the last event that had a count of output tokens.
	Event int
	// Rises is how often that count went up.
	Rises int
	// input is the last count of input that was not 0. No prompt is empty, so a 0 is a placeholder.
	input int64

	// llama.cpp reports each choice apart.
	choiceReports int
	choiceTokens  float64
}

// Get returns the last value of a counter, as the server spelled it.
func (u *Usage) Get(c dialect.Counter) (int64, bool) { return u.last[c], u.known[c] }

// Sum adds up counters, taking those that were not reported as none.
func (u *Usage) Sum(counters ...dialect.Counter) (sum int64) {
	for _, c := range counters {
		sum += u.last[c]
	}
	return sum
}

func (u *Usage) set(c dialect.Counter, n int64, event int) {
	switch {
	case c == dialect.Output:
		u.Event = event
		if u.known[c] && n > u.last[c] {
			u.Rises++
		}
	case c == dialect.Input && n > 0:
		u.input = n
	}
	u.last[c], u.known[c] = n, true
}

func (s *Stream) addTimings(t *dialect.Timings) {
	s.Timings = t
	if t.CountOneChoice() && t.DecodeTokens != nil {
		s.Usage.choiceReports++
		s.Usage.choiceTokens += *t.DecodeTokens
	}
}

// InputTokens returns the size of the whole prompt, cached or not, by the server's count.
func (s *Stream) InputTokens() (int64, bool) {
	if s.mayCountOnePromptOfMany() {
		return 0, false
	}
	u := &s.Usage
	if n := u.input + u.Sum(dialect.ExtraCacheRead, dialect.ExtraCacheWrite); n > 0 {
		return n, true
	}
	if t := s.Timings; t != nil && t.CountOneChoice() && t.PrefillTokens != nil && t.CachedTokens != nil {
		return int64(*t.PrefillTokens + *t.CachedTokens), true
	}
	return 0, false
}

func (s *Stream) mayCountOnePromptOfMany() bool {
	return s.Dialect.CountsPromptsApart && len(s.Choices) > 1 && !s.Request.HasOnePrompt()
}

// CachedTokens returns how much of the prompt the server found in its cache.
func (s *Stream) CachedTokens() (int64, bool) {
	if s.mayCountOnePromptOfMany() {
		return 0, false
	}
	if t := s.Timings; t != nil && t.CachedTokens != nil {
		return int64(*t.CachedTokens), true
	}
	u := &s.Usage
	return u.Sum(dialect.Cached, dialect.ExtraCacheRead), u.known[dialect.Cached] || u.known[dialect.ExtraCacheRead]
}

// ReasoningTokens returns how many of the output tokens were reasoning, by the server's count.
func (s *Stream) ReasoningTokens() (int64, bool) {
	u := &s.Usage
	return u.Sum(dialect.ReasoningTokens, dialect.ExtraReasoning), u.known[dialect.ReasoningTokens] || u.known[dialect.ExtraReasoning]
}

// OutputTokens returns all that was generated, reasoning and every choice
// included, if the server's count can be believed to cover that.
func (s *Stream) OutputTokens() (int64, bool) {
	u := &s.Usage
	n, known := u.Get(dialect.Output)
	switch {
	case u.choiceReports > 0 && len(s.Choices) > 1:
		return int64(u.choiceTokens), u.choiceReports == len(s.Choices)
	case !known && u.choiceReports > 0:
		return int64(u.choiceTokens), u.choiceReports == 1
	case !known:
		return u.Get(dialect.ExtraReasoning)
	case len(s.Outputs) > 0 && (n == 0 || u.Event < int(s.Outputs[len(s.Outputs)-1].Event)):
		return 0, false // a placeholder, or a count from before the last output
	case s.repeats() && s.ExceedsLimit():
		return 0, false // whatever counted the tokens counted the repetition too
	}
	// xAI leaves reasoning out of the output count, and only its total shows that.
	if reasoning := u.last[dialect.ReasoningTokens]; u.last[dialect.Total] == u.last[dialect.Input]+n+reasoning {
		n += reasoning
	}
	// Some Gemini models have their thoughts inside it, which shows in the same way.
	if u.last[dialect.Total] == u.Sum(dialect.Input, dialect.ExtraToolInput)+n && u.last[dialect.ExtraReasoning] <= n {
		return n, true
	}
	return n + u.last[dialect.ExtraReasoning], true
}

// ExceedsLimit reports whether more output was counted than the request allowed.
func (s *Stream) ExceedsLimit() bool {
	// Servers finish a character that is in several tokens.
	const slack = 3
	limit := s.Request.MaxTokens()
	return limit > 0 && s.Usage.last[dialect.Output] > int64(limit+slack)*int64(max(s.Request.Generations(), len(s.Choices)))
}

func (s *Stream) repeats() bool {
	for _, c := range s.Channels {
		if c.Fresh != nil {
			return true
		}
	}
	return false
}

// tokenLists counts the tokens that events list one by one: ids or log probabilities.
type tokenLists struct {
	events []int32
	sum    int64
	// soFar is the length of a list of all tokens, as of soFarEvent.
	soFar      int64
	soFarEvent int
}

func (t *tokenLists) add(event int, f *dialect.Fact) {
	if f.Kind == dialect.TokensSoFar {
		t.soFar, t.soFarEvent = int64(f.N), event
	} else {
		t.events = append(t.events, int32(event))
		t.sum += int64(f.N)
	}
}

// ListedTokens returns the number of tokens that the stream lists, if it lists them for all its output.
func (s *Stream) ListedTokens() (int64, bool) {
	t := &s.tokenLists
	if len(s.Outputs) == 0 || s.HidesReasoning() {
		return 0, false
	}
	if len(t.events) == 0 {
		return t.soFar, t.soFar > 0 && len(s.Choices) == 1 && t.soFarEvent >= int(s.Outputs[len(s.Outputs)-1].Event)
	}
	if s.repeats() || s.listsGrow {
		return 0, false
	}
	listed := t.events
	for _, o := range s.Outputs {
		for len(listed) > 0 && listed[0] < o.Event {
			listed = listed[1:]
		}
		if len(listed) == 0 || listed[0] != o.Event {
			return 0, false
		}
	}
	return t.sum, t.sum > 0
}
