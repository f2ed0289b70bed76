package saved

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/tape"
)

// responses returns the exchanges in a text. The first takes the given heads.
func (p *paste) responses(text string, heads *tape.Exchange) (exchanges []*tape.Exchange) {
	for _, pieces := range group(p.scan(text)) {
		isModels := slices.ContainsFunc(pieces, func(e piece) bool { return isReply(e.payload) })
		hasData := slices.ContainsFunc(pieces, func(e piece) bool { return e.payload != "" })
		if !isModels && heads == nil && (!hasData || p.mended[surroundingText]) {
			p.mended[surroundingText] = true
			continue
		}
		p.hasReply = p.hasReply || isModels
		x := cmp.Or(heads, newExchange("body"))
		heads = nil
		p.fill(x, pieces)
		exchanges = append(exchanges, x)
	}
	return exchanges
}

// group divides pieces into responses.
func group(pieces []piece) (responses [][]piece) {
	var current progress
	start, end := 0, 0 // of the current response, without the comments that may lead the next
	var since gap
	for i, p := range pieces {
		if since = max(since, p.gap); p.payload == "" {
			continue
		}
		next := marksOf(p)
		if current.first != nil && current.isFollowedBy(p, next, since) {
			for end < i && pieces[end].gap == noGap && (since != noGap || !p.sse) {
				end++
			}
			responses, start, current = append(responses, pieces[start:end]), end, progress{}
		}
		if current.first == nil && !p.sse && start < i {
			responses, start = append(responses, pieces[start:i]), i
		}
		current.add(&pieces[i], next)
		end, since = i+1, noGap
	}
	if start < len(pieces) {
		responses = append(responses, pieces[start:])
	}
	return responses
}

// progress is how far a response has come.
type progress struct {
	first *piece
	marks
	time float64
}

func (r *progress) add(p *piece, m marks) {
	r.first, r.id = cmp.Or(r.first, p), cmp.Or(m.id, r.id)
	r.isError = m.isError
	r.finishes, r.ends, r.time = r.finishes || m.finishes, r.ends || m.ends, max(r.time, p.time.Num)
}

// isFollowedBy reports whether p starts another response. In doubt it does not,
// since a server that goes on after its ending must be found out.
func (r *progress) isFollowedBy(p piece, next marks, since gap) bool {
	named := r.id != "" && next.id != ""
	sameID, otherID := named && r.id == next.id, named && r.id != next.id
	restarts := next.opens || p.payload == r.first.payload
	switch {
	case p.payload == done:
		return r.ends && since == commandGap
	case p.time.Exists() && p.time.Num < r.time:
		return true
	case p.sse != r.first.sse:
		// Gemini reports an error as bare JSON at the end of its events.
		return p.sse || r.ends || since == commandGap || !next.isError && isReply(p.payload)
	case r.ends:
		return otherID || restarts || !sameID && (since != noGap || !p.sse || next.final || next.hasRole)
	case r.isError && next.hasRole && !sameID:
		return true
	case r.finishes:
		return otherID && !next.trails || p.payload == r.first.payload && !next.finishes || next.whole || since == commandGap && !sameID
	case since == commandGap:
		return otherID || restarts || r.id == "" && !next.continues
	case since == proseGap || !p.sse:
		return next.whole && !next.isError || next.opens && (otherID || !named && since == proseGap)
	}
	return false
}

// fill gives x the body that pieces make.
func (p *paste) fill(x *tape.Exchange, pieces []piece) {
	first := pieces[0]
	if first.sse || len(pieces) == 1 && !first.logged {
		var body strings.Builder
		for _, e := range pieces {
			body.WriteString(e.raw)
		}
		setBody(x, body.String())
		return
	}
	pieces = slices.DeleteFunc(pieces, func(e piece) bool { return e.payload == done })
	if x.Response.Status == 0 && (first.logged || !marksOf(first).lines) {
		x.Request.Source, x.Request.Fidelity = "chunk-log", tape.Rebuilt
	}
	if first.time.Exists() && p.fillTimed(x, pieces) {
		return
	}
	var body strings.Builder
	for i, e := range pieces {
		body.WriteString(oneLine(e.payload))
		if i < len(pieces)-1 || gjson.Valid(e.payload) { // a line that was cut stays cut
			body.WriteByte('\n')
		}
	}
	setBody(x, body.String())
}

// fillTimed makes a chunk of each object, and reports whether their times can be used.
func (p *paste) fillTimed(x *tape.Exchange, pieces []piece) bool {
	const week = 7 * 24 * time.Hour
	var chunks []tape.Chunk
	for _, e := range pieces {
		if !e.logged || !gjson.Valid(e.payload) {
			// The wrapper is the logger's, so the server is not to blame.
			x.Losses = append(x.Losses, tape.Loss{Error: "a line of the log was unreadable"})
			p.damage = errors.New(`a line is cut short or lacks its "chunk"`)
			continue
		}
		at := source.Milliseconds(e.time.Num)
		if e.time.Type != gjson.Number || !at.Known || at.Duration > week {
			p.notes = append(p.notes, `the times were left out, since "t_ms" is not always a number of milliseconds since the request was made`)
			return false
		}
		chunks = append(chunks, tape.Chunk{Offset: at, Data: []byte(oneLine(e.payload) + "\n")})
	}
	if len(chunks) > 0 {
		x.Request.Offset, x.Chunks, x.End.Offset = tape.At(0), chunks, chunks[len(chunks)-1].Offset
	}
	return true
}
