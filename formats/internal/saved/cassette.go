package saved

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/tape"
)

// Cassette is a recording of vcrpy, Ruby's VCR or go-vcr, in YAML or JSON.
var Cassette = source.Format{Recognises: isCassette, Read: readCassette}

var (
	interactionsKey = regexp.MustCompile(`(?m)^[ \t]*["']?(http_)?interactions["']?:|\A(---\s*)?- request:`)
	requestKey      = regexp.MustCompile(`(?m)^[ \t-]*(&\S+ +)?\{?["']?request["']?:|interactions: *\[\]`)
	// LangChain's tests keep vcrpy's requests and responses in two lists.
	parallelLists = regexp.MustCompile(`\Arequests:\s+- body:`)
	listItem      = regexp.MustCompile(`(?m)^ *- `)
)

func isCassette(f *source.File) bool {
	return isJSONCassette(f) || parallelLists.MatchString(f.Head) ||
		(strings.Contains(f.Head, "interactions") || strings.Contains(f.Head, "- request:")) && // spares most files the patterns
			interactionsKey.MatchString(f.Head) && requestKey.MatchString(f.Head)
}

func isJSONCassette(f *source.File) bool {
	return f.Has("interactions.#.request") || f.Has("http_interactions.#.request")
}

func readCassette(f *source.File, sink *source.Sink) error {
	position := 0
	add := func(interaction node, ruby bool, err error) bool {
		position++
		var x *tape.Exchange
		if err == nil {
			x, err = cassetteExchange(interaction, ruby)
		}
		if err != nil {
			return sink.Damage(fmt.Errorf("interaction %d: %w", position, err))
		}
		return sink.Add(x)
	}
	if isJSONCassette(f) {
		return f.Walk(func(path string, _ []int, interaction gjson.Result) bool {
			return add(nodeOfJSON(interaction), strings.HasPrefix(path, "http_"), nil)
		}, "interactions.#", "http_interactions.#")
	}

	text, readErr := f.Whole()
	ruby := strings.Contains(interactionsKey.FindString(text), "http_")
	aliases := newAliasBudget()
	addYAML := func(interaction node, err error) bool {
		return add(interaction, ruby, cmp.Or(err, aliases.spend(interaction)))
	}
	documents, err := parseYAML(text)
	if err != nil {
		return cmp.Or(readErr, salvage(text, err, addYAML))
	}
	for _, document := range documents {
		for _, interaction := range interactionsOf(document) {
			if !addYAML(interaction, nil) {
				return nil
			}
		}
	}
	return readErr
}

func interactionsOf(document node) []node {
	interactions := cmp.Or(document.get("interactions"), document.get("http_interactions"), document).items()
	responses := document.get("responses").items()
	for i, request := range document.get("requests").items() {
		var response node
		if i < len(responses) {
			response = responses[i]
		}
		interactions = append(interactions, mapping(map[string]node{"request": request, "response": response}))
	}
	return interactions
}

// salvage parses the interactions of a broken cassette one by one. It returns
// the whole file's error unless one of them accounts for it.
func salvage(text string, whole error, add func(node, error) bool) error {
	marker := listItem.FindString(text)
	if marker == "" {
		return whole
	}
	for _, item := range strings.Split("\n"+text, "\n"+marker)[1:] {
		documents, err := parseYAML("interactions:\n" + marker + item)
		var interaction node
		if err == nil {
			interaction = documents[0].get("interactions").first()
		} else {
			err, whole = fmt.Errorf("it is not valid YAML (%w)", cmp.Or(whole, err)), nil
		}
		if !add(interaction, err) {
			return nil
		}
	}
	return whole
}

func cassetteExchange(interaction node, ruby bool) (*tape.Exchange, error) {
	request, response := interaction.get("request"), interaction.get("response")
	status, err := strconv.Atoi(cmp.Or(response.get("status").get("code"), response.get("code"), response.get("status_code"), response.get("status")).scalar())
	// Each tool writes one of these last, so a cassette that is cut lacks it.
	if err != nil || request.absent() || ruby && interaction.get("recorded_at").absent() {
		return nil, errors.New("it is cut short, or is not an HTTP exchange")
	}
	x := newExchange("vcrpy")
	switch {
	case ruby:
		x.Request.Source = "ruby-vcr"
	case !response.get("code").absent():
		x.Request.Source = "go-vcr"
	}
	x.Request.Method = strings.ToUpper(request.get("method").scalar())
	x.Request.URL = cmp.Or(request.get("uri"), request.get("url")).scalar()
	x.Request.Protocol = protocol(cmp.Or(response.get("proto"), response.get("http_version")).scalar())
	x.Request.Headers, x.Response.Headers = cassetteHeaders(request.get("headers")), cassetteHeaders(response.get("headers"))
	x.Response.Status, x.End.Trailers = status, cassetteHeaders(response.get("trailer"))
	// go-vcr stops its clock when RoundTrip returns, before it reads the body.
	if wait, err := time.ParseDuration(response.get("duration").scalar()); err == nil && wait > 0 {
		x.Request.Offset, x.Response.Offset = tape.At(0), tape.At(wait)
	}

	sent, sentErr := cassetteBody(request)
	body, bodyErr := cassetteBody(response)
	if err := cmp.Or(sentErr, bodyErr); err != nil {
		return nil, fmt.Errorf("a body cannot be decoded: %w", err)
	}
	if !response.get("parsed_body").absent() {
		x.Request.Fidelity = tape.Rebuilt
	}
	setRequestBody(x, sent)
	setBody(x, body)
	return x, nil
}

func cassetteHeaders(byName node) (headers tape.Headers) {
	for name, values := range byName.pairs() {
		for _, value := range values.itemsOrSelf() {
			if text, err := value.bytes(); err == nil {
				headers = append(headers, tape.Header{Name: name, Value: text})
			}
		}
	}
	return headers
}

func cassetteBody(message node) (string, error) {
	if parsed := message.get("parsed_body"); !parsed.absent() {
		return parsed.json()
	}
	body := cmp.Or(message.get("body"), message.get("content"))
	if encoded := body.get("base64_string"); encoded.scalar() != "" {
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(encoded.scalar()), ""))
		return string(data), err
	}
	switch {
	case !body.get("string").absent():
		body = body.get("string")
	case body.isPlainMapping() && body.get("encoding").absent() && !body.has("string") && !body.has("base64_string"):
		return body.json() // aiohttp's json argument, or a serializer that parses bodies
	}
	return body.bytes()
}
