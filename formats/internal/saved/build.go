package saved

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/tape"
)

// build gives x the request, the body and the ending of a response.
func (p *paste) build(x *tape.Exchange, r response) {
	first, last := r[0], r[len(r)-1]
	for _, piece := range r {
		p.forms = appendNew(p.forms, piece.form)
		if piece.printed {
			p.printed = true
			x.Request.Fidelity = tape.Rebuilt
		}
	}
	p.useCommand(x, first.section.command)
	first.section.command = nil

	if !first.sse && (len(r) > 1 || first.unwrapped || first.printed) {
		r = asJSONLines(r)
		if x.Response.Status == 0 && (first.unwrapped || first.printed || !first.isJSONLines) {
			x.Request.Source = "chunk-log"
			x.Request.Fidelity = tape.Rebuilt
		}
	}
	if stop := last.section.stop; stop != nil && last.endsTrack && (stop.nearby || !r.hasEnding()) {
		x.End.Outcome = stop.outcome
		x.End.Error = stop.message
	}
	gaps := p.gapsIn(r, last, x.End.Outcome != tape.Complete)
	if slices.Contains(gaps, len(r)) && !isWhole(r[len(r)-1].payload) {
		r[len(r)-1].raw = strings.TrimRight(r[len(r)-1].raw, "\r\n") // the copy stopped inside it
	}
	if !first.time.Exists() || !p.setTimedChunks(x, r) {
		var body strings.Builder
		for _, piece := range r {
			body.WriteString(piece.raw)
		}
		setSentBody(x, body.String())
	}
	markExcerpt(x, r, gaps)
}

// asJSONLines puts each object on a line.
func asJSONLines(r response) response {
	if r[0].payload != done {
		r = slices.DeleteFunc(r, func(p piece) bool { return p.payload == done })
	}
	for i := range r {
		r[i].raw = oneLine(r[i].payload)
		if i < len(r)-1 || gjson.Valid(r[i].payload) { // a line that was cut stays cut
			r[i].raw += "\n"
		}
	}
	return r
}

// setTimedChunks makes a chunk of each object, and reports whether their times can be used.
func (p *paste) setTimedChunks(x *tape.Exchange, r response) bool {
	const week = 7 * 24 * time.Hour
	var chunks []tape.Chunk
	for _, piece := range r {
		if !piece.unwrapped || !gjson.Valid(piece.payload) {
			// The wrapper is the logger's, so the server is not to blame.
			x.Losses = append(x.Losses, tape.Loss{Error: "a line of the log was unreadable"})
			p.damage = errors.New(`a line is cut short or lacks its "chunk"`)
			continue
		}
		at := source.Milliseconds(piece.time.Num)
		if piece.time.Type != gjson.Number || !at.Known || at.Duration > week {
			p.droppedTimes = true
			return false
		}
		chunks = append(chunks, tape.Chunk{Offset: at, Data: []byte(piece.raw)})
	}
	if len(chunks) > 0 {
		x.Request.Offset = tape.At(0)
		x.Chunks = chunks
		x.End.Offset = chunks[len(chunks)-1].Offset
	}
	return true
}
