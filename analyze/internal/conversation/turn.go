// Package conversation finds which request continues which, and why a prompt cache
// missed between two turns. It keeps hashes and counts, never words.
//
// [Index.Add] reduces each request to a turn. [Index.Link] then matches what each turn
// says of its past (its clues) with what the others offer. docs/conversations.md has the rules.
package conversation

import (
	"math"
	"strings"
	"time"
	"unique"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
)

// A turn is all that is kept of a request.
type turn struct {
	name string
	// place tells the request from all others, when it is read again.
	place hash
	// start and end are in Unix nanoseconds, or unknownTime.
	start, end int64
	// position orders the requests that have the same start.
	file     unique.Handle[string]
	position int64

	isOK       bool
	hasHistory bool
	// isScrubbed means that the words were replaced, differently in each exchange.
	isScrubbed bool
	// The counts are the server's, or unknownCount.
	inputTokens, cachedTokens, writtenTokens int64

	prompt prompt
	offers []hash
	clues  []clue

	// The rest is found by linking.
	parent, root *turn
	number       int
	// skipped is how many turns between this one and its parent are not on the tape.
	skipped     int
	isContinued bool
}

const (
	unknownTime  = math.MaxInt64
	unknownCount = -1
)

// A Request is a decoded generation and where it was found.
type Request struct {
	Stream *stream.Stream
	// Name is what users know it by.
	Name  string
	File  string
	Index int
}

// NameAmongFiles puts the file in front of a request's name, unless that is unique anyway.
func NameAmongFiles(name, file string) string {
	// This is the length of the recorder's ids.
	const uniqueLength = 21
	id, _, _ := strings.Cut(name, "#")
	if len(id) >= uniqueLength {
		return name
	}
	return file + ":" + name
}

// Shape tells whether a generation is a turn of a chat and, if so, whether it may continue another.
func Shape(s *stream.Stream) (isChat, hasHistory bool) {
	chat, isChat := s.Request.Chat(s.Dialect)
	return isChat, isChat && chat.HasHistory()
}

// place leaves out the file and the index, which change when a recorder seals its journal between two readings.
func (r *Request) place() hash {
	x := r.Stream.Exchange
	place := hashOf(r.Name)
	if x.Start.IsZero() {
		return place.then(hashOf(r.Index))
	}
	return place.then(hashOf(x.Start.UnixNano()))
}

func newTurn(r Request, chat *dialect.Chat) *turn {
	s := r.Stream
	t := &turn{
		name: r.Name, place: r.place(), start: unknownTime, end: unknownTime, file: unique.Make(r.File), position: int64(r.Index),
		isOK: s.Result == stream.OK, hasHistory: chat.HasHistory(), isScrubbed: s.Exchange.Request.IsScrubbed(),
		inputTokens: countOf(s.InputTokens()), cachedTokens: countOf(s.CachedTokens()), writtenTokens: countOf(s.CacheWriteTokens()),
	}
	if start := s.Exchange.Start; !start.IsZero() {
		t.start = start.Add(s.Origin).UnixNano()
		if s.End.Known {
			t.end = t.start + int64(s.End.Duration)
		}
	}
	h := freeHashers.Get().(*hasher)
	defer freeHashers.Put(h)
	messages := hashMessages(h, chat)
	t.prompt = newPrompt(h, s, chat, messages)
	t.offers = offersOf(h, s, chat, messages)
	t.clues = cluesOf(h, chat, messages)
	return t
}

func countOf(n int64, known bool) int64 {
	if !known {
		return unknownCount
	}
	return n
}

// A message is one of a chat's, while its request is being read.
type message struct {
	dialect.ChatMessage
	hash hash
	// context is what the model had been told before it.
	context context
}

// A context leaves out the system prompt, which often changes from turn to turn.
type context struct {
	// history is all the messages up to the last that is not the model's, and last is that one.
	history, last hash
}

// hashMessages returns the chat's messages, and after them an empty one that stands for the coming reply.
func hashMessages(h *hasher, chat *dialect.Chat) (messages []message) {
	var current context
	var all hash
	for _, m := range chat.All() {
		sum := h.asRead(m.Value)
		messages = append(messages, message{m, sum, current})
		if m.Role == dialect.System {
			continue
		}
		all = all.then(sum)
		if m.Role != dialect.Assistant {
			current = context{history: all, last: sum}
		}
	}
	return append(messages, message{context: current})
}

// since returns the time from one instant to another, if both are known.
func since(from, to int64) (time.Duration, bool) {
	return time.Duration(to - from), from != unknownTime && to != unknownTime
}
