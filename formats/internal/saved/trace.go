package saved

import (
	"bufio"
	"cmp"
	"encoding/hex"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/tape"
)

// CurlTrace is the output of curl --trace or --trace-ascii, which with
// --trace-time has the time of every read.
var CurlTrace = source.Format{
	Recognises: func(f *source.File) bool {
		return strings.Contains(f.Head, " header, ") && traceStart.MatchString(f.Head)
	},
	Read: readTrace,
}

var (
	traceStart = regexp.MustCompile(`(?m)(=> Send|<= Recv) header, \d+ bytes \(0x[0-9a-f]+\)\s+0000: `)
	// With "--trace -" the body is printed too, and a heading may follow it on one line.
	traceHeading = regexp.MustCompile(clockPattern + `(?:(?:=>|<=) (\w[\w ]*), (\d+) bytes \(0x[0-9a-f]+\)|(?:== Info:|\*) (.*))\s*$`)
	traceRow     = regexp.MustCompile(`^\s*([0-9a-f]{4,}):(?: (.*))?$`)
)

// A dump is the bytes of one read or write.
type dump struct {
	clock string
	// kind is curl's name for it, such as "Send header" or "Recv data".
	kind string
	size int
	data []byte
}

const hexRowBytes = 16

func (d *dump) isEncrypted() bool { return strings.Contains(d.kind, "SSL") }

// addRow reads a row of either kind, and reports whether it was one of --trace-ascii.
func (d *dump) addRow(offset int, row string) (ascii bool) {
	count := min(d.size-offset, hexRowBytes)
	hexWidth := 3*count - 1
	if count > 0 && offset == len(d.data) && len(row) >= hexWidth {
		data, err := hex.DecodeString(strings.ReplaceAll(row[:hexWidth], " ", ""))
		if err == nil && len(data) == count {
			d.data = append(d.data, data...)
			return false
		}
	}
	// --trace-ascii shows a CRLF only by the offset of the next row.
	if offset == len(d.data)+2 {
		d.data = append(d.data, "\r\n"...)
	}
	if offset == len(d.data) {
		d.data = append(d.data, row...)
	}
	return true
}

func readTrace(f *source.File, sink *source.Sink) error {
	t := tracer{sink: sink}
	lines := bufio.NewScanner(f.Reader())
	lines.Buffer(nil, source.MaxWhole)
	for !t.stopped && lines.Scan() {
		t.line++
		t.read(lines.Text())
	}
	t.endDump()
	t.endExchange()
	return lines.Err()
}

// A tracer follows one transfer after another.
type tracer struct {
	sink    *source.Sink
	line    int
	stopped bool
	dump    *dump
	ascii   bool
	*transfer
}

func (t *tracer) read(line string) {
	if m := traceRow.FindStringSubmatch(line); m != nil {
		offset, err := strconv.ParseInt(m[1], 16, 32)
		if err == nil && t.dump != nil && !t.dump.isEncrypted() {
			ascii := t.dump.addRow(int(offset), m[2])
			t.ascii = t.ascii || ascii
		}
		return
	}
	m := traceHeading.FindStringSubmatch(line)
	if m == nil {
		return
	}
	t.endDump()
	if m[2] != "" {
		size, _ := strconv.Atoi(m[3])
		t.dump = &dump{clock: m[1], kind: m[2], size: size}
	} else if t.transfer != nil {
		t.remark(m[1], m[4])
	}
}

func (t *tracer) endDump() {
	d := t.dump
	t.dump = nil
	if d == nil || d.isEncrypted() {
		return
	}
	if t.ascii && len(d.data) == d.size-2 {
		d.data = append(d.data, "\r\n"...)
	}
	firstLine, _, _ := cutLine(string(d.data))
	startsRequest := d.kind == "Send header" && requestLine.MatchString(firstLine)
	if startsRequest || t.transfer == nil {
		t.endExchange()
		t.transfer = &transfer{x: newExchange("curl-trace")}
	}
	if len(d.data) != d.size {
		t.x.Losses = append(t.x.Losses, tape.Loss{Bytes: new(int64(max(d.size-len(d.data), 0))), Error: "rows are missing from the trace"})
		t.sink.Damage(fmt.Errorf("line %d: the rows before it hold %d of %d bytes", t.line, len(d.data), d.size))
	}
	t.take(d)
}

