package scrub

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/jsonview"
	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/tape"
)

// A session scrubs one exchange, under a key of its own. It is a record.Filter.
type session struct {
	options  Options
	names    *pseudonyms
	source   source
	textRoot chain
	salts    uint64

	request, response *body
	// asked is the request without its body.
	asked dialect.Request
	// dialect is set if it is known beforehand. Otherwise endpoint, the one that the request is for, is the first guess.
	dialect, endpoint *dialect.Dialect
	// asksForModel means that the request looks like one to a model, whatever its API.
	asksForModel  bool
	asksForSocket bool
	resentBudget  int

	// outputs are the dialect's channels, and texts all the others.
	outputs                  map[dialect.Channel]*channel
	texts                    map[path]*channel
	shortOutputs, shortTexts int
	// pinned are the stand-ins that are not drawn, by the chain of the text up to them.
	pinned     map[uint64]rune
	lastValues map[path]lastValue

	renamed      map[string]string
	lastModel    scrubbedName
	offeredTools map[string]bool
	lastTool     toolSoFar

	// These are reused for each piece.
	scratch, repeated []rune
}

// maxRemembered bounds the entries of each table.
const maxRemembered = 1 << 16

// remember adds to a table, which it empties when it is full.
func remember[K comparable, V any](table map[K]V, key K, value V) {
	if len(table) == maxRemembered {
		clear(table)
	}
	table[key] = value
}

// liveResentBudget bounds what is remembered of the numbered events of a stream that is being recorded.
const liveResentBudget = 512 << 10

func (s *Scrubber) newSession() *session {
	key := newSource()
	return &session{
		options:      s.options,
		names:        s.names,
		source:       key,
		textRoot:     key.start(forText, 0),
		endpoint:     dialect.Unknown,
		resentBudget: liveResentBudget,
		outputs:      map[dialect.Channel]*channel{},
		texts:        map[path]*channel{},
		pinned:       map[uint64]rune{},
		lastValues:   map[path]lastValue{},
		renamed:      map[string]string{},
		offeredTools: map[string]bool{},
	}
}

func (s *session) freshSalt() chain {
	s.salts++
	return s.source.start(forSalt, s.salts)
}

// scramble replaces text with some that has no relation to anything else.
func (s *session) scramble(text []byte) { s.source.scramble(s.freshSalt(), spelling{bytes: text}) }

// ownLabels starts the names of the labels by which tokentape tells how to read or replay an exchange.
const ownLabels = "tokentape."

func (s *session) Request(r *tape.Request) {
	s.asked = dialect.NewRequest((&tape.Exchange{Request: *r}).Target(), jsonview.Value{})
	s.endpoint = dialect.OfRequest(&s.asked, jsonview.Value{})
	s.request = s.newBody(r.Headers, true)
	s.asksForSocket = framing.NamesSocket(r.Headers)
	r.Target = s.url(r.Target)
	r.URL = s.url(r.URL)
	r.Host = s.pseudonym(r.Host)
	r.Headers = s.headers(r.Headers)
	r.Scrubbed = new(true)
	for name, value := range r.Labels {
		if !s.options.KeepLabels && !strings.HasPrefix(name, ownLabels) {
			r.Labels[name] = s.pseudonym(value)
		}
	}
}

func (s *session) RequestChunk(c tape.Chunk) []tape.Chunk { return s.request.write(c) }

func (s *session) Response(r *tape.Response) {
	if r.Status == http.StatusSwitchingProtocols && (s.asksForSocket || framing.NamesSocket(r.Headers)) {
		r.Headers = s.becomeSocket(r.Headers)
	} else {
		s.response = s.newBody(r.Headers, false)
	}
	r.Headers = s.headers(r.Headers)
}

func (s *session) Chunk(c tape.Chunk) []tape.Chunk { return s.response.write(c) }

func (s *session) End(e *tape.End) (request, response []tape.Chunk) {
	e.Trailers = s.headers(e.Trailers)
	e.Error = s.errorText(e.Error)
	request = s.request.close()
	if s.response != nil {
		response = s.response.close()
	}
	return request, response
}

// measured scrubs a benchmark's row. Fields that this version does not know are dropped.
func (s *session) measured(data []byte) []byte {
	row, err := measured.Parse(data)
	if err != nil {
		blank(data)
		return data
	}
	row.Error = s.errorText(row.Error)
	row.Run.Model = s.model(row.Run.Model)
	for _, text := range []*string{&row.Text, &row.Reasoning, &row.ResponseID, &row.Run.ID, &row.Run.Tokenizer} {
		*text = s.pseudonym(*text)
	}
	data, _ = json.Marshal(row) // it was JSON
	return data
}
