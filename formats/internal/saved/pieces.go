package saved

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/tape"
)

// done is the payload that ends a stream of OpenAI's kind.
const done = "[DONE]"

// A piece is one event or object that was found in a text.
type piece struct {
	// payload is its JSON, or [DONE]. An SSE comment has none.
	payload string
	// raw is what goes in the body: the payload with its framing.
	raw string
	sse bool
	marks

	// form says, for the user, how it was written down.
	form string
	// printed means that a program printed or logged it, so it is not in the server's bytes.
	printed bool
	// isPart means that only a part of the chunk was shown, such as its delta.
	isPart bool
	// unwrapped means that it was taken out of a JSON array, or out of {"chunk":…}.
	unwrapped bool
	// time is the t_ms beside "chunk".
	time gjson.Result
	// label is what was printed in front of it, less what varies from line to line.
	label string
	// counter is 1 + the number that its label gives it, or 0.
	counter int64
	// track is the same for all pieces that one statement of a program printed.
	track  string
	hidden hidden

	place
	// endsTrack marks the last piece of a track in its section.
	endsTrack bool
}

// A place is where a piece lies in a text. By comparing two, one learns what lies between them.
type place struct {
	section *section
	// These count the lines of each kind that come before, in the section.
	prose, omissions int
}

// A separation is what lies between two pieces.
type separation int

const (
	adjacent   separation = iota
	byProse               // other text
	byBoundary            // a prompt or a Markdown fence
)

func (a place) separation(b place) separation {
	switch {
	case a.section != b.section:
		return byBoundary
	case a.prose != b.prose:
		return byProse
	}
	return adjacent
}

// A section is the text from one prompt or Markdown fence to the next.
type section struct {
	pieces []piece
	// omissions counts its marks for something left out, such as a line of dots.
	omissions int
	// command is the curl command whose output it is, if that is known.
	command *command
	// showsStart and showsEnd mean that a command or a prompt stands right before
	// or after the pieces, so that no output was left out there.
	showsStart, showsEnd bool
	// stop is set where a client's error follows the pieces.
	stop *stop
}

// A stop is a client's report that a response ended early.
type stop struct {
	outcome tape.Outcome
	message string
	// nearby means that it is in the same section as the pieces.
	nearby bool
}

// longestQuotation is the most pieces that are taken for a quotation from another section.
const longestQuotation = 3

// withoutAsides drops the sections of a report that are no output: those whose
// lines only look like events, and those that quote a few events of a longer one.
func (p *paste) withoutAsides(sections []*section, hasHeads bool) []*section {
	if !p.mended[surroundingText] || len(sections) == 1 {
		return sections
	}
	longest := map[string]int{} // by payload, the size of the longest section that has it
	for _, s := range sections {
		for _, piece := range s.pieces {
			payload := oneLine(piece.payload)
			longest[payload] = max(longest[payload], len(s.pieces))
		}
	}
	first := sections[0]
	return slices.DeleteFunc(sections, func(s *section) bool {
		if hasHeads && s == first {
			return false
		}
		if !slices.ContainsFunc(s.pieces, func(p piece) bool { return p.payload == done || isReply(p.payload) }) {
			return true
		}
		isOwn := func(p piece) bool { return longest[oneLine(p.payload)] == len(s.pieces) }
		return len(s.pieces) <= longestQuotation && !s.showsStart && !s.showsEnd && s.stop == nil && !slices.ContainsFunc(s.pieces, isOwn)
	})
}
