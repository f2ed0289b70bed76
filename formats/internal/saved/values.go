package saved

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/literal"
)

var (
	// If a timed log's broken first line were taken for prose, the second would give the TTFT.
	timedLine = regexp.MustCompile(`^\{\s*"t_ms":.*"chunk":\s*\{`)
	jsonStart = regexp.MustCompile(`^(\[\s*)?\{\s*"`)
)

// bracketed consumes what starts with a bracket, and returns the rest. That may be
// JSON, a printed object, or the prefix of a log line.
func (s *scanner) bracketed(text string, indented bool) string {
	value, valid := s.values.cut(text)
	switch {
	case valid:
	case strings.HasPrefix(text, done) && s.followsJSON():
		value = done
	case isDamagedJSON(text):
		value = brokenJSON(text)
	default:
		return s.otherLine(text)
	}
	raw, rest := withLineEnding(text, value)
	parsed := gjson.Parse(value)
	first := parsed
	if parsed.IsArray() {
		first = parsed.Get("0")
	}
	isChunk := value == done || isReply(unwrap(first).payload) || !valid && timedLine.MatchString(value)
	switch {
	case !isChunk && valid && (s.partInJSON(value) || s.logRecord(value)):
	case !isChunk && parsed.IsArray() && strings.HasPrefix(text[len(value):], " "):
		return s.otherLine(text) // a prefix such as [1]
	case !isChunk && !s.continuesJSON(parsed):
		s.mended[surroundingText] = true
		s.prose++
	case parsed.IsArray() && value != done && !isGeminiArray(parsed):
		s.addArray(parsed)
	default:
		p := unwrap(parsed)
		if !p.unwrapped {
			p.raw = raw
			p.payload = value
		}
		s.mended[indentation] = s.mended[indentation] || indented
		s.add(p)
	}
	return rest
}

// followsJSON reports whether the section's latest piece is in the server's own bytes.
func (s *scanner) followsJSON() bool {
	pieces := s.section.pieces
	return len(pieces) > 0 && !pieces[len(pieces)-1].printed
}

// continuesJSON reports whether an object that tells no dialect is part of a stream, by standing right after one of its pieces.
func (s *scanner) continuesJSON(value gjson.Result) bool {
	return s.last() != nil && s.followsJSON() && value.IsObject() && strings.Contains(value.Raw, `"`) && !isLogRecord(value)
}

func isLogRecord(value gjson.Result) bool { return value.Get("level").Exists() }

// logRecord adds the pieces that a line of a structured log or a list of strings holds, and reports whether there were any.
func (s *scanner) logRecord(value string) bool {
	isStrings := value[0] == '[' && gjson.Get(value, "0").Type == gjson.String
	isOneLineObject := value[0] == '{' && !strings.Contains(value, "\n")
	if !isStrings && !isOneLineObject {
		return false
	}
	return s.printedValue(literal.Parse(value).Value, origin{})
}

// addArray adds the chunks of a JSON array, which holds whole responses.
func (s *scanner) addArray(array gjson.Result) {
	if len(s.section.pieces) > 0 {
		s.startSection()
	}
	for _, element := range array.ForEach {
		p := unwrap(element)
		p.unwrapped = true
		s.add(p)
	}
	s.startSection()
}

// withLineEnding returns the value that text starts with, with its line ending if nothing else is on the line.
func withLineEnding(text, value string) (raw, rest string) {
	rest = text[len(value):]
	if rest != "" && (rest[0] == 0 || rest[0] == ',') { // old vLLM ends its records with NUL
		rest = rest[1:]
	}
	rest = strings.TrimLeft(rest, " \t")
	if !strings.HasPrefix(rest, "\n") && !strings.HasPrefix(rest, "\r") {
		return value, rest
	}
	_, ending, after := cutLine(rest)
	return value + ending, after
}

// isDamagedJSON reports whether text starts with JSON that is cut or malformed, and
// not with a printed object or with JSON that a person shortened.
func isDamagedJSON(text string) bool {
	if !jsonStart.MatchString(text) {
		return false
	}
	parsed := literal.Parse(text)
	if !parsed.Unclosed {
		return parsed.Notation == literal.JSON
	}
	after, _, following := cutLine(text[parsed.Length:])
	nextLine, _, _ := cutLine(following)
	return parsed.Notation != literal.EditedJSON && !endsInCutMark(text[:parsed.Length+len(after)]) && !dotsFirst.MatchString(nextLine)
}

func isGeminiArray(array gjson.Result) bool {
	return array.Get("0.candidates").Exists() || array.Get("0.promptFeedback").Exists()
}

// unwrap takes the chunk out of {"t_ms":…,"chunk":…}. Any other value is itself the chunk.
func unwrap(value gjson.Result) piece {
	p := piece{form: "JSON", raw: value.Raw, payload: value.Raw}
	chunk := value.Get("chunk")
	if !value.IsObject() || !chunk.IsObject() && chunk.Type != gjson.String {
		return p
	}
	p.unwrapped = true
	p.raw = chunk.String()
	p.payload = p.raw
	p.time = value.Get("t_ms")
	if p.time.Type == gjson.String && gjson.Valid(p.time.Str) { // as JavaScript's toFixed gives
		p.time = gjson.Parse(p.time.Str)
	}
	return p
}

var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// leadingJSON returns the JSON object or array that text starts with, or else
// as much of it as is sound.
func leadingJSON(text string) (value string, ok bool) {
	d := jsontext.NewDecoder(strings.NewReader(text), lenient...)
	kind := d.PeekKind()
	ok = (kind == '{' || kind == '[') && d.SkipValue() == nil
	return text[:d.InputOffset()], ok
}

// A valueCutter takes JSON values off a text, from its start to its end.
type valueCutter struct {
	// leftAtFailure is how much text was left where a value last failed. Until there
	// only single lines are tried, so that no text is parsed over and over.
	leftAtFailure int
	failed        bool
}

// cut returns the valid JSON that text starts with, if it does.
func (c *valueCutter) cut(text string) (value string, valid bool) {
	if c.failed && len(text) > c.leftAtFailure {
		line, _, _ := cutLine(text)
		return leadingJSON(line)
	}
	value, valid = leadingJSON(text)
	if !valid {
		c.leftAtFailure = len(text) - len(value)
		c.failed = true
	}
	return value, valid
}

// brokenJSON returns the extent of a value that does not parse: its line, or if
// it is laid out over several, those up to its closing line or the next command.
func brokenJSON(text string) string {
	line, _, rest := cutLine(text)
	if end := strings.TrimSpace(line); !strings.HasSuffix(end, "{") && !strings.HasSuffix(end, "[") {
		return line
	}
	closing := "}"
	if text[0] == '[' {
		closing = "]"
	}
	for rest != "" {
		line, _, after := cutLine(rest)
		if isBoundary(line) || isField(line) {
			break
		}
		rest = after
		if line == closing {
			break
		}
	}
	return strings.TrimRight(text[:len(text)-len(rest)], "\r\n")
}
