package saved

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/tape"
)

// Paste is any text with responses in it: a saved body, the output of curl with
// or without -i and -v, a log of chunk objects, or a bug report.
var Paste = source.Format{Recognises: isPaste, Read: readPaste}

func isPaste(f *source.File) bool {
	start := strings.TrimSpace(f.Head)
	if !isText(start) && !strings.HasPrefix(start, "HTTP/") && !strings.HasPrefix(start, "{") {
		return false
	}
	var p paste
	return slices.ContainsFunc(p.exchanges(f.Head), func(x *tape.Exchange) bool {
		// Heads alone, amid other text, are more likely a manual than a capture.
		return p.hasReply || !p.mended[surroundingText] && (x.Response.Status != 0 || len(x.Chunks) > 0)
	})
}

func readPaste(f *source.File, sink *source.Sink) error {
	text, err := f.Whole()
	var p paste
	exchanges := p.exchanges(text)
	var mends []string
	for mend, name := range mendNames {
		if p.mended[mend] {
			mends = append(mends, name)
		}
	}
	if mends != nil {
		sink.Notef("mended what pasting did: %s", strings.Join(mends, ", "))
	}
	for _, note := range p.notes {
		sink.Notef("%s", note)
	}
	for _, x := range exchanges {
		if mends != nil {
			x.Request.Fidelity = tape.Rebuilt
		}
		if err != nil && x == exchanges[len(exchanges)-1] {
			x.Losses = append(x.Losses, tape.Loss{Error: "the rest of the file was unreadable"})
		}
		if !sink.Add(x) {
			return nil
		}
	}
	return cmp.Or(err, p.damage)
}

// The kinds of damage that pasting does, and that the server is not blamed for.
const (
	surroundingText = iota
	indentation
	lostBlankLines
)

var mendNames = [...]string{"left out surrounding text", "removed indentation", "restored blank lines"}

// A paste gathers what is learnt about a text while it is read.
type paste struct {
	mended   [len(mendNames)]bool
	hasReply bool
	notes    []string
	damage   error
}

var (
	terminalCodes = regexp.MustCompile(`\x1b\[[\d;?]*[a-zA-Z]`)
	quotedPayload = regexp.MustCompile(`(?m)^[ \t]*((?:> ?)+)(?:data:|\{"|` + "```" + `)`)
)

func (p *paste) exchanges(text string) (exchanges []*tape.Exchange) {
	if strings.Contains(text, "\x1b[") && isText(text) {
		text = terminalCodes.ReplaceAllString(text, "")
	}
	for _, part := range splitAtHeads(p.unquote(text)) {
		exchanges = append(exchanges, p.read(part)...)
	}
	return exchanges
}

// unquote takes the text out of a Markdown block quote.
func (p *paste) unquote(text string) string {
	if !strings.Contains(text, "> ") {
		return text
	}
	m := quotedPayload.FindStringSubmatch(text)
	if m == nil {
		return text
	}
	p.mended[indentation] = true
	return regexp.MustCompile(`(?m)^[ \t]*`+strings.TrimSpace(m[1])+` ?`).ReplaceAllString(text, "")
}

// read returns the exchanges of a part. The first has its heads, if there are any.
func (p *paste) read(part part) []*tape.Exchange {
	x, text := part.heads, part.text.String()
	if x != nil && (isBinaryBody(text) || !isText(text) && !strings.HasPrefix(text, "{")) {
		p.hasReply = p.hasReply || isBinaryBody(text)
		setBody(x, text)
		return []*tape.Exchange{x}
	}
	if x != nil && !startsWithEvents(text) {
		var body string
		body, text = cutPlainBody(x, text)
		setBody(x, body)
		return append([]*tape.Exchange{x}, p.responses(text, nil)...)
	}
	found := p.responses(text, x)
	if x != nil && found == nil {
		setBody(x, "")
		return []*tape.Exchange{x}
	}
	return found
}

// startsWithEvents reports whether the first response in text comes before the next command.
func startsWithEvents(text string) bool {
	first, found := firstPiece(text)
	return found && first.gap != commandGap
}

// cutPlainBody takes a body that is no model's reply: an error page, a list of models.
func cutPlainBody(x *tape.Exchange, text string) (body, rest string) {
	if value, ok := leadingJSON(strings.TrimSpace(text)); ok {
		_, rest, _ = strings.Cut(text, value)
		return value, rest
	}
	for rest = text; rest != ""; {
		line, _, after := cutLine(rest)
		if isCommand(line) {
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
