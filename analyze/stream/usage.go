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

	// impossible holds, for each counter whose last value cannot be a count of tokens, 1 + its event.
	impossible [dialect.Counters]int32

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

// Impossible returns an event whose count is negative or above [dialect.MaxTokenCount], and was not corrected later.
func (u *Usage) Impossible() (event int, found bool) {
	for _, mark := range u.impossible {
		if mark != 0 {
			return int(mark) - 1, true
		}
	}
	return NoEvent, false
}

func (u *Usage) add(f *dialect.Fact, event int) {
	c := f.Counter
	n, isWhole := f.Number()
	if !isWhole {
		if fraction, ok := f.Value.Float(); ok && fraction >= 0 && fraction <= dialect.MaxTokenCount {
			return // an estimate, which is no count
		}
	}
	if !isWhole || n < 0 || n > dialect.MaxTokenCount {
		u.impossible[c] = int32(event) + 1
		u.last[c], u.known[c] = 0, false
		return
	}
	switch {
	case c == dialect.Output:
		u.Event = event
		if u.known[c] && n > u.last[c] {
			u.Rises++
		}
	case c == dialect.Input && n > 0:
		u.input = n
	}
	u.impossible[c] = 0
	u.last[c], u.known[c] = n, true
}

// doubts reports whether any of the counters was impossible, so that a sum with it is unknown.
func (u *Usage) doubts(counters ...dialect.Counter) bool {
	for _, c := range counters {
		if u.impossible[c] != 0 {
			return true
		}
	}
	return false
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
	u := &s.Usage
	if s.mayCountOnePromptOfMany() || u.doubts(dialect.Input, dialect.ExtraCacheRead, dialect.ExtraCacheWrite) {
		return 0, false
	}
	if n := u.input + u.Sum(dialect.ExtraCacheRead, dialect.ExtraCacheWrite, dialect.ExtraCompactionInput); n > 0 {
		return n, true
	}
	if t := s.Timings; t != nil && t.CountOneChoice() && t.PrefillTokens != nil && t.CachedTokens != nil {
		return int64(*t.PrefillTokens + *t.CachedTokens), true
	}
	return 0, false
}

// CacheWriteTokens returns how much of the prompt the server says that it wrote to its cache.
func (s *Stream) CacheWriteTokens() (int64, bool) {
	if n, known := s.Usage.Get(dialect.CacheWrite); known {
		return n, true
	}
	return s.Usage.Get(dialect.ExtraCacheWrite)
}

// UnsentTokens returns how many of the output tokens are not reasoning, and were not streamed all the same.
func (s *Stream) UnsentTokens() int64 {
	return s.Usage.Sum(dialect.RejectedPrediction, dialect.ExtraCompactionOutput)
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
	return u.Sum(dialect.Cached, dialect.ExtraCacheRead, dialect.ExtraCompactionCached), u.known[dialect.Cached] || u.known[dialect.ExtraCacheRead]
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
	case u.doubts(dialect.Output, dialect.ExtraReasoning):
		return 0, false
	case !known:
		return u.Get(dialect.ExtraReasoning)
	case len(s.Outputs) > 0 && (n == 0 || u.Event < s.lastOutputEvent()):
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
	return n + u.Sum(dialect.ExtraReasoning, dialect.ExtraCompactionOutput), true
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
