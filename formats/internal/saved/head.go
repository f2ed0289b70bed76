package saved

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

var (
	requestLine = regexp.MustCompile(`^([A-Z]+) (\S+) (HTTP/\d(?:\.\d)?)\s*$`)
	statusLine  = regexp.MustCompile(`^(HTTP/\d(?:\.\d)?) (\d{3})(?:\s|$)`)
	headerLine  = regexp.MustCompile(`^([\w!#$%&'+.^|~-]+):[ \t]*(.*?)\s*$`)
)

// setRequestLine reports whether line starts a request.
func setRequestLine(x *tape.Exchange, line string) bool {
	m := requestLine.FindStringSubmatch(line)
	if m != nil {
		x.Request.Method = m[1]
		x.Request.Target = m[2]
		x.Request.Protocol = protocol(m[3])
	}
	return m != nil
}

// setStatusLine reports whether line starts a response. It replaces an interim one.
func setStatusLine(x *tape.Exchange, line string) bool {
	m := statusLine.FindStringSubmatch(line)
	if m != nil {
		status, _ := strconv.Atoi(m[2])
		x.Request.Protocol = protocol(m[1])
		x.Response = tape.Response{Status: status}
	}
	return m != nil
}

// addHeader reports whether line is a header.
func addHeader(headers *tape.Headers, line string) bool {
	m := headerLine.FindStringSubmatch(line)
	if m != nil {
		*headers = append(*headers, tape.Header{Name: strings.ToLower(m[1]), Value: m[2]})
	}
	return m != nil
}

// isPreamble reports whether x is a proxy's CONNECT or an interim response, which
// only prepare for the exchange that follows.
func isPreamble(x *tape.Exchange) bool {
	return x.Request.Method == http.MethodConnect || x.Response.Status >= 100 && x.Response.Status < 200
}

// clockPattern matches the time of day that curl's --trace-time puts before a line.
const clockPattern = `(\d\d:\d\d:\d\d\.\d+ )?(?:\[[\dx]+-[\dx]+\] )?`

// A stopwatch turns times of day into offsets from the first that it is given.
type stopwatch struct {
	start time.Time
	begun bool
}

func (s *stopwatch) offset(clock string) tape.Offset {
	now, err := time.Parse(time.TimeOnly, strings.TrimSpace(clock))
	if err != nil {
		return tape.Offset{}
	}
	if !s.begun {
		s.start = now
		s.begun = true
	}
	if now.Before(s.start) { // midnight has passed
		now = now.AddDate(0, 0, 1)
	}
	return tape.At(now.Sub(s.start))
}

// cutLine splits off the first line, and its ending: LF, CRLF or CR.
func cutLine(text string) (line, ending, rest string) {
	i := strings.IndexAny(text, "\r\n")
	switch {
	case i < 0:
		return text, "", ""
	case strings.HasPrefix(text[i:], "\r\r\n"): // CRLF that was converted to CRLF
		return text[:i], "\r\n", text[i+3:]
	case strings.HasPrefix(text[i:], "\r\n"):
		return text[:i], "\r\n", text[i+2:]
	}
	return text[:i], text[i : i+1], text[i+1:]
}
