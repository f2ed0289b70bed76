package stream

import "github.com/tokentape/tokentape/formats/dialect"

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
		t.sum += min(max(int64(f.N), 0), dialect.MaxTokenCount+1)
	}
}

// ListedTokens returns the number of tokens that the stream lists, if it lists them for all its output.
func (s *Stream) ListedTokens() (int64, bool) {
	t := &s.tokenLists
	if len(s.Outputs) == 0 || s.HidesReasoning() {
		return 0, false
	}
	if len(t.events) == 0 {
		return t.soFar, t.soFar > 0 && len(s.Choices) == 1 && t.soFarEvent >= s.lastOutputEvent()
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
	return t.sum, t.sum > 0 && t.sum <= dialect.MaxTokenCount
}

// bareTokens are the token ids of an event that has no text.
type bareTokens struct {
	event  int
	choice int32
	count  int
}

// takeBareTokens makes token ids the output of a reply that has no other, as from a server with no tokenizer.
func (s *Stream) takeBareTokens() {
	if len(s.Outputs) > 0 || s.hasOnlyEOS() {
		return
	}
	for _, ids := range s.bareTokens {
		s.addPiece(ids.event, &dialect.Fact{Channel: dialect.Channel{Type: dialect.Unreadable, Choice: ids.choice}})
		s.lastChannel.FirstEvent = int(s.lastChannel.Events[0])
	}
}

// hasOnlyEOS reports whether every bare token is the one with which its choice stopped.
func (s *Stream) hasOnlyEOS() bool {
	for _, ids := range s.bareTokens {
		if choice := s.Choice(ids.choice); ids.count > 1 || choice.FinishEvent != ids.event || !choice.EndedNaturally() {
			return false
		}
	}
	return true
}
