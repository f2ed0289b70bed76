package dialect

import (
	"bytes"
	"errors"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/jsonview"
	"github.com/tokentape/tokentape/formats/printable"
)

// A Reader turns the JSON events of one response into facts.
type Reader struct {
	// ParseEvery turns off the shortcut for an event that is shaped like the last.
	// The facts are the same; their values' spans are then always the event's own.
	ParseEvery bool
	// OneChoice reads every choice as choice 0, for a server that misnumbers them. Set it before Reset.
	OneChoice bool
	// Parsed, if set, sees each event that is parsed in full. What it reads of the
	// event is pinned, like what a decoder reads.
	Parsed func(event jsonview.Value)

	// Model and ResponseID are the first that the response gave.
	Model, ResponseID string
	// ServiceTier is the last that it gave, since a stream may open with the one that was asked for.
	ServiceTier string

	dialect   *Dialect
	decode    decoder
	doc       jsonview.Doc
	out       facts
	lastName  []byte
	idChanged bool
	err       error
}

// Reset prepares for a response in the dialect.
func (r *Reader) Reset(d *Dialect) {
	r.dialect = d
	r.decode = d.newDecoder()
	r.Model, r.ResponseID = "", ""
	r.ServiceTier = ""
	r.err = nil
	r.idChanged = false
	r.out = facts{list: r.out.list[:0], ending: d.ending, oneChoice: r.OneChoice}
}

// Ending returns how the response should end, judging by the events so far.
func (r *Reader) Ending() Ending { return r.out.ending }

// LacksRole reports whether the dialect's events should say who is speaking, and none has so far.
func (r *Reader) LacksRole() bool { return r.dialect.statesRole && !r.out.sawRole }

// Err reports an event that was passed over because it is beyond a limit.
func (r *Reader) Err() error { return r.err }

// Root returns the last event's JSON, which is Missing if it had none.
func (r *Reader) Root() jsonview.Value { return r.doc.Root() }

// Read returns the facts of an event, valid until the next call. A bad event
// gives a Malformed fact.
func (r *Reader) Read(e *framing.Event) []Fact {
	out := &r.out
	if e.Defect == "" && !e.Exception && string(e.Name) == string(r.lastName) {
		if facts, ok := r.ReadAlike(e.Data); ok {
			return facts
		}
	}
	r.lastName = append(r.lastName[:0], e.Name...)
	out.list = out.list[:0]
	out.name = r.lastName
	out.steady = false
	if e.Defect != "" {
		out.say(Malformed, "%s", e.Defect)
	}
	if !r.parse(e) {
		return out.list
	}
	if defect := r.doc.Defect(); defect != "" {
		out.say(Malformed, "%s", defect)
	}

	event := r.doc.Root()
	if e.Exception {
		out.say(Failure, "%s: %s", e.Name, ErrorMessage(event))
		return out.list
	}
	out.commonFailure(event)
	if e.Defect != "" && out.hasFailure() {
		out.list = out.list[1:] // servers drop the framing when they fail, and the failure is the cause
	}
	r.decode(event, out)
	if len(out.list) == 0 && (string(e.Name) == "ping" || event.Get("type").Is("ping")) {
		out.mark(Ping)
	}
	r.identify(event)
	r.noteServiceTier(event)
	if r.dialect.ListsChoices && !r.idChanged {
		r.compareID(event.Get("id"))
	}
	if r.Parsed != nil {
		r.Parsed(event)
	}
	out.steady = out.steady && e.Defect == ""
	r.doc.Freeze()
	return out.list
}

// ReadAlike returns the facts of an event that is framed like the last, if it
// is also shaped like it. Otherwise it does nothing.
func (r *Reader) ReadAlike(payload []byte) ([]Fact, bool) {
	return r.out.list, r.out.steady && !r.ParseEvery && r.doc.Match(payload)
}

// parse reports whether the event is JSON. If it is not, parse states its facts.
func (r *Reader) parse(e *framing.Event) bool {
	out := &r.out
	r.doc.Clear()
	data := bytes.TrimSpace(e.Data)
	isError := e.Exception || string(e.Name) == "error"
	switch {
	case string(data) == Done:
		if out.ending.Terminator == Done {
			out.mark(End)
		}
		return false
	case len(data) == 0 && !isError:
		out.mark(Ping)
		return false
	}
	err := r.doc.Parse(e.Data)
	switch {
	case err == nil:
		return true
	case errors.Is(err, jsonview.ErrTooDeep):
		r.err = err
	case isError:
		out.say(Failure, "%s: %s", e.Name, printable.Head(string(data), 500))
	case string(e.Name) == "ping":
		out.mark(Ping)
	case e.Defect == "":
		out.say(Malformed, "it is not JSON: %v", err)
	}
	return false
}

func (r *Reader) identify(event value) {
	if r.dialect.identify == nil || r.Model != "" && r.ResponseID != "" {
		return
	}
	model, id := r.dialect.identify(event)
	if r.Model == "" {
		r.Model = model.Text()
	}
	if r.ResponseID == "" {
		r.ResponseID = id.Text()
	}
}

func (r *Reader) noteServiceTier(event value) {
	reply := event.Get("response").Or(event.Get("message")).Or(event)
	tier := reply.Get("service_tier").Or(reply.Get("usage").Get("service_tier"))
	if tier.HasText() && !tier.Is(r.ServiceTier) {
		r.ServiceTier = tier.Text()
	}
}

// compareID reports the first change of the id that every event repeats. Reading the id pins it, so an
// event with another one is parsed. After that it is left unread, and such events take the shortcut again.
func (r *Reader) compareID(id value) {
	if !id.HasText() || id.Is(r.ResponseID) || r.out.hasFailure() {
		return
	}
	r.idChanged = true
	r.out.steady = false
	r.out.changedID(r.ResponseID, id.Text())
}

func (out *facts) changedID(first, next string) {
	if framing.HasDots(first) || framing.HasDots(next) { // no server's id has them, so a person shortened it
		return
	}
	out.say(IDChange, "the id is %q, and was %q", printable.Head(next, 100), printable.Head(first, 100))
}

// IsDone reports whether an event is the sentinel, which some servers add in every dialect.
func IsDone(e *framing.Event) bool { return string(bytes.TrimSpace(e.Data)) == Done }
