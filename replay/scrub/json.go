package scrub

import (
	"bytes"
	"encoding/base64"
	"hash/maphash"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/jsonview"
)

// A place is where a value stands in its document.
type place struct {
	layout *layout
	path   path
	// salt is shared by the values of an array, so that one that grows keeps its start.
	salt *chain
}

// A path is a hash of the keys and positions that lead to a value.
type path uint64

const (
	requestPath path = iota + 1
	responsePath
)

var pathSeed = maphash.MakeSeed()

func (p path) withKey(key []byte) path { return p.withNumber(maphash.Bytes(pathSeed, key)) }

func (p path) withNumber(n uint64) path {
	return path(maphash.Comparable(pathSeed, [2]uint64{uint64(p), n}))
}

// A walker scrubs one JSON document in place.
type walker struct {
	*session
	// data is what the document was parsed from. The document has its own copy, which stays as it was.
	data      []byte
	isRequest bool
	// outputs are the pieces and snapshots that the dialect found, in the order of their bytes.
	outputs []dialect.Fact
	// media are the strings that are sound or images, in the same order. Each is taken off when it is reached.
	media []jsonview.Value
}

func (w *walker) value(v jsonview.Value, at place) {
	start, end := v.Span()
	switch v.Kind() {
	case jsonview.Object:
		w.object(v, at)
	case jsonview.Array:
		w.array(v, at)
	case jsonview.String:
		text := spelling{bytes: w.data[start+1 : end-1], escaped: true}
		switch fact := w.outputAt(v); {
		case w.takeMediaAt(start):
			silence(text.bytes)
		case fact != nil:
			w.output(fact, text)
		case len(text.bytes) > 0:
			w.string(text, at)
		}
	case jsonview.Number:
		if number := w.data[start:end]; !keepsNumber(at.layout.rule, number) {
			w.scrambleNumber(number, w.saltFor(at, number))
		}
	default:
	}
}

func (w *walker) takeMediaAt(start int) bool {
	if len(w.media) == 0 {
		return false
	}
	next, _ := w.media[0].Span()
	if next != start {
		return false
	}
	w.media = w.media[1:]
	return true
}

func spanStart(f dialect.Fact) int {
	start, _ := f.Value.Span()
	return start
}

// outputAt returns what the dialect says of a string, if it is output. It compares
// the bytes too, since a wrapped event's facts point into another document.
func (w *walker) outputAt(v jsonview.Value) *dialect.Fact {
	start, _ := v.Span()
	i, found := slices.BinarySearchFunc(w.outputs, start, func(f dialect.Fact, start int) int { return spanStart(f) - start })
	if !found || !bytes.Equal(w.outputs[i].Value.Peek(), v.Peek()) {
		return nil
	}
	return &w.outputs[i]
}

func (w *walker) object(v jsonview.Value, at place) {
	if at.layout.rule == anyDialectRule {
		if d := dialect.OfEvent(v); d != nil {
			at.layout = replyLayout(d, true)
		}
	}
	for _, member := range v.Members() {
		inner := place{path: at.path.withKey(member.Key()), salt: at.salt}
		inner.layout = layoutIn(v, w.key(member, at.layout, inner))
		w.value(member, inner)
	}
}

// layoutIn settles the rules that depend on the other members of an object.
func layoutIn(object jsonview.Value, l *layout) *layout {
	switch l.rule {
	case tensorDataRule:
		if isSettingTensor(object.Get("name").Text()) {
			return figureLayout
		}
		return layouts["text"]
	case toolIfCallRule:
		if kind := object.Get("type").Text(); strings.HasSuffix(kind, "tool_use") || strings.HasSuffix(kind, "_call") {
			return layouts["tool"]
		}
		return layouts["name"]
	default:
		return l
	}
}

// tokenKeys are those of lists of tokens. Any other key there may itself be a token.
var tokenKeys = setOf(`content refusal token tokens text logprob logprobs token_logprobs top_logprobs text_offset bytes id special
	prob probs top_probs tok_str chosenCandidates topCandidates candidates logProbability tokenId`)

// key scrubs a member's key if it is not the API's, and returns the layout of its value.
func (w *walker) key(member jsonview.Value, parent *layout, inner place) *layout {
	key := member.Key()
	if listed := parent.member(key); listed != nil && string(key) != anyKey {
		return listed
	}
	valueStart, _ := member.Span()
	keyEnd := bytes.LastIndexByte(w.data[:valueStart], '"')
	spelled := spelling{bytes: w.data[keyEnd-len(key) : keyEnd], escaped: true}
	switch {
	case parent.rule == tokensRule:
		if !tokenKeys[string(key)] {
			w.source.scramble(w.saltFor(inner, key), spelled)
		}
		return parent
	case parent.rule == namesRule:
		w.rename(spelled)
		return parent.members[anyKey]
	case !parent.isAPIObject() || !isStructure(string(key)):
		w.source.rename(spelled, 0)
		return privateLayout
	case parent.rule == figureRule:
		return parent
	default:
		return otherLayout
	}
}

