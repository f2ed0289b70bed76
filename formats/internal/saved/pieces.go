package saved

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
)

// A piece is one SSE event or JSON value that was found in a text.
type piece struct {
	sse bool
	// raw is what goes in the body, and payload the data in it.
	raw, payload string
	// gap is what lay between the piece and the one before.
	gap gap
	// logged marks an object that was taken out of an array or a wrapper.
	logged bool
	// time is the wrapper's t_ms.
	time gjson.Result
}

type gap int

const (
	noGap gap = iota
	proseGap
	commandGap // a prompt or a Markdown fence
)

const done = "[DONE]"

var (
	commandLine = regexp.MustCompile("^\\s*(```|~~~|[$%❯➜] |(\\([\\w.-]+\\) )?\\[?[\\w.-]+@[\\w.-]+.*[$#%]( |$)|PS [^>]*>|[A-Z]:\\\\[^>]*>|(grp)?curl(\\.exe)? )")
	// Were a log's broken first line taken for prose, the second would give the TTFT.
	timedLine = regexp.MustCompile(`^\{\s*"t_ms":.*"chunk":\s*\{`)
	// An event after a logger's prefix.
	prefixedData = regexp.MustCompile(`\s(data: ?(\{".*\}|\[DONE\]))\s*$`)
)

func isCommand(line string) bool { return commandLine.MatchString(line) }

func isField(line string) bool {
	name, value, found := strings.Cut(line, ":")
	switch name {
	case "data":
		after, isDone := strings.CutPrefix(strings.TrimSpace(value), done+" ")
		return found && (!isDone || strings.Contains(after, "data:")) // or else a sentence about the sentinel
	case "", "event", "id", "retry":
		return found
	}
	return name == "error" && strings.HasPrefix(strings.TrimSpace(value), "{")
}

// A scanner finds the pieces in a text, and passes over the rest.
type scanner struct {
	*paste
	values valueCutter
	pieces []piece
	gap    gap
	// block is the SSE lines since the last blank one.
	block    []field
	prefixed bool
}

func (p *paste) scan(text string) []piece {
	s := scanner{paste: p}
	for text != "" {
		text = s.next(text)
	}
	s.endBlock("")
	return s.pieces
}

// firstPiece returns the first piece of text, with the gap before it.
func firstPiece(text string) (first piece, found bool) {
	s := scanner{paste: new(paste)}
	for text != "" && s.pieces == nil {
		text = s.next(text)
	}
	if s.endBlock(""); s.pieces == nil {
		return piece{}, false
	}
	return s.pieces[0], true
}

// next consumes a line or a JSON value, and returns the rest.
func (s *scanner) next(text string) string {
	start := strings.TrimLeftFunc(text, isIndent)
	if (strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[")) && !s.inPayload() {
		s.endBlock("")
		return s.value(start, len(start) < len(text))
	}
	whole, ending, rest := cutLine(text)
	line := whole[len(text)-len(start):]
	switch {
	case line == "":
		s.blank(whole, ending)
	case isField(line):
		s.mended[indentation] = s.mended[indentation] || line != whole
		s.block = append(s.block, newField(line, ending))
	case s.inPayload() && !isCommand(line):
		s.block = append(s.block, field{line: whole + ending})
	default:
		s.prose(line, ending)
	}
	return rest
}

func isIndent(r rune) bool { return r != '\r' && r != '\n' && unicode.IsSpace(r) || r == '\ufeff' }

func (s *scanner) blank(spaces, ending string) {
	if len(s.block) > 0 {
		s.mended[indentation] = s.mended[indentation] || spaces != ""
		s.endBlock(ending)
	} else if last := s.last(); last != nil && last.sse && spaces == "" && !strings.HasSuffix(last.raw, ending+ending+ending) {
		last.raw += ending
	}
}

func (s *scanner) prose(line, ending string) {
	s.mended[surroundingText] = true
	if m := prefixedData.FindStringSubmatch(line); m != nil && (m[2] == done && s.prefixed || gjson.Valid(m[2]) && (s.prefixed || isReply(m[2]))) {
		s.block, s.prefixed = append(s.block, newField(m[1], ending)), true
		return
	}
	s.endBlock("")
	if s.gap = max(s.gap, proseGap); isCommand(line) {
		s.gap, s.prefixed = commandGap, false
	}
}

// last returns the latest piece, if nothing has come since.
func (s *scanner) last() *piece {
	if len(s.pieces) == 0 || s.gap != noGap {
		return nil
	}
	return &s.pieces[len(s.pieces)-1]
}

func (s *scanner) add(p piece) {
	p.gap, s.gap = s.gap, noGap
	s.pieces = append(s.pieces, p)
}

// value consumes what starts like JSON, and returns the rest.
func (s *scanner) value(text string, indented bool) string {
	value, valid := s.values.cut(text)
	raw, rest := value, text[len(value):]
	if rest != "" && (rest[0] == 0 || rest[0] == ',') { // old vLLM ends its records with NUL
		rest = rest[1:]
	}
	if rest = strings.TrimLeft(rest, " \t"); strings.HasPrefix(rest, "\n") || strings.HasPrefix(rest, "\r") {
		_, ending, after := cutLine(rest)
		raw, rest = value+ending, after
	}

	parsed := gjson.Parse(value)
	first := parsed
	if parsed.IsArray() {
		first = parsed.Get("0")
	}
	continues := s.last() != nil && (value == done || parsed.IsObject() && strings.Contains(value, `"`))
	switch {
	case !continues && !isReply(unwrap(first).payload) && (valid || !timedLine.MatchString(value)):
		s.mended[surroundingText], s.gap = true, max(s.gap, proseGap)
	case parsed.IsArray() && value != done && !isGeminiArray(parsed):
		s.gap = commandGap // an array holds whole responses
		for _, element := range parsed.ForEach {
			p := unwrap(element)
			p.logged = true
			s.add(p)
		}
		s.gap = commandGap
	default:
		p := unwrap(parsed)
		if !p.logged {
			p.raw, p.payload = raw, value
		}
		s.mended[indentation] = s.mended[indentation] || indented
		s.add(p)
	}
	return rest
}

func isGeminiArray(array gjson.Result) bool {
	return array.Get("0.candidates").Exists() || array.Get("0.promptFeedback").Exists()
}

// unwrap takes the chunk out of {"t_ms":…,"chunk":…}.
func unwrap(value gjson.Result) piece {
	chunk := value.Get("chunk")
	if !value.IsObject() || !chunk.IsObject() && chunk.Type != gjson.String {
		return piece{raw: value.Raw, payload: value.Raw}
	}
	time := value.Get("t_ms")
	if time.Type == gjson.String && gjson.Valid(time.Str) { // as JavaScript's toFixed gives
		time = gjson.Parse(time.Str)
	}
	return piece{raw: chunk.String(), payload: chunk.String(), logged: true, time: time}
}
