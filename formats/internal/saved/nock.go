package saved

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/literal"
	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/tape"
)

// Nock is a recording of Node's nock, as JSON or as the JavaScript that its recorder prints.
var Nock = source.Format{Recognises: isNock, Read: readNock}

var (
	nockCall = regexp.MustCompile(`\bnock\(\s*['"]http`)
	// nockReply wants a body that is written out, since that of a hand-written test is often a variable.
	nockReply = regexp.MustCompile(`\.reply\(\s*\d{3},\s*["'\[{]`)
	nextCall  = regexp.MustCompile(`^\s*\.(\w+)\(`)
)

func isNock(f *source.File) bool {
	return isNockJSON(f) || isNockObjects(f) || strings.Contains(f.Head, "nock(") && nockCall.MatchString(f.Head) && nockReply.MatchString(f.Head)
}

func isNockJSON(f *source.File) bool { return f.Has("scope", "method", "path", "status") }

// cutHere is what nock's recorder prints around each recording.
const cutHere = "<<<<<<-- cut here -->>>>>>"

// isNockObjects recognises what the recorder prints with output_objects.
func isNockObjects(f *source.File) bool {
	_, after, found := strings.Cut(f.Head, cutHere)
	return found && strings.HasPrefix(strings.TrimSpace(after), "{")
}

func readNockObjects(text string, sink *source.Sink) {
	for i, between := range strings.Split(text, cutHere)[1:] {
		definition := literal.Parse(strings.TrimSpace(between)).Value
		if !definition.Has("scope") {
			continue
		}
		if damage := addNock(sink, definition); damage != nil && !sink.Damage(fmt.Errorf("after cut %d: %w", i+1, damage)) {
			return
		}
	}
}

func readNock(f *source.File, sink *source.Sink) error {
	if isNockJSON(f) {
		f.Records(sink, func(record gjson.Result) error {
			return addNock(sink, literal.Parse(record.Raw).Value)
		})
		return nil
	}
	text, err := f.Whole()
	if isNockObjects(f) {
		sink.Notef("read as the objects that nock's recorder prints")
		readNockObjects(text, sink)
		return err
	}
	sink.Notef("read as the JavaScript of nock's recorder")
	for position := 1; ; position++ {
		start := nockCall.FindStringIndex(text)
		if start == nil {
			return err
		}
		definition, rest := nockDefinition(text[start[0]+len("nock"):])
		text = rest
		if damage := addNock(sink, definition); damage != nil && !sink.Damage(fmt.Errorf("nock call %d: %w", position, damage)) {
			return nil
		}
	}
}

// nockDefinition reads a chain such as (scope).post(path, body).reply(status, body, headers)
// into the object that nock would save as JSON.
func nockDefinition(text string) (definition literal.Value, rest string) {
	var members []literal.Value
	headers := literal.Value{Kind: literal.List}
	for name := "scope"; ; {
		parsed := literal.Parse(text)
		if parsed.Unclosed {
			return object(members...), text[max(parsed.Length, 1):]
		}
		text = text[parsed.Length:]
		arguments := parsed.Items
		if parsed.Kind != literal.List { // a lone argument
			arguments = []literal.Value{parsed.Value}
		}
		var keys []string
		switch name {
		case "scope":
			keys = []string{"scope"}
		case "get", "post", "put", "patch", "delete", "head":
			members = append(members, member("method", literal.Value{Kind: literal.String, Text: name}))
			keys = []string{"path", "body"}
		case "query":
			keys = []string{"query"}
		case "matchHeader":
			headers.Items = append(headers.Items, arguments...)
		case "reply":
			keys = []string{"status", "response", "rawHeaders"}
		}
		for i := range min(len(keys), len(arguments)) {
			members = append(members, member(keys[i], arguments[i]))
		}
		m := nextCall.FindStringSubmatch(text)
		if m == nil || name == "reply" {
			return object(append(members, member("reqheaders", headers))...), text
		}
		name = m[1]
		text = text[len(m[0])-1:]
	}
}

func addNock(sink *source.Sink, definition literal.Value) error {
	status, err := strconv.Atoi(definition.Get("status").Text)
	if err != nil || definition.Unclosed {
		return errors.New("it is cut short, or its reply is not written out")
	}
	x := newExchange("nock")
	x.Request.Method = strings.ToUpper(definition.Get("method").Text)
	x.Request.URL = definition.Get("scope").Text + definition.Get("path").Text
	separator := "?"
	for _, parameter := range definition.Get("query").Items { // which nock has encoded already
		x.Request.URL += separator + parameter.Key + "=" + parameter.Text
		separator = "&"
	}
	x.Request.Headers = nockHeaders(definition.Get("reqheaders"))
	x.Response.Status = status
	x.Response.Headers = append(nockHeaders(definition.Get("rawHeaders")), nockHeaders(definition.Get("headers"))...)

	response := definition.Get("response")
	body := nockBody(response)
	isCompressed := x.Response.Headers.Get("content-encoding") != "" && response.Kind == literal.List
	switch {
	case isCompressed || definition.Get("responseIsBinary").Text == "true":
		body, err = fromHex(response)
		if err != nil {
			return fmt.Errorf("its body is not hexadecimal: %w", err)
		}
	case !response.IsText(): // nock parsed it
		x.Request.Fidelity = tape.Rebuilt
	default:
		// In JavaScript, nothing marks a body as binary.
		if decoded, err := fromHex(response); err == nil && isBinaryBody(decoded) {
			body = decoded
		}
	}
	setRequestBody(x, nockBody(definition.Get("body")))
	setSentBody(x, body)
	sink.Add(x)
	return nil
}

// nockHeaders reads an object, or a list in which names and values take turns.
func nockHeaders(v literal.Value) (headers tape.Headers) {
	add := func(name string, value literal.Value) {
		values := value.Items
		if value.Kind != literal.List {
			values = []literal.Value{value}
		}
		for _, one := range values {
			headers = append(headers, tape.Header{Name: strings.ToLower(name), Value: one.Text})
		}
	}
	for i, item := range v.Items {
		if v.Kind == literal.Object {
			add(item.Key, item)
		} else if i%2 == 1 {
			add(v.Items[i-1].Text, item)
		}
	}
	return headers
}

func nockBody(v literal.Value) string {
	if v.Kind == literal.Object || v.Kind == literal.List {
		return v.JSON()
	}
	return v.Text
}

// fromHex decodes a string, or a list with a string for each read.
func fromHex(v literal.Value) (string, error) {
	var reads strings.Builder
	for _, read := range v.Items {
		reads.WriteString(read.Text)
	}
	data, err := hex.DecodeString(cmp.Or(v.Text, reads.String()))
	return string(data), err
}
