package scrub

import (
	"bytes"
	"encoding/base64"
	"hash/maphash"
	"strconv"
	"time"

	"github.com/tokentape/tokentape/formats/jsonview"
)

// A role is what a key says about the value under it.
type role uint8

const (
	otherRole  role = iota // replaced, with no relation to anything else
	textRole               // replaced, and related to the other texts of the exchange
	nameRole               // replaced alike wherever it occurs
	enumRole               // kept if it is made of an API's words
	modelRole              // kept if it looks like a model's name
	timeRole               // kept if it is a time
	tokensRole             // spells the text out token by token: nothing below is kept
	base64Role             // may wrap more JSON
)

var roles = func() map[string]role {
	roles := map[string]role{}
	for r, keys := range map[role]string{
		textRole: `content text delta reasoning reasoning_content thinking refusal arguments partial_json tool_plan code
			prompt input inputs response output text_input text_output generated_text completion generation outputText
			transcript message data`,
		nameRole: `id item_id call_id tool_call_id tool_use_id toolUseId request_id responseId response_id generation_id
			previous_response_id name required user`,
		enumRole: `type object role status event_type error_type finish_reason finishReason native_finish_reason done_reason
			stop_reason stopReason stop_type completionReason blockReason reason datatype tool_choice result_format stream_mode
			service_tier modality effort`,
		modelRole:  `model model_name modelName model_version modelVersion`,
		timeRole:   `created_at createTime`,
		tokensRole: `logprobs top_logprobs logprobsResult completion_probabilities probs tokens top_tokens prefill logit_bias`,
		base64Role: `bytes`,
	} {
		for key := range setOf(keys) {
			roles[key] = r
		}
	}
	return roles
}()

var (
	// userObjects hold whatever the application put there, when they are nested objects.
	userObjects = setOf("arguments args input response metadata result json documents")
	tokenKeys   = setOf("content token tokens text logprob logprobs token_logprobs top_logprobs text_offset bytes id special input_tokens output_tokens")
	// channelKeys tell apart the texts of a stream that have the same path.
	channelKeys = []string{"type", "event_type", "index", "output_index", "content_index", "summary_index", "contentBlockIndex", "special"}
)

// A place is where a value stands in its document.
type place struct {
	path  string
	key   string
	role  role
	depth int
	// private means that not even keys are structure; listed, that it is in an array of scalars.
	private, listed bool
	// figures means that all numbers are settings or counts.
	figures bool
	// salt is shared by the values of an array, so that one that grows keeps its start.
	salt *chain
}

// A walker scrubs one JSON document in place.
type walker struct {
	*session
	data []byte
}

// json scrubs data in place, and reports false if it is not JSON.
func (s *session) json(doc *jsonview.Doc, data []byte, at place) bool {
	if doc.Parse(data) != nil {
		return false
	}
	walker{s, data}.value(doc.Root(), at)
	return true
}

func (w walker) value(v jsonview.Value, at place) {
	start, end := v.Span()
	switch v.Kind() {
	case jsonview.Object:
		w.object(v, at)
	case jsonview.Array:
		w.array(v, at)
	case jsonview.String:
		w.string(spelling{w.data[start+1 : end-1], true}, at)
	case jsonview.Number:
		if !at.figures && (at.private || !isMeasure(at.key) || at.listed && at.key != "shape") {
			w.number(w.data[start:end], w.saltFor(at, w.data[start:end]))
		}
	default:
	}
}

func (w walker) object(v jsonview.Value, at place) {
	for _, key := range channelKeys {
		// TGI's index counts tokens.
		if id := v.Get(key); id.Exists() && len(id.Peek()) < 64 && (key != "index" || !v.Has("token")) && (key != "type" || at.depth == 0) {
			at.path += "/" + string(id.Peek())
		}
	}
	if !at.private && userObjects[at.key] && (at.depth > 1 || at.key == "metadata" && !v.Has("usage")) {
		at.private = true
	}
	for _, member := range v.Members() {
		key := string(member.Key())
		inner := place{path: at.path + "." + key, key: key, depth: at.depth + 1, private: at.private, figures: at.figures, salt: at.salt}
		switch spelled := w.key(member); {
		case at.role == tokensRole:
			if inner.role, inner.private = tokensRole, !tokenKeys[key] || at.salt != nil; !tokenKeys[key] {
				salt := w.saltFor(inner, spelled.bytes)
				spelled.rewrite(func(text []rune) { w.text.scramble(salt, text) })
			}
		case at.private || !isStructure(key) && roles[key] == otherRole:
			spelled.rewrite(func(name []rune) { w.text.rename(name, 0) })
			inner.private = true
		case at.key == "properties":
			spelled.rewrite(w.names.rename)
			inner.key = ""
		default:
			inner.role = roleOf(v, key)
		}
		if !inner.private && key == "data" && isSettingTensor(v.Get("name").Text()) {
			inner.figures, inner.role = true, enumRole
		}
		w.value(member, inner)
	}
}

