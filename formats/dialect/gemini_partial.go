package dialect

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/tokentape/tokentape/formats/jsonview"
)

// A partialCall gathers arguments that Vertex AI sends as values addressed by JSON path.
type partialCall struct {
	channel   Channel
	arguments any
}

// growingString is a string that later pieces add to.
type growingString struct{ strings.Builder }

func (s *growingString) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

var pathStep = regexp.MustCompile(`\.([^.\[]+)|\['([^']*)'\]|\["([^"]*)"\]|\[(\d+)\]`)

func (p *partialCall) add(argument value) {
	steps := pathStep.FindAllStringSubmatch(argument.Get("jsonPath").Text(), jsonview.MaxDepth)
	p.arguments = setAt(p.arguments, steps, argument)
}

func setAt(holder any, steps [][]string, argument value) any {
	if len(steps) == 0 {
		return partialValue(holder, argument)
	}
	step := steps[0]
	if index, err := strconv.Atoi(step[4]); err == nil {
		list, _ := holder.([]any)
		if index >= len(list) {
			return append(list, setAt(nil, steps[1:], argument))
		}
		list[index] = setAt(list[index], steps[1:], argument)
		return list
	}
	object, ok := holder.(map[string]any)
	if !ok {
		object = map[string]any{}
	}
	key := step[1] + step[2] + step[3]
	object[key] = setAt(object[key], steps[1:], argument)
	return object
}

func partialValue(before any, argument value) any {
	if piece := argument.Get("stringValue"); piece.Exists() {
		text, ok := before.(*growingString)
		if !ok {
			text = new(growingString)
		}
		text.Write(piece.Bytes())
		return text
	}
	if raw := argument.Get("numberValue").Or(argument.Get("boolValue")).Raw(); json.Valid(raw) {
		return json.RawMessage(string(raw))
	}
	return nil
}

func (p *partialCall) String() string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(p.arguments) // it holds nothing that cannot be encoded
	return strings.TrimSpace(text.String())
}
