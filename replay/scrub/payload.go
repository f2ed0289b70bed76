package scrub

import (
	"bytes"
	"hash/maphash"
	"slices"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/jsonview"
)

// A decoder is the analyzer's decoder of events, fed one at a time.
type decoder struct {
	reader  dialect.Reader
	dialect *dialect.Dialect
	// messages takes the place of reader on a WebSocket.
	messages *dialect.SocketDecoder
	// settled means that the dialect is more than a guess from the URL.
	settled bool
	// outputs is reused for each event's.
	outputs []dialect.Fact
}

func (d *decoder) use(chosen *dialect.Dialect) {
	d.dialect = chosen
	d.reader.ParseEvery = true
	d.reader.Reset(chosen)
}

// decode returns an event's JSON, which is Missing if it has none, and its facts.
func (b *body) decode(e *framing.Event) (jsonview.Value, []dialect.Fact) {
	d := &b.decoder
	if d.dialect == nil {
		known := b.dialect
		if known == nil {
			known = dialect.OfFraming(b.splitter.Kind(), &b.asked)
		}
		d.settled = known != nil
		if !d.settled {
			known = b.endpoint
		}
		d.use(known)
	}
	facts := d.reader.Read(e)
	if !d.settled {
		told := dialect.OfEvent(d.reader.Root())
		d.settled = told != nil
		if d.settled && told != d.dialect {
			d.use(told)
			facts = d.reader.Read(e)
		}
	}
	return d.reader.Root(), facts
}

// payload scrubs the data of the event e in place, and reports false if it could not read it.
func (b *body) payload(data []byte, e *framing.Event) bool {
	if trimmed := bytes.TrimSpace(data); len(trimmed) == 0 || string(trimmed) == dialect.Done {
		return true
	}
	if b.isRequest {
		return b.requestPayload(data).Kind() != jsonview.Missing
	}
	return b.replyPayload(data, e)
}

// payloadOrBlank keeps, of data that it cannot read, the brace by which framing goes.
func (b *body) payloadOrBlank(data []byte, e *framing.Event) {
	if !b.payload(data, e) {
		blank(bytes.TrimPrefix(data, []byte("{")))
	}
}

// promptKeys are where a request to a model has what the model is to read.
var promptKeys = []string{"messages", "prompt", "input", "inputs", "contents", "text", "text_input", "query", "texts"}

// requestPayload returns the JSON as it was, which is Missing if data is not JSON.
func (b *body) requestPayload(data []byte) jsonview.Value {
	var doc jsonview.Doc // not kept, since a prompt's copy would last as long as the response
	if doc.Parse(data) != nil {
		return jsonview.Value{}
	}
	root := doc.Root()
	if !b.endpoint.IsKnown() {
		asked := b.asked
		asked.Body = root
		b.endpoint = dialect.OfRequest(&asked, jsonview.Value{})
	}
	b.asksForModel = b.asksForModel || b.dialect != nil || b.endpoint.IsKnown() || slices.ContainsFunc(promptKeys, root.Has)
	at := place{layout: layouts["unknown"], path: requestPath}
	if b.asksForModel {
		at.layout = layouts["request"]
	}
	w := walker{session: b.session, data: data, isRequest: true}
	w.value(root, at)
	return root
}

func (b *body) replyPayload(data []byte, e *framing.Event) bool {
	key := resentKey(e.ID, data)
	if b.resent.copyTo(data, key) {
		return true
	}
	root, facts := b.decode(&framing.Event{Data: data, Name: e.Name, Exception: e.Exception})
	if root.Kind() == jsonview.Missing {
		return false
	}
	number := e.ID
	for _, fact := range facts {
		if fact.Kind == dialect.Sequence {
			number = fact.Value.Peek()
		}
	}
	w := walker{session: b.session, data: data, outputs: b.outputsAmong(facts)}
	w.value(root, place{layout: replyLayout(b.decoder.dialect, b.asksForModel), path: responsePath})
	b.resent.add(key, number, data)
	return true
}

// outputsAmong returns the pieces and snapshots of text, in the order of their bytes. They are valid until the next call.
func (b *body) outputsAmong(facts []dialect.Fact) []dialect.Fact {
	outputs := b.decoder.outputs[:0]
	for _, fact := range facts {
		if (fact.Kind == dialect.Piece || fact.Kind == dialect.Snapshot) && fact.Value.Kind() == jsonview.String {
			outputs = append(outputs, fact)
		}
	}
	slices.SortFunc(outputs, func(a, b dialect.Fact) int { return spanStart(a) - spanStart(b) })
	b.decoder.outputs = outputs
	return outputs
}

// resentEvents remembers what numbered events became. One that comes again adds
// nothing to the text, and must come out byte for byte as it did before.
type resentEvents struct {
	// budget bounds the size of recent. When it is reached, recent becomes older.
	budget, size  int
	recent, older map[uint64][]byte
	firstNumber   string
	// numbersVary is false while all events have had one number, which then tells nothing.
	numbersVary bool
}

func resentKey(id, data []byte) uint64 {
	return maphash.Bytes(pathSeed, id) ^ maphash.Bytes(pathSeed, data)
}

// copyTo overwrites data with what it became before, and reports whether it had come before.
func (r *resentEvents) copyTo(data []byte, key uint64) bool {
	scrubbed := r.recent[key]
	if scrubbed == nil {
		scrubbed = r.older[key]
	}
	if !r.numbersVary || len(scrubbed) != len(data) {
		return false
	}
	copy(data, scrubbed)
	return true
}

func (r *resentEvents) add(key uint64, number, scrubbed []byte) {
	if len(number) == 0 || len(scrubbed) > r.budget {
		return
	}
	if r.recent == nil {
		r.firstNumber = string(number)
	}
	r.numbersVary = r.numbersVary || string(number) != r.firstNumber
	if r.recent == nil || r.size+len(scrubbed) > r.budget {
		r.older = r.recent
		r.recent = map[uint64][]byte{}
		r.size = 0
	}
	r.recent[key] = bytes.Clone(scrubbed)
	r.size += len(scrubbed)
}
