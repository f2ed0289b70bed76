package analyze

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/tokentape/tokentape/analyze/internal/check"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/printable"
)

// A Check is one kind of fault that is looked for.
type Check struct {
	ID string `json:"id"`
	// Level is "error", "warning" or "note".
	Level       string `json:"level"`
	Summary     string `json:"summary"`
	Explanation string `json:"explanation"`
	// Blame is whose doing the fault usually is.
	Blame  string `json:"blame"`
	Remedy string `json:"remedy"`
}

// Checks lists every check, the most serious first.
func Checks() []Check {
	checks := make([]Check, len(check.All))
	for i, c := range check.All {
		checks[i] = Check{c.ID, string(c.Level), c.Summary, c.Explanation, c.Blame, c.Remedy}
	}
	return checks
}

// Evidence is where a request first shows a fault. Its texts may quote the
// stream, control characters included, and are cut to a few lines.
type Evidence struct {
	Check string `json:"check"`
	// Event is a position among the response's events, from 0, and Time its time in milliseconds.
	Event   *int     `json:"event"`
	Time    *float64 `json:"time_ms"`
	Message string   `json:"message"`
	Excerpt *string  `json:"excerpt"`
	// Readings is set for a fault of repetition.
	Readings *Readings `json:"readings"`
}

// Readings are what different clients make of the same pieces.
type Readings struct {
	Appending   string `json:"appending"`
	KeepingLast string `json:"keeping_last"`
	Meant       string `json:"meant"`
}

const excerptLength = 200

func (r *Request) runChecks(s *stream.Stream, withEvidence bool) {
	check.Each(s, func(c *check.Check, found *check.Evidence) {
		r.Findings = append(r.Findings, c.ID)
		if withEvidence {
			r.Evidence = append(r.Evidence, evidenceOf(s, c, found))
		}
	})
}

func evidenceOf(s *stream.Stream, c *check.Check, found *check.Evidence) Evidence {
	evidence := Evidence{Check: c.ID, Message: printable.Head(found.Message, 2*excerptLength), Excerpt: nonZero(found.Excerpt)}
	if found.Event != stream.NoEvent {
		evidence.Event = &found.Event
		evidence.Time = ifKnown(milliseconds(s.Events[found.Event].At), s.Timed)
		if found.Excerpt == "" && s.Framing != framing.GRPC {
			evidence.Excerpt = nonZero(eventExcerpt(s, found.Event))
		}
	}
	if c := found.Repeated; c != nil {
		const head = excerptLength * 2 / 3
		evidence.Readings = &Readings{shorten(c.Pieces.Joined, head), shorten(c.Pieces.At(c.Pieces.Len()-1), head), shorten(c.Meant, head)}
	}
	return evidence
}

// eventExcerpt favours the end of a long event, since envelopes come first.
func eventExcerpt(s *stream.Stream, event int) string {
	raw := s.Raw(event)
	if start := bytes.IndexByte(raw, '{'); s.Framing == framing.EventStream && start >= 0 {
		raw = raw[start : bytes.LastIndexByte(raw[start:], '}')+start+1]
	}
	return shorten(bytes.TrimSpace(raw), 30)
}

// shorten keeps both ends of a long text, with head characters from its start.
func shorten(text []byte, head int) string {
	const enough = excerptLength * utf8.UTFMax
	if len(text) <= enough && utf8.RuneCount(text) <= excerptLength {
		return string(text)
	}
	end := printable.Tail(string(text[max(len(text)-enough, 0):]), excerptLength-head)
	return printable.Head(string(text[:min(len(text), enough)]), head) + strings.TrimPrefix(end, "…")
}