func roleOf(object jsonview.Value, key string) role {
	switch {
	case key == "name" && object.Has("datatype"), key == "code" && object.Has("message"):
		return enumRole
	case key == "rawOutputContents" || key == "rawInputContents":
		return base64Role
	default:
		return roles[key]
	}
}

func (w walker) key(member jsonview.Value) spelling {
	start, _ := member.Span()
	end := bytes.LastIndexByte(w.data[:start], '"')
	return spelling{w.data[end-len(member.Key()) : end], true}
}

func (w walker) array(v jsonview.Value, at place) {
	at.listed = v.First().Kind() != jsonview.Object
	if at.salt == nil && (at.listed || at.role == tokensRole) {
		at.salt = new(w.saltFor(at, bytes.Trim(v.Peek(), "[] \r\n")))
	}
	path := at.path
	for i, element := range v.Elements() {
		if at.path = path; !element.Has("index") && element.Kind() != jsonview.Number {
			at.path += "[" + strconv.Itoa(i)
		}
		w.value(element, at)
	}
}

func (w walker) string(text spelling, at place) {
	value := func() string { return string(text.bytes) }
	switch {
	case len(text.bytes) == 0:
	case at.role == textRole:
		w.piece(at.path, text)
	case at.role == enumRole && isStructure(value()), at.role == modelRole && modelName.Match(text.bytes):
	case at.role == timeRole && isTime(value()), at.key == "shape" && !at.private && smallNumber.Match(text.bytes):
	case at.role == nameRole || at.role == enumRole:
		text.rewrite(w.names.rename)
	case at.role == base64Role && w.base64(text.bytes, at):
	default:
		salt := w.saltFor(at, text.bytes)
		text.rewrite(func(text []rune) { w.text.scramble(salt, text) })
	}
}

func isTime(s string) bool {
	_, err := time.Parse(time.RFC3339Nano, s)
	return err == nil
}

// base64 scrubs an event that Bedrock wrapped, or a tensor that grpcurl printed.
func (w walker) base64(encoded []byte, at place) bool {
	data, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil || base64.StdEncoding.EncodedLen(len(data)) != len(encoded) {
		return false
	}
	if at.key != "bytes" {
		w.rawStrings(at.path, data)
	} else if at.depth > 2 || !w.json(new(jsonview.Doc), data, place{path: at.path}) {
		return false
	}
	base64.StdEncoding.Encode(encoded, data)
	return true
}

// number keeps the sign, the exponent and the count of digits. A long integer
// starts with 10, so that it still fits whichever type it had.
func (w walker) number(spelled []byte, salt chain) {
	digits := bytes.TrimPrefix(spelled, []byte("-"))
	if exponent := bytes.IndexAny(digits, "eE"); exponent >= 0 {
		digits = digits[:exponent]
	}
	whole, _, _ := bytes.Cut(digits, []byte("."))
	if len(whole) == 0 || classOf(whole[0]) != '0' { // NaN or Infinity
		return
	}
	spelling{bytes: digits}.rewrite(func(text []rune) { w.text.scramble(salt, text) })
	if len(whole) >= 3 {
		copy(whole, "10")
	}
}

// A sighting is the last value at a path.
type sighting struct {
	size int
	hash uint64
	salt chain
}

// saltFor returns a salt that is new unless the value repeats or extends the last one at its place.
func (s *session) saltFor(at place, value []byte) chain {
	if at.salt != nil {
		*at.salt = s.text.extend(*at.salt, 1)
		return *at.salt
	}
	last, seen := s.sightings[at.path]
	if !seen || last.size == 0 || last.size > len(value) || last.hash != maphash.Bytes(s.seed, value[:last.size]) {
		last.salt = s.freshSalt()
	}
	remember(s.sightings, at.path, sighting{len(value), maphash.Bytes(s.seed, value), last.salt})
	return last.salt
}

func (s *session) freshSalt() chain {
	s.salts++
	return s.text.start(forSalt, s.salts)
}
