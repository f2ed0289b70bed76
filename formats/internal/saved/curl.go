package saved

import (
	"regexp"
	"strings"

	"github.com/tokentape/tokentape/formats/tape"
)

// A part is the text that follows one response head, or that precedes them all.
type part struct {
	heads *tape.Exchange
	text  *strings.Builder
	// ended means that curl -v said that the transfer was over.
	ended bool
}

var (
	verboseHead = regexp.MustCompile(`(?m)^[ \t]*` + clockPattern + `(?:< HTTP/\d|> [A-Z]+ \S+ HTTP/\d)`)
	verboseLine = regexp.MustCompile(`^` + clockPattern + `([<>*])(?: (.*))?$`)
	// What curl writes on standard error lands anywhere in the body, even inside a line.
	curlRemarks = regexp.MustCompile(clockPattern + `[{}] \[\d+ bytes data\]\r?\n` +
		`|[ \t]*% Total +% Received.*\n.*Dload +Upload.*\n` +
		`|\r? {0,2}\d{1,3}(?: +[\d.]+[kMGT]?){7}(?: +(?:[\d-]{1,2}:[\d-]{2}:[\d-]{2})){3} +[\d.]+[kMGT]?`)
	// A body that has no line ending runs into whatever curl prints next.
	gluedLine = regexp.MustCompile(`[}\]>](` + clockPattern + `\* (?:Connection #\d+ to host|Closing connection).*|HTTP/\d(?:\.\d)? \d{3}(?: [A-Za-z ]*)?)$`)
)

// longestGlued is how far from the end of a line gluedLine is looked for.
const longestGlued = 400

// splitAtHeads divides the output of curl -i or -v into responses.
func splitAtHeads(text string) []part {
	s := headSplitter{parts: []part{{text: new(strings.Builder)}}}
	if strings.Contains(text, "% Received") || strings.Contains(text, " bytes data]") {
		text = curlRemarks.ReplaceAllString(text, "")
	}
	if !strings.Contains(text, "HTTP/") {
		s.parts[0].text.WriteString(text)
		return s.parts
	}
	s.verbose = verboseHead.MatchString(text)
	for text != "" {
		line, _, rest := cutLine(text)
		if strings.Contains(line, "HTTP/") || strings.Contains(line, "* C") {
			tail := max(len(line)-longestGlued, 0)
			if m := gluedLine.FindStringSubmatchIndex(line[tail:]); m != nil {
				bodyEnd := tail + m[2]
				line = line[:bodyEnd]
				rest = text[bodyEnd:]
			}
		}
		if !s.take(strings.TrimLeft(line, " \t")) {
			s.last().text.WriteString(text[:len(text)-len(rest)])
		}
		text = rest
	}
	return s.parts
}

// A headSplitter takes the lines of heads, and curl's own, out of a text.
type headSplitter struct {
	parts   []part
	verbose bool
	watch   stopwatch
	// headers is where the header lines of curl -i go, while a head is open.
	headers *tape.Headers
}

func (s *headSplitter) last() part { return s.parts[len(s.parts)-1] }

// begin starts the next exchange. If the last one was a preamble, it is dropped.
func (s *headSplitter) begin(x *tape.Exchange) {
	if previous := s.last().heads; previous != nil && isPreamble(previous) {
		s.parts = s.parts[:len(s.parts)-1]
	}
	s.parts = append(s.parts, part{heads: x, text: new(strings.Builder)})
	s.watch = stopwatch{}
}

// take reports whether line belongs to curl or to a head, and so not to a body.
func (s *headSplitter) take(line string) bool {
	if s.verbose {
		if m := verboseLine.FindStringSubmatch(line); m != nil {
			s.takeVerbose(m[1], m[2], m[3])
			return true
		}
	}
	if s.headers != nil {
		// Where the blank line was lost, the first event ends the head.
		if !isField(line) && addHeader(s.headers, line) {
			return true
		}
		s.headers = nil
		if strings.TrimSpace(line) == "" {
			return true
		}
	}
	if !strings.HasPrefix(line, "HTTP/") {
		return false
	}
	x := newExchange("curl")
	if !setStatusLine(x, line) {
		return false
	}
	if strings.Contains(strings.ToLower(line), "connection established") {
		x.Request.Method = "CONNECT"
	}
	// With -v as well as -i, each head is printed twice.
	if last := s.last(); !s.verbose || last.heads == nil || strings.TrimSpace(last.text.String()) != "" {
		s.begin(x)
	}
	s.headers = &x.Response.Headers
	return true
}

// takeVerbose takes a line of curl -v: ">" is sent, "<" is received and "*" is a remark.
func (s *headSplitter) takeVerbose(clock, direction, line string) {
	x := s.last().heads
	next := newExchange("curl")
	switch {
	case direction == ">" && setRequestLine(next, line):
		s.begin(next)
		next.Request.Offset = s.watch.offset(clock)
	case direction == "<" && setStatusLine(next, line):
		if x == nil || x.Response.Status >= 200 {
			s.begin(next)
			return
		}
		setStatusLine(x, line)
		x.Response.Offset = s.watch.offset(clock)
	case x == nil: // remarks on connecting
	case direction == ">":
		addHeader(&x.Request.Headers, line)
	case direction == "<":
		addHeader(&x.Response.Headers, line)
	case strings.HasSuffix(line, "left intact"):
		s.parts[len(s.parts)-1].ended = true
		if s.watch.begun {
			x.End.Offset = s.watch.offset(clock)
		}
	case curlOutcome(line) != "" && x.End.Error == "":
		x.End.Outcome = curlOutcome(line)
		x.End.Error = line
	}
}
