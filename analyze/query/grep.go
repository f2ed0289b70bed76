package query

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
)

// A Pattern is looked for in what was asked and answered.
type Pattern struct {
	text       []byte
	expression *regexp.Regexp
}

// ParsePattern returns a pattern that matches the text as it stands, and also
// as a regular expression if it is one. So "a+b@example.com" needs no escapes.
func ParsePattern(text string) (Pattern, error) {
	if text == "" {
		return Pattern{}, errors.New("give the text to look for")
	}
	p := Pattern{text: []byte(text)}
	if regexp.QuoteMeta(text) != text {
		p.expression, _ = regexp.Compile(text)
	}
	return p, nil
}

func (p Pattern) in(text []byte) bool {
	return bytes.Contains(text, p.text) || p.expression != nil && p.expression.Match(text)
}

// inContent searches the assembled reply, where a word that came in two events is whole.
func (p Pattern) inContent(c *analyze.Content) bool {
	return c != nil && (p.in([]byte(c.Text)) || p.in([]byte(c.Reasoning)) || p.in([]byte(c.Refusal)) ||
		slices.ContainsFunc(c.ToolCalls, func(call analyze.ToolCall) bool { return p.in([]byte(call.Arguments)) }))
}

func (p Pattern) inBodies(c *Candidate) bool {
	key := string(p.text)
	found, isKnown := c.found[key]
	if !isKnown { // one search serves all of an exchange's requests
		found = slices.ContainsFunc(c.searchable(), p.in) || c.mayHideText
		if c.found == nil {
			c.found = map[string]bool{}
		}
		c.found[key] = found
	}
	return found
}

func (c *Candidate) searchable() [][]byte {
	x := c.exchange
	switch {
	case c.bodies != nil:
	case framing.IsSocket(x):
		c.bodies, c.mayHideText = socketTexts(x)
	default:
		request := decompressedBody(x.Request.Headers, []tape.Chunk{{Data: x.RequestBody()}})
		c.bodies = append(escapedStrings(request), request, decompressedBody(x.Response.Headers, x.Chunks))
	}
	return c.bodies
}

func decompressedBody(headers tape.Headers, chunks []tape.Chunk) []byte {
	if decompressed, _ := framing.Decompress(headers.Get("content-encoding"), chunks); len(decompressed) > 0 {
		chunks = decompressed
	}
	return (&tape.Exchange{Chunks: chunks}).Body()
}

// escapedStrings decodes a JSON body's strings if it has escapes: Python's
// clients, for one, escape all that is not ASCII.
func escapedStrings(body []byte) (texts [][]byte) {
	if bytes.IndexByte(body, '\\') < 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		if text, ok := token.(string); ok {
			texts = append(texts, []byte(text))
		}
	}
	return texts
}