func (t *tracer) endExchange() {
	if t.transfer == nil || isPreamble(t.x) {
		return
	}
	x := t.finish()
	if t.ascii {
		restoreLineFeeds(x.Chunks)
		x.Request.Fidelity = tape.Rebuilt
		t.sink.Notef("--trace-ascii prints a dot for each byte outside ASCII, so such text is lost; use --trace to keep it")
	}
	if !x.Request.Offset.Known {
		t.sink.Notef("the trace has no times; add --trace-time to get them")
		x.Chunks = []tape.Chunk{{Data: x.Body()}}
	}
	t.stopped = !t.sink.Add(x)
}

// A transfer is one exchange in a trace.
type transfer struct {
	x       *tape.Exchange
	watch   stopwatch
	chunked *dechunker
}

func (t *transfer) take(d *dump) {
	x := t.x
	if d.kind == "Send header" || t.watch.begun {
		x.End.Offset = t.watch.offset(d.clock)
	}
	now := x.End.Offset
	switch d.kind {
	case "Send header":
		head, body, _ := strings.Cut(string(d.data), "\r\n\r\n")
		for line := range strings.SplitSeq(head, "\r\n") {
			if setRequestLine(x, line) {
				x.Request.Offset = now
			} else {
				addHeader(&x.Request.Headers, line)
			}
		}
		setRequestBody(x, body)
	case "Send data":
		x.Request.Data = append(x.Request.Data, d.data...)
		x.End.Sent = now
	case "Recv header":
		t.takeHeader(strings.TrimSpace(string(d.data)), now)
	case "Recv data":
		data := d.data
		if t.chunked != nil {
			data = t.chunked.take(data)
		}
		if len(data) > 0 {
			x.Chunks = append(x.Chunks, tape.Chunk{Offset: now, Data: data})
		}
	}
}

func (t *transfer) takeHeader(line string, now tape.Offset) {
	x := t.x
	switch {
	case len(x.Chunks) > 0:
		addHeader(&x.End.Trailers, line)
	case setStatusLine(x, line):
		x.Response.Offset = now
	default:
		addHeader(&x.Response.Headers, line)
		if strings.EqualFold(x.Response.Headers.Get("transfer-encoding"), "chunked") {
			t.chunked = new(dechunker)
			x.Response.Headers = source.Without(x.Response.Headers, "transfer-encoding")
		}
	}
}

var (
	curlGaveUp      = regexp.MustCompile(`^(Operation timed out|Failure writing output|Failed writing)`)
	connectionBroke = regexp.MustCompile(`^(transfer closed with|end of response with|Recv failure|Empty reply|OpenSSL SSL_read|HTTP/\d stream \d+ (was not closed|reset))`)
)

// curlOutcome returns how a transfer ended if a message of curl's says that it went wrong, or else "".
func curlOutcome(message string) tape.Outcome {
	switch {
	case curlGaveUp.MatchString(message):
		return tape.ClientClosed
	case connectionBroke.MatchString(message):
		return tape.UpstreamError
	}
	return ""
}

// remark takes what curl says of how the transfer went.
func (t *transfer) remark(clock, text string) {
	end := &t.x.End
	outcome := curlOutcome(text)
	if outcome == "" || end.Error != "" {
		return
	}
	end.Outcome = outcome
	end.Error = text
	end.Offset = t.watch.offset(clock)
}

func (t *transfer) finish() *tape.Exchange {
	x := t.x
	length, _ := strconv.Atoi(cmp.Or(x.Response.Headers.Get("content-length"), "0"))
	lacksLastChunk := t.chunked != nil && t.chunked.unfinished()
	isShort := len(x.Body()) < length && x.Request.Method != http.MethodHead
	unfinished := x.Response.Status == 0 || lacksLastChunk || isShort
	if unfinished && x.End.Error == "" {
		x.End = tape.End{Outcome: tape.Interrupted, Error: "the trace stops before the response does"}
	}
	return x
}
