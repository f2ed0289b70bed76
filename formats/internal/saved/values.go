package saved

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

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
	// unsoundTo is how much text was left where a value last failed. Until there
	// only single lines are tried, so that no text is parsed over and over.
	unsoundTo int
	failed    bool
}

// cut returns the value that text starts with, whether it parses or not.
func (c *valueCutter) cut(text string) (value string, valid bool) {
	if c.failed && len(text) > c.unsoundTo {
		line, _, _ := cutLine(text)
		value, valid = leadingJSON(line)
	} else if value, valid = leadingJSON(text); !valid {
		c.unsoundTo, c.failed = len(text)-len(value), true
	}
	if !valid {
		value = brokenJSON(text)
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
		if isCommand(line) || isField(line) {
			break
		}
		if rest = after; line == closing {
			break
		}
	}
	return strings.TrimRight(text[:len(text)-len(rest)], "\r\n")
}