func (w *walker) array(v jsonview.Value, at place) {
	isList := v.First().Kind() != jsonview.Object || at.layout.rule == tokensRule
	if isList && at.salt == nil {
		at.salt = new(w.saltFor(at, bytes.Trim(v.Peek(), "[] \r\n")))
	}
	arrayPath := at.path
	for i, element := range v.Elements() {
		if element.Kind() != jsonview.Number { // numbers go by the array's salt
			at.path = arrayPath.withNumber(uint64(i))
		}
		w.value(element, at)
	}
}

func (w *walker) string(text spelling, at place) {
	switch r := at.layout.rule; {
	case keepsString(r, text.bytes):
	case r == textRule:
		w.textAt(at.path, text)
	case r == nameRule || r == wordRule || r == figureRule:
		w.rename(text)
	case r == toolRule:
		w.toolName(text, w.isRequest)
	case r == stopRule:
		replaceStopString(text)
	case r == modelRule:
		w.modelName(text)
	case r == base64Rule && w.wrappedEvent(text.bytes, at):
	default:
		w.source.scramble(w.saltFor(at, text.bytes), text)
	}
}

// maxStructure is the length of the longest string that could be kept.
const maxStructure = 80

func keepsString(r rule, text []byte) bool {
	if len(text) > maxStructure {
		return false
	}
	switch r {
	case wordRule:
		return isStructure(string(text)) || isDigits(text) && len(text) <= maxStatusDigits
	case figureRule:
		return isStructure(string(text)) || isDigits(text) // protobuf's JSON has numbers in quotes
	case mediaTypeRule:
		return isStructure(sampleRate.ReplaceAllString(string(text), ""))
	case timeRule:
		_, err := time.Parse(time.RFC3339Nano, string(text))
		return err == nil
	default:
		return false
	}
}

const maxStatusDigits = 3

var sampleRate = regexp.MustCompile(`;\s*rate=\d{4,5}$`)

func keepsNumber(r rule, number []byte) bool {
	return r == figureRule || r == timeRule || r == wordRule && len(number) <= maxStatusDigits
}

// wrappedEvent scrubs an event that Bedrock sends in base64, and reports false if it is not one.
func (w *walker) wrappedEvent(encoded []byte, at place) bool {
	data, err := base64.StdEncoding.AppendDecode(nil, encoded)
	var doc jsonview.Doc
	if err != nil || base64.StdEncoding.EncodedLen(len(data)) != len(encoded) || doc.Parse(data) != nil {
		return false
	}
	inner := walker{session: w.session, data: data, outputs: w.outputs}
	inner.value(doc.Root(), place{layout: layouts["bedrock"], path: at.path})
	base64.StdEncoding.Encode(encoded, data)
	return true
}

// scrambleNumber keeps the sign, the exponent and the count of digits. A long
// integer starts with 10, so that it still fits whichever type it had.
func (s *session) scrambleNumber(spelled []byte, salt chain) {
	digits := bytes.TrimPrefix(spelled, []byte("-"))
	if exponent := bytes.IndexAny(digits, "eE"); exponent >= 0 {
		digits = digits[:exponent]
	}
	whole, _, _ := bytes.Cut(digits, []byte("."))
	if !isDigits(whole) { // NaN or Infinity
		return
	}
	s.source.scramble(salt, spelling{bytes: digits})
	if len(whole) >= 3 {
		copy(whole, "10")
	}
}

// A lastValue describes the latest value at a path.
type lastValue struct {
	size int
	hash uint64
	salt chain
}

// saltFor returns a salt that is new, unless the value repeats or extends the
// last one at its place. So a field that is constant, or grows, still is or does.
func (s *session) saltFor(at place, value []byte) chain {
	if at.salt != nil {
		*at.salt = s.source.extend(*at.salt, 1)
		return *at.salt
	}
	last := s.lastValues[at.path]
	isExtended := 0 < last.size && last.size <= len(value) && last.hash == maphash.Bytes(pathSeed, value[:last.size])
	if !isExtended {
		last.salt = s.freshSalt()
	}
	remember(s.lastValues, at.path, lastValue{len(value), maphash.Bytes(pathSeed, value), last.salt})
	return last.salt
}
