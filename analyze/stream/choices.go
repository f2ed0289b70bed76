package stream

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/formats/dialect"
)

// A Choice is one of the alternatives that a request asked for.
type Choice struct {
	Index int32
	// FinishEvent is the first event that marked it finished, or NoEvent. If there is one, LastFinishEvent is the last.
	FinishEvent, LastFinishEvent int
	// Reason is the last finish reason, and FirstReason the first.
	Reason, FirstReason string

	// impliedFinish is the last event that would finish it if nothing followed, or 0.
	impliedFinish int
	// firstChannel and lastChannel are the ends of its list of channels; see [Channel.next].
	firstChannel, lastChannel int32
}

// EndedNaturally reports whether a choice finished by the model's own will, not by a limit or a filter.
func (c Choice) EndedNaturally() bool {
	meaning := dialect.MeaningOf(c.Reason)
	return c.Reason == "" || meaning == dialect.Stopped || meaning == dialect.CalledTool
}

// MetStopString reports whether the finish reason says that one of the request's stop strings ended the choice.
func (c Choice) MetStopString() bool {
	return strings.EqualFold(c.Reason, "stop_sequence") || c.Reason == "word"
}

func (c *Choice) finish(event int, reason string) {
	if c.FinishEvent == NoEvent {
		c.FinishEvent = event
		c.FirstReason = reason
	}
	c.LastFinishEvent = event
	c.Reason = reason
}

// Choice returns the choice with that index, or one that is not finished.
func (s *Stream) Choice(index int32) Choice {
	if i, ok := s.findChoice(index); ok {
		return s.Choices[i]
	}
	return Choice{Index: index, FinishEvent: NoEvent}
}

// ChannelsOf yields a choice's channels, in the order in which they began.
func (s *Stream) ChannelsOf(choice Choice) iter.Seq[*Channel] {
	return func(yield func(*Channel) bool) {
		for link := choice.firstChannel; link != 0; link = s.Channels[link-1].next {
			if !yield(s.Channels[link-1]) {
				return
			}
		}
	}
}

// link adds a new channel to its choice's list.
func (s *Stream) link(c *Channel) {
	choice := &s.Choices[c.choice]
	if choice.lastChannel == 0 {
		choice.firstChannel = c.index + 1
	} else {
		s.Channels[choice.lastChannel-1].next = c.index + 1
	}
	choice.lastChannel = c.index + 1
}

func (s *Stream) findChoice(index int32) (position int, found bool) {
	if int(index) < len(s.Choices) && index >= 0 && s.Choices[index].Index == index {
		return int(index), true
	}
	position, found = s.choiceIndex[index]
	return position, found
}

// choice finds or adds a choice, and returns its position.
func (s *Stream) choice(index int32) int {
	if position, found := s.findChoice(index); found {
		return position
	}
	if int(index) != len(s.Choices) {
		if s.choiceIndex == nil {
			s.choiceIndex = map[int32]int{}
		}
		s.choiceIndex[index] = len(s.Choices)
	}
	s.Choices = append(s.Choices, Choice{Index: index, FinishEvent: NoEvent})
	return len(s.Choices) - 1
}

// isOneChoiceMisnumbered reports whether the stream is a single generation whose choice
// index is not 0 throughout. The mark is set if the index changes, which breaks clients.
func (s *Stream) isOneChoiceMisnumbered() (bool, Mark) {
	isPlain := len(s.Choices) == 0 || len(s.Choices) == 1 && s.Choices[0].Index == 0
	if isPlain || !s.Dialect.ListsChoices || !s.Streamed || s.Request.Generations() > 1 {
		return false, Mark{}
	}
	if len(s.Choices) == 1 {
		return s.Whole, Mark{}
	}
	second := slices.IndexFunc(s.Outputs, func(o Output) bool { return s.Channels[o.Channel].choice != s.Channels[0].choice })
	if second < 0 || s.Finished() {
		return false, Mark{}
	}
	mark := Mark{Count: 1, Event: int(s.Outputs[second].Event)}
	switch {
	case s.Request.Body.Exists():
		mark.Detail = fmt.Sprintf("one choice was asked for, and the events have %d different choice indexes", len(s.Choices))
	case (s.Result != Interrupted || s.IsExcerpt()) && len(s.Choices) >= leastCountedChunks && s.lastChoiceFinishes() && s.indexRisesWithEachEvent():
		mark.Detail = fmt.Sprintf("the choice index rises with every event, to %d, and only the last finishes", s.Choices[len(s.Choices)-1].Index)
	default:
		// That is too little to accuse the server. But with no choice 0, any other reading would give no text at all.
		first := s.Choices[0].Index
		return (first > 0 && s.lastChoiceFinishes() || first >= mostChoices) && s.indexRisesWithEachEvent(), Mark{}
	}
	return true, mark
}

const (
	leastCountedChunks = 4
	// mostChoices is OpenAI's limit on n.
	mostChoices = 128
)

func (s *Stream) lastChoiceFinishes() bool { return s.Choices[len(s.Choices)-1].FinishEvent != NoEvent }

// indexRisesWithEachEvent reports rising indexes, each with one event of output, of which none but the last finishes.
func (s *Stream) indexRisesWithEachEvent() bool {
	last := len(s.Choices) - 1
	for i, choice := range s.Choices[:last] {
		if choice.FinishEvent != NoEvent || choice.Index >= s.Choices[i+1].Index {
			return false
		}
	}
	for i := 1; i < len(s.Outputs); i++ {
		before, output := s.Outputs[i-1], s.Outputs[i]
		if output.Event != before.Event && s.Channels[output.Channel].choice <= s.Channels[before.Channel].choice {
			return false
		}
	}
	return true
}
