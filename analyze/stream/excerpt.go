package stream

import (
	"bytes"
	"slices"

	"github.com/tokentape/tokentape/analyze/repetition"
	"github.com/tokentape/tokentape/formats/dialect"
)

// An excerpt is a stream that was pasted with parts left out. It is never Whole,
// so a check that rests on something absent is silent on it, unless it asks here
// whether the stretch that it needs is shown.

// IsExcerpt reports whether parts of the stream were left out of a paste.
func (s *Stream) IsExcerpt() bool { return len(s.gaps) > 0 }

// ShowsAll reports whether the stream is whole, or is an excerpt that leaves nothing out
// between two events. NoEvent stands for the start, and len(Events) for the end.
func (s *Stream) ShowsAll(from, to int) bool {
	if !s.IsExcerpt() {
		return s.Whole
	}
	return !s.hasGap(from, to)
}

// ShowsEnd is ShowsAll from the last output to the end, where the finish reason and usage are.
func (s *Stream) ShowsEnd() bool { return s.ShowsAll(s.lastOutputEvent(), len(s.Events)) }

// ShowsReply is ShowsAll from the start to the last finish reason. Many pastes lack only what follows that.
func (s *Stream) ShowsReply() bool {
	if !s.IsExcerpt() {
		return s.Whole
	}
	end := s.lastOutputEvent()
	for _, choice := range s.Choices {
		end = max(end, choice.FinishEvent)
	}
	return s.Finished() && !s.hasGap(NoEvent, end)
}

// ShowsFinalUsage reports whether no later usage can be missing. Usage that follows the finish reason is the last.
func (s *Stream) ShowsFinalUsage() bool {
	followsFinish := s.IsExcerpt() && len(s.Choices) == 1 && s.Finished() && s.Usage.Event > s.Choices[0].FinishEvent
	return followsFinish || s.ShowsAll(s.Usage.Event, len(s.Events))
}

// ShowsNoFailure reports whether the result is ok, or is unknown only because the stream is an excerpt.
func (s *Stream) ShowsNoFailure() bool {
	return s.Result == OK || s.Result == Interrupted && s.IsExcerpt() && !s.Lossy
}

// ShowsChannel reports whether no piece of the channel can be missing.
func (s *Stream) ShowsChannel(c *Channel) bool {
	if !s.IsExcerpt() {
		return s.Whole
	}
	return !s.hasGap(c.opening, c.closing)
}

// HidesDeltas reports whether an excerpt may leave out pieces of the channel that came before an event.
func (s *Stream) HidesDeltas(c *Channel, before int) bool { return s.hasGap(c.opening, before) }

func (s *Stream) hasGap(from, to int) bool {
	next, _ := slices.BinarySearch(s.gaps, from+1)
	return next < len(s.gaps) && s.gaps[next] <= to
}

// findRepeatAcrossGaps judges again a channel that seems to be deltas, allowing for those left out.
func (s *Stream) findRepeatAcrossGaps(c *Channel) {
	if !s.IsExcerpt() || c.Fresh != nil {
		return
	}
	verdict, found := repetition.OfExcerpt(c.Pieces, func(i int) bool {
		if i == 0 {
			return s.hasGap(NoEvent, int(c.Events[0]))
		}
		return s.hasGap(int(c.Events[i-1]), int(c.Events[i]))
	})
	if found {
		c.Verdict = verdict
	}
}

// concludeExcerpt finds, for each channel, the events between which its pieces must lie.
func (s *Stream) concludeExcerpt() {
	s.Whole = false
	for _, c := range s.Channels {
		c.opening = NoEvent
		c.closing = len(s.Events)
	}
	var latest []*Channel // those with output since the last channel began
	begun := map[*Channel]bool{}
	for _, o := range s.Outputs {
		c := s.Channels[o.Channel]
		if !begun[c] {
			begun[c] = true
			c.opening = s.openingOf(c, o)
			for _, earlier := range latest {
				if earlier.Choice == c.Choice {
					earlier.closing = int(o.Event)
				}
			}
			latest = latest[:0]
		}
		latest = append(latest, c)
		c.closing = s.Choice(c.Choice).FinishEvent
		if c.closing < int(o.Event) {
			c.closing = len(s.Events)
		}
	}
}

// openingOf returns the event before which a channel has no pieces, given its first output.
func (s *Stream) openingOf(c *Channel, first Output) int {
	event := int(first.Event)
	switch {
	case c.Type != dialect.Arguments:
	case c.Call.Name == "": // calls may take turns, so it may have started anywhere
		return NoEvent
	case bytes.HasPrefix(bytes.TrimSpace(c.Meant), []byte("{")): // the name alone is no proof, since some servers repeat it
		return event
	}
	// Go back to the last event that says anything.
	event--
	for event >= 0 && s.Events[event].Role == Ping {
		event--
	}
	return event
}
