package stream

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
)

// assembly is what a Stream needs only while it is being put together.
type assembly struct {
	// gaps are the events before which an excerpt leaves something out.
	gaps []int

	lastChannel *Channel
	// The maps are made only for a stream with many channels, or with choices out of order.
	channelIndex map[dialect.Channel]*Channel
	choiceIndex  map[int32]int
	chunkEnds    []int64
	prompt       []byte

	numbered   []numberedEvent
	decodable  int // events that were well formed and not pings
	limit      error
	tokenLists tokenLists
	bareTokens []bareTokens

	// listsGrow means that lists of tokens repeat their earlier entries, so their lengths must not be added up.
	listsGrow            bool
	hidesReasoning       bool
	hasAttachment        bool
	onlyBlankLineMissing bool
	// endedAlone means that an inference got its last message while its stream went on.
	endedAlone bool
}

type numberedEvent struct {
	number int64
	event  int
}

// searchLimit is the most channels that are searched one by one.
const searchLimit = 16

func (s *Stream) reset(x *tape.Exchange) {
	*s = Stream{
		Exchange: x, Head: x.Response.Offset, End: x.End.Offset, Terminator: NoEvent, Timed: isTimed(x.Chunks),
		Events: s.Events[:0], Outputs: s.Outputs[:0], Channels: s.Channels[:0], Choices: s.Choices[:0],
		assembly: assembly{numbered: s.numbered[:0], prompt: s.prompt[:0], gaps: framing.ExcerptGaps(x)},
	}
}

func isTimed(chunks []tape.Chunk) bool {
	for i := range chunks {
		if !chunks[i].Offset.Known {
			return false
		}
	}
	return len(chunks) > 0
}

func (s *Stream) addEvent(start, end int64, chunk int) int {
	s.Events = append(s.Events, Event{})
	e := &s.Events[len(s.Events)-1] // filling it in place is measurably quicker than copying it in
	e.At = s.Chunks[chunk].Offset.Duration - s.Origin
	e.Start, e.End = start, end
	e.Chunk = int32(chunk)
	return len(s.Events) - 1
}

// apply takes in the facts of an event. sseID is its own id field, if it had one.
func (s *Stream) apply(event int, facts []dialect.Fact, sseID []byte) {
	if len(facts) == 1 && facts[0].Kind == dialect.Piece && sseID == nil && s.Terminator == NoEvent {
		s.decodable++
		s.addPiece(event, &facts[0])
		return
	}
	if len(facts) == 1 && facts[0].Kind == dialect.Ping {
		s.Events[event].Role = Ping
		return
	}
	if s.isDuplicate(event, facts, sseID) || s.isAfterEnd(event) {
		s.Events[event].Role = Ignored
		return
	}
	if len(facts) != 1 || facts[0].Kind != dialect.Malformed {
		s.decodable++
	}
	if s.Dialect.RestatesFinish {
		s.reopen(facts)
	}
	for i := range facts {
		switch f := &facts[i]; f.Kind {
		case dialect.Piece:
			s.addPiece(event, f)
		case dialect.Count:
			s.Usage.add(f, event)
		case dialect.Sequence, dialect.Ping:
		default:
			s.applyRare(event, f)
		}
	}
}

// reopen forgets the earlier finish of each choice that the facts finish again.
func (s *Stream) reopen(facts []dialect.Fact) {
	for i := range facts {
		if facts[i].Kind == dialect.Finish {
			choice := s.choice(facts[i].Channel.Choice)
			s.Choices[choice].FinishEvent = NoEvent
		}
	}
}

func (s *Stream) applyRare(event int, f *dialect.Fact) {
	switch f.Kind {
	case dialect.Tokens, dialect.TokensSoFar:
		s.tokenLists.add(event, f)
	case dialect.BareTokens:
		s.bareTokens = append(s.bareTokens, bareTokens{event, f.Channel.Choice, f.N})
	case dialect.CallInput:
		s.channel(f.Channel).append(event, f)
	case dialect.ImpliedFinish:
		choice := s.choice(f.Channel.Choice)
		s.Choices[choice].impliedFinish = event
	case dialect.Snapshot:
		s.addSnapshot(event, f)
	case dialect.ToolCall:
		c := s.channel(f.Channel)
		if c.Call == (dialect.Call{}) && c.Pieces.Len() == 0 {
			s.addOutput(event, c, -1)
		}
		c.Call = *f.Call
	case dialect.ServerTimings:
		s.addTimings(f.Timings)
	case dialect.OutputTensor:
		s.Tensors = append(s.Tensors, Tensor{event, f.Tensor})
	case dialect.Finish:
		choice := s.choice(f.Channel.Choice)
		s.Choices[choice].finish(event, f.Text)
	case dialect.End:
		s.Terminator = event
	case dialect.OutOfOrder:
		if !s.Request.Resumes && !s.hasGap(NoEvent, event) { // or else the start was in another exchange, or is not shown
			s.mark(OutOfOrder, event, f.Text)
		}
	default:
		s.mark(marksOfFacts[f.Kind], event, f.Text)
	}
}

var marksOfFacts = map[dialect.FactKind]MarkKind{
	dialect.Failure: Failure, dialect.Malformed: Malformed,
	dialect.BadCallIndex: BadCallIndex, dialect.Opaque: Opaque, dialect.HiddenReasoning: HiddenReasoning,
	dialect.Signature: Signature, dialect.Unsigned: Unsigned, dialect.Unclosed: Unclosed,
	dialect.IncompleteCall: IncompleteCall, dialect.RepeatedName: RepeatedName, dialect.IDChange: IDChange,
}

