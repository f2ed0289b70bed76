package saved

import (
	"html"
	"regexp"
	"strings"
)

var (
	terminalCodes = regexp.MustCompile(`\x1b\[[\d;?]*[a-zA-Z]`)
	quotedPayload = regexp.MustCompile(`(?m)^[ \t]*((?:> ?)+)(?:data:|\{"|\{'|(?:\w+ )?\{\s*$|[A-Z]\w+\(\s*$|` + "```" + `)`)
	// A forum curls quotation marks. Those next to JSON's punctuation were straight.
	curledOpening = regexp.MustCompile(`([{\[,:] ?)[“”]`)
	curledClosing = regexp.MustCompile(`[“”]([:,}\]])`)
	// A web page keeps its layout with no-break spaces.
	noBreakMargin = regexp.MustCompile(`(?m)^(data:)?[ \x{a0}]*\x{a0}`)
	// A stream that breaks inside a line runs into curl's complaint.
	gluedCurlError = regexp.MustCompile(`(?m)([^\s` + "`" + `])(curl: \(\d+\) [^"\\\n]*)$`)
)

// clean undoes what was done to all lines of a text alike.
func (p *paste) clean(text string) string {
	if strings.Contains(text, "\x1b[") && isText(terminalCodes.ReplaceAllString(text[:min(len(text), 4096)], "")) {
		text = terminalCodes.ReplaceAllString(text, "")
	}
	if strings.Contains(text, "curl: (") {
		text = gluedCurlError.ReplaceAllString(text, "$1\n$2")
	}
	if strings.Contains(text, "\u00a0") && noBreakMargin.MatchString(text) {
		p.mended[indentation] = true
		text = noBreakMargin.ReplaceAllString(text, "$1 ")
	}
	text = p.joinLoggedReads(p.unquote(p.restoreQuotationMarks(text)))
	if width := wrapWidth(text); width > 0 {
		p.mended[wrappedLines] = true
		text = joinWrapped(text, width)
	}
	return text
}

// restoreQuotationMarks undoes what a web page did to them. Where some
// JSON has straight ones, the others are the model's own.
func (p *paste) restoreQuotationMarks(text string) string {
	switch {
	case strings.Contains(text, `{"`):
		return text
	case strings.Contains(text, "{&quot;"):
		text = html.UnescapeString(text)
	case strings.Contains(text, "{“"):
		text = curledClosing.ReplaceAllString(curledOpening.ReplaceAllString(text, `$1"`), `"$1`)
	default:
		return text
	}
	p.mended[quotationMarks] = true
	return text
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
