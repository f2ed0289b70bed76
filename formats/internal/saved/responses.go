package saved

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// A response is the pieces of one exchange's body.
type response []piece

func (r response) hasReply() bool {
	return slices.ContainsFunc(r, func(p piece) bool { return isReply(p.payload) })
}

// hasData reports whether there is more than comments.
func (r response) hasData() bool {
	return slices.ContainsFunc(r, func(p piece) bool { return p.payload != "" })
}

// group divides pieces into responses.
func group(pieces []piece) (responses []response) {
	var current progress
	start := 0
	end := 0 // of the current response, without the comments that may lead the next
	for i := range pieces {
		p := &pieces[i]
		if p.payload == "" {
			continue
		}
		if current.first != nil && current.isFollowedBy(p) {
			// Comments stay with the response above, unless another stream follows directly.
			keepsComments := !p.sse || current.last.separation(p.place) != adjacent
			for keepsComments && end < i && pieces[end].place == current.last.place {
				end++
			}
			responses = append(responses, pieces[start:end])
			start = end
			current = progress{}
		}
		if current.first == nil && !p.sse && start < i { // comments cannot lead JSON
			responses = append(responses, pieces[start:i])
			start = i
		}
		current.add(p)
		end = i + 1
	}
	if start < len(pieces) {
		responses = append(responses, pieces[start:])
	}
	return responses
}

// progress is how far a response has come.
type progress struct {
	first, last             *piece
	id                      string
	opened, finished, ended bool
	idChanges               bool
	// hasProse means that other text stands between some of its pieces.
	hasProse bool
	time     float64
}

func (r *progress) add(p *piece) {
	r.hasProse = r.hasProse || r.last != nil && r.last.separation(p.place) == byProse
	r.first = cmp.Or(r.first, p)
	r.last = p
	r.idChanges = r.idChanges || r.id != "" && p.id != "" && p.id != r.id
	r.id = cmp.Or(p.id, r.id)
	r.opened = r.opened || p.opens || p.hasRole
	r.finished = r.finished || p.finishes
	r.ended = r.ended || p.ends
	r.time = max(r.time, p.time.Num)
}

// separationFrom takes the other lines of a log, between two that it printed, for nothing.
func (r *progress) separationFrom(p *piece) separation {
	between := r.last.separation(p.place)
	if between == byProse && p.printed && p.track == r.last.track && p.omissions == r.last.omissions {
		return adjacent
	}
	return between
}

// isFollowedBy reports whether p starts another response. In doubt it does not,
// since a server that goes on after its ending must be found out.
func (r *progress) isFollowedBy(p *piece) bool {
	between := r.separationFrom(p)
	bothHaveIDs := r.id != "" && p.id != ""
	sameID := bothHaveIDs && r.id == p.id
	otherID := bothHaveIDs && r.id != p.id
	repeatsFirst := p.payload == r.first.payload
	isLaterChoice := p.lacksRole && sameID
	restarts := p.opens || repeatsFirst
	switch {
	case r.last.endsTrack && (between != byBoundary || r.last.section.stop != nil || p.section.command != nil):
		return true
	case p.payload == done:
		return r.ended && between == byBoundary
	case p.time.Exists() && p.time.Num < r.time:
		return true
	case r.startsOver(p):
		return true
	case p.sse != r.first.sse:
		// Gemini reports an error as bare JSON at the end of its events.
		return p.sse || r.ended || between == byBoundary || !p.isError && isReply(p.payload)
	case r.ended && between == adjacent && p.isJSONLines && continuesOllama(r.last.payload, p.payload):
		return false
	case r.ended:
		standsApart := between == byBoundary || p.track != r.last.track
		return otherID || restarts || standsApart || !sameID && (between != adjacent || !p.sse || p.endsInLastEvent || p.hasRole)
	case r.last.isError && p.hasRole && !sameID:
		return true
	case r.finished:
		return (otherID || between == byBoundary) && !p.trails || repeatsFirst && !p.finishes && !isLaterChoice || p.whole
	case between == byBoundary:
		countsBack := p.sequence > 0 && p.sequence <= r.last.sequence
		return otherID || restarts || countsBack || !sameID && !p.continues
	case between == adjacent && !p.whole && otherID && (r.first == r.last && statementOf(r.first.payload).text == "" || r.idChanges):
		return false // a keep-alive with an id of its own, or a server that makes up an id for each chunk
	case between == byProse || !p.sse:
		return p.whole && !p.isError || p.opens && (otherID || !bothHaveIDs && between == byProse && r.opened)
	}
	return false
}

// startsOver finds a second run among parts of chunks, which have no ids or endings to go by: after
// the first remark in the response, one more opens, or starts the first call again.
func (r *progress) startsOver(p *piece) bool {
	if !p.isPart || r.hasProse || r.first == r.last || r.last.separation(p.place) != byProse {
		return false
	}
	return p.opens && r.first.opens || startsFirstCall(p) && startsFirstCall(r.first)
}

func startsFirstCall(p *piece) bool {
	call := gjson.Get(p.payload, "choices.0.delta.tool_calls.0")
	return call.Get("index").Raw == "0" && call.Get("id").Str != "" && call.Get("function.name").Str != ""
}

// continuesOllama reports whether a row is more of the reply whose last row said done:true.
func continuesOllama(doneRow, row string) bool {
	before, after := gjson.Parse(doneRow), gjson.Parse(row)
	reason := before.Get("done_reason").Str
	if !before.Get("done").Bool() || reason == "load" || reason == "unload" {
		return false
	}
	text := after.Get("message.content").Str + after.Get("response").Str
	doneAt, doneErr := time.Parse(time.RFC3339Nano, before.Get("created_at").Str)
	rowAt, rowErr := time.Parse(time.RFC3339Nano, after.Get("created_at").Str)
	isTimed := doneErr == nil && rowErr == nil
	isSoon := isTimed && !rowAt.Before(doneAt) && rowAt.Sub(doneAt) < time.Second
	if before.Get("eval_count").Type == gjson.Number {
		return isSoon && strings.HasPrefix(text, " ")
	}
	// A real last row has counts. But a gateway may leave them out of each of several replies.
	return isSoon || !isTimed && strings.HasPrefix(text, " ")
}
