package saved

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/tape"
)

// Paste is any text with responses in it: a saved body, the output of curl with
// or without -i and -v, a log, printed objects, or a whole bug report.
//
// It is read in these steps:
//
//	clean         undoes what terminals and quoting did to the text
//	splitAtHeads  takes out HTTP heads, and curl's remarks
//	scan          finds the pieces (events and objects), in sections
//	tracksOf      parts the streams that one log shows side by side
//	group         divides the pieces into responses
//	build         makes an exchange of each, and marks what is left out of it
var Paste = source.Format{Recognises: isPaste, Read: readPaste}

// A paste gathers what is learnt about a text while it is read.
type paste struct {
	account
	// hasReply means that something in the text is surely from a model server.
	hasReply bool
	// commands are the curl commands that no response has followed yet.
	commands []*command
	// damage is set if a part of the text could not be read.
	damage error
}

func isPaste(f *source.File) bool {
	start := strings.TrimSpace(f.Head)
	if !isText(start) && !strings.HasPrefix(start, "HTTP/") && !strings.HasPrefix(start, "{") {
		return false
	}
	var p paste
	exchanges := p.exchanges(f.Head)
	if p.hasReply {
		return true
	}
	// Heads alone, amid other text, are more likely a manual than a response.
	return !p.mended[surroundingText] && slices.ContainsFunc(exchanges, func(x *tape.Exchange) bool {
		return x.Response.Status != 0 || len(x.Chunks) > 0
	})
}

func readPaste(f *source.File, sink *source.Sink) error { return new(paste).read(f, sink) }

func (p *paste) read(f *source.File, sink *source.Sink) error {
	text, err := f.Whole()
	exchanges := p.exchanges(text)
	if line := p.summary(len(exchanges)); line != "" {
		sink.Notef("%s", line)
	}
	if p.droppedTimes {
		sink.Notef(`the times were left out, since "t_ms" is not always a number of milliseconds since the request was made`)
	}
	for i, x := range exchanges {
		if p.hasMends() {
			x.Request.Fidelity = tape.Rebuilt
		}
		if err != nil && i == len(exchanges)-1 {
			x.Losses = append(x.Losses, tape.Loss{Error: "the rest of the file was unreadable"})
		}
		if !sink.Add(x) {
			return nil
		}
	}
	return cmp.Or(err, p.damage)
}

func (p *paste) exchanges(text string) (exchanges []*tape.Exchange) {
	for _, part := range splitAtHeads(p.clean(text)) {
		exchanges = append(exchanges, p.readPart(part)...)
	}
	if len(exchanges) == 0 {
		return p.responses(inlineEvents(text), part{})
	}
	return exchanges
}

// readPart returns the exchanges of a part. The first has its heads, if there are any.
func (p *paste) readPart(part part) []*tape.Exchange {
	x := part.heads
	text := part.text.String()
	if x == nil {
		return p.responses(text, part)
	}
	p.useCommand(x, p.takeCommand(nil))
	switch {
	case isBinaryBody(text) || !isText(text) && !strings.HasPrefix(text, "{"):
		p.hasReply = p.hasReply || isBinaryBody(text)
		setSentBody(x, text)
		return []*tape.Exchange{x}
	case startsWithEvents(text):
		return p.responses(text, part)
	}
	body, rest := cutPlainBody(x, text)
	setSentBody(x, body)
	part.heads = nil
	return append([]*tape.Exchange{x}, p.responses(rest, part)...)
}

// responses returns the exchanges in the text of a part. The first takes the part's heads.
func (p *paste) responses(text string, part part) (exchanges []*tape.Exchange) {
	heads := part.heads
	sections := p.scan(text)
	if heads != nil {
		sections[0].showsStart = true
		sections[0].showsEnd = sections[0].showsEnd || part.ended
	}
	var pieces []piece
	for _, section := range p.withoutAsides(sections, heads != nil) {
		pieces = append(pieces, p.tracksOf(section)...)
	}
	for _, r := range group(pieces) {
		isReply := r.hasReply()
		if !isReply && heads == nil && (!r.hasData() || p.mended[surroundingText]) {
			p.mended[surroundingText] = true
			continue
		}
		p.hasReply = p.hasReply || isReply
		x := cmp.Or(heads, newExchange("body"))
		heads = nil
		p.build(x, r)
		exchanges = append(exchanges, x)
	}
	return exchanges
}

// startsWithEvents reports whether the text after a head is a model's reply.
func startsWithEvents(text string) bool {
	s := newScanner(new(paste))
	for text != "" && len(s.sections) == 1 && len(s.section.pieces) == 0 {
		isJSON := strings.HasPrefix(text, "{")
		text = s.next(text)
		if isJSON && s.last() != nil && s.last().printed {
			return false // a body that merely has a reply inside it
		}
	}
	s.finish()
	return len(s.sections[0].pieces) > 0
}

// cutPlainBody takes a body that is no model's reply: an error page, a list of models.
func cutPlainBody(x *tape.Exchange, text string) (body, rest string) {
	if value, ok := leadingJSON(strings.TrimSpace(text)); ok {
		_, rest, _ = strings.Cut(text, value)
		return value, rest
	}
	for rest = text; rest != ""; {
		line, _, after := cutLine(rest)
		if isBoundary(line) {
			break
		}
		rest = after
	}
	end := len(text) - len(rest)
	if length, err := strconv.Atoi(x.Response.Headers.Get("content-length")); err == nil && length >= 0 {
		end = min(end, length)
	}
	return text[:end], text[end:]
}
