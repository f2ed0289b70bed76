package saved

import (
	"cmp"
	"strings"
)

// A scanner finds the pieces in a text, line by line, and notes what lies around them.
type scanner struct {
	*paste
	sections []*section
	// place is where the next piece will lie.
	place
	// unfinished is the latest section that has pieces, until a prompt shows that its program ended.
	unfinished *section
	// filtered means that the section's command has a pipe or a filter, which may have dropped lines.
	filtered bool
	// crashed means that the program ended in an error of its own, so the prompt after it is not the stream's end.
	crashed bool
	echo    echo
	// afterOpening is the place right after an empty message of the assistant's, which may have been a first delta.
	afterOpening place
	// inREPL means that the last line was typed at Python's prompt.
	inREPL bool

	values valueCutter
	// block is the SSE lines since the last blank one.
	block []field
	// tracks has, for each label in the section, the track of its latest piece.
	tracks map[string]string
	// bodies are the bodies that the section's log shows bit by bit.
	bodies loggedBodies
}

func newScanner(p *paste) *scanner {
	s := &scanner{paste: p}
	s.startSection()
	return s
}

// scan returns the sections of a text. There is always a first one.
func (p *paste) scan(text string) []*section {
	s := newScanner(p)
	for text != "" {
		text = s.next(text)
	}
	s.finish()
	return s.sections
}

// finish makes pieces of what is still open.
func (s *scanner) finish() {
	s.endBlock("")
	s.endBodies()
}

func (s *scanner) startSection() {
	s.finish()
	s.place = place{section: new(section)}
	s.sections = append(s.sections, s.section)
	s.tracks = nil
	s.filtered = false
	s.crashed = false
	s.echo = echo{}
}

// next consumes a line or a value, and returns the rest.
func (s *scanner) next(text string) string {
	text = s.withoutEcho(text)
	start := withoutMarkup(strings.TrimLeftFunc(text, isIndent))
	indented := len(start) < len(text)
	if (strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[")) && !s.inPayload() {
		s.endBlock("")
		return s.bracketed(start, indented)
	}
	line, ending, rest := cutLine(start)
	inREPL := s.inREPL
	s.inREPL = false
	switch {
	case line == "":
		s.blank(indented, ending)
	case isField(line):
		s.mended[indentation] = s.mended[indentation] || indented
		return s.field(start)
	case inREPL && strings.HasPrefix(line, "..."):
		s.inREPL = true
	case s.inPayload() && !isBoundary(line) && stopIn(line) == nil:
		s.block = append(s.block, field{line: text[:len(text)-len(rest)]})
	default:
		s.endBlock("")
		return s.otherLine(start)
	}
	return rest
}

// withoutMarkup takes off Markdown's mark for code or for bold, if an event follows it.
func withoutMarkup(text string) string {
	for _, mark := range []string{"`", "**"} {
		after, found := strings.CutPrefix(text, mark)
		if found && (startsEvent(after) || strings.HasPrefix(after, "{")) {
			return after
		}
	}
	return text
}

func (s *scanner) blank(hasSpaces bool, ending string) {
	if len(s.block) > 0 {
		s.mended[indentation] = s.mended[indentation] || hasSpaces
		s.endBlock(ending)
		return
	}
	// A server may send a spare blank line, which is kept.
	last := s.last()
	if last != nil && last.sse && !last.printed && !hasSpaces && !strings.HasSuffix(last.raw, ending+ending+ending) {
		last.raw += ending
	}
}

// otherLine consumes a line that is neither SSE nor JSON, and the lines that belong with it.
func (s *scanner) otherLine(text string) (rest string) {
	line, _, rest := cutLine(text)
	switch {
	case isFence(line):
		s.mended[surroundingText] = true
		s.startSection()
		if after := strings.TrimLeft(text, "`"); startsEvent(after) || strings.HasPrefix(after, "{") {
			return after
		}
		return rest
	case isCommand(line):
		s.mended[surroundingText] = true
		return s.commandLine(text)
	}
	rest, found := s.printedLine(text, origin{})
	if !found {
		s.proseLine(line)
	} else if s.echo.chunkStart == "" {
		s.echo.chunkStart = line[:min(len(line), startSize)]
	}
	return rest
}

// proseLine takes a line that holds no event.
func (s *scanner) proseLine(line string) {
	s.mended[surroundingText] = true
	s.prose++
	if stop := stopIn(line); stop != nil {
		s.stopped(stop)
	} else if isOmission(line) {
		s.omit()
	} else if programError.MatchString(line) {
		s.crashed = true
	}
}

// omit notes that something was left out here.
func (s *scanner) omit() {
	s.endBlock("")
	s.bodies = loggedBodies{}
	s.mended[surroundingText] = true
	s.prose++
	s.omissions++
	s.section.omissions++
}

func (s *scanner) stopped(stop *stop) {
	s.finish()
	if s.unfinished == nil || s.unfinished.stop != nil {
		return
	}
	stop.nearby = s.unfinished == s.section
	s.unfinished.stop = stop
	if stop.nearby {
		s.startSection()
	}
}

// commandLine consumes a line that was typed at a prompt, or all lines of a curl command.
func (s *scanner) commandLine(text string) (rest string) {
	line, _, rest := cutLine(text)
	s.finish()
	s.section.showsEnd = isPrompt(line) && !s.filtered && !s.crashed
	s.unfinished = nil
	s.startSection()
	s.inREPL = strings.HasPrefix(line, ">>>") || strings.HasPrefix(line, "In [")
	s.filtered = filtering.MatchString(line)

	if c, after := parseCurl(text); c != nil {
		c.section = s.section
		s.commands = append(s.commands, c)
		s.filtered = c.piped
		rest = after
	}
	s.section.showsStart = !s.filtered
	return rest
}

// last returns the latest piece, if nothing has come since.
func (s *scanner) last() *piece {
	pieces := s.section.pieces
	if len(pieces) == 0 || pieces[len(pieces)-1].place != s.place {
		return nil
	}
	return &pieces[len(pieces)-1]
}

func (s *scanner) add(p piece) {
	p.place = s.place
	if p.marks == (marks{}) {
		p.marks = marksOf(p)
	}
	if s.skipsToLast(p) {
		s.omit()
		p.place = s.place
	}
	if len(s.commands) > 0 && isReply(p.payload) {
		s.section.command = cmp.Or(s.section.command, s.takeCommand(s.section))
		if c := s.section.command; c != nil && p.printed && !p.whole && c.declinesStream() {
			s.section.command = nil // it shows what works, and a program printed the stream
		}
	}
	if p.printed {
		if s.tracks == nil {
			s.tracks = map[string]string{}
		}
		s.tracks[p.label] = p.track
	}
	s.section.pieces = append(s.section.pieces, p)
	s.unfinished = s.section
}

// skipsToLast recognises a chunk that is labelled as the last, right after one that is labelled as the first.
func (s *scanner) skipsToLast(p piece) bool {
	before := s.last()
	return before != nil && strings.HasPrefix(strings.ToLower(before.label), "first") && strings.HasPrefix(strings.ToLower(p.label), "last")
}