// isAfterEnd reports whether the terminator has come, and marks the event as a fault.
// A [DONE] after another terminator is none, since gateways add it to any dialect.
func (s *Stream) isAfterEnd(event int) bool {
	if s.Terminator == NoEvent {
		return false
	}
	if s.Events[event].Role != Sentinel || s.Events[s.Terminator].Role == Sentinel {
		s.mark(AfterEnd, event, "an event follows the one that ends the stream")
	}
	return true
}

// isDuplicate finds an event that has the number and the bytes of an earlier one.
func (s *Stream) isDuplicate(event int, facts []dialect.Fact, sseID []byte) bool {
	number, isSequence := sequenceNumber(facts)
	if !isSequence {
		if len(sseID) == 0 {
			return false
		}
		id, err := strconv.ParseInt(string(sseID), 10, 64)
		if err != nil {
			return false
		}
		number = id
	}
	if len(s.numbered) == 0 || number > s.numbered[len(s.numbered)-1].number {
		s.numbered = append(s.numbered, numberedEvent{number, event})
		return false
	}
	// A number that has never risen is a constant, and tells nothing.
	if len(s.numbered) == 1 {
		return false
	}
	at, found := slices.BinarySearchFunc(s.numbered, number, func(n numberedEvent, number int64) int { return cmp.Compare(n.number, number) })
	if found && s.sameBytes(s.numbered[at].event, event) {
		s.mark(Duplicate, event, fmt.Sprintf("the event numbered %d comes again, byte for byte", number))
		return true
	}
	highest := s.numbered[len(s.numbered)-1].number
	if isSequence && number < highest && s.Dialect.SequenceRises {
		s.mark(OutOfOrder, event, fmt.Sprintf("sequence_number falls from %d to %d", highest, number))
	}
	return false
}

func sequenceNumber(facts []dialect.Fact) (int64, bool) {
	for i := range facts {
		if facts[i].Kind == dialect.Sequence {
			return facts[i].Number()
		}
	}
	return 0, false
}

func (s *Stream) sameBytes(a, b int) bool {
	// The line feed of a CRLF may fall outside an event that a read cut there.
	x, y := s.Events[a], s.Events[b]
	difference := (x.End - x.Start) - (y.End - y.Start)
	return x.Start != y.Start && difference >= -1 && difference <= 1 && bytes.Equal(bytes.TrimSpace(s.Raw(a)), bytes.TrimSpace(s.Raw(b)))
}

func (s *Stream) addPiece(event int, f *dialect.Fact) {
	c := s.lastChannel
	if c == nil || c.Channel != f.Channel {
		c = s.channel(f.Channel)
	}
	s.addOutput(event, c, len(c.Events))
	c.append(event, f)
}

func (c *Channel) append(event int, f *dialect.Fact) {
	c.Pieces.Joined = f.AppendText(c.Pieces.Joined)
	c.Pieces.Ends = append(c.Pieces.Ends, len(c.Pieces.Joined))
	c.Events = append(c.Events, int32(event))
}

func (s *Stream) addOutput(event int, c *Channel, piece int) {
	if finish := s.Choices[c.choice].FinishEvent; finish != NoEvent && finish < event {
		s.mark(AfterEnd, event, "output follows its choice's finish reason")
	}
	s.Outputs = append(s.Outputs, Output{int32(event), c.index, int32(piece)})
}

// addSnapshot takes a snapshot of a channel that had no deltas as its one piece.
// Otherwise it keeps the snapshot if that differs from the deltas.
func (s *Stream) addSnapshot(event int, f *dialect.Fact) {
	c := s.findChannel(f.Channel)
	if c == nil || c.Pieces.Len() == 0 {
		if f.Value.HasText() {
			s.addPiece(event, f)
			s.lastChannel.fromSnapshot = true
		}
		return
	}
	if c.fromSnapshot {
		return
	}
	text := f.Value.Bytes()
	agrees := bytes.Equal(text, c.Pieces.Joined) || s.Request.Resumes && bytes.HasSuffix(text, c.Pieces.Joined)
	if !agrees {
		c.Restatements = append(c.Restatements, Restatement{event, bytes.Clone(text), f.N == dialect.LooseEdges})
	}
}

func (s *Stream) findChannel(key dialect.Channel) *Channel {
	if s.channelIndex != nil {
		return s.channelIndex[key]
	}
	for _, c := range s.Channels {
		if c.Channel == key {
			return c
		}
	}
	return nil
}

// channel finds or adds a channel. It reuses the buffers of the last exchange's.
func (s *Stream) channel(key dialect.Channel) *Channel {
	s.lastChannel = s.findChannel(key)
	if s.lastChannel != nil {
		return s.lastChannel
	}
	n := len(s.Channels)
	s.Channels = slices.Grow(s.Channels, 1)[:n+1]
	if s.Channels[n] == nil {
		s.Channels[n] = new(Channel)
	}
	c := s.Channels[n]
	c.Pieces.Joined, c.Pieces.Ends = c.Pieces.Joined[:0], c.Pieces.Ends[:0]
	*c = Channel{Channel: key, Pieces: c.Pieces, Events: c.Events[:0], index: int32(n), choice: int32(s.choice(key.Choice))}
	c.FirstEvent = len(s.Events) - 1
	s.link(c)
	if n == searchLimit {
		s.channelIndex = map[dialect.Channel]*Channel{}
		for _, earlier := range s.Channels {
			s.channelIndex[earlier.Channel] = earlier
		}
	} else if n > searchLimit {
		s.channelIndex[key] = c
	}
	s.lastChannel = c
	return c
}
