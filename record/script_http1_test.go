package record

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/textproto"
	"strconv"
	"strings"
	"time"
)

// The two ends of HTTP/1 are written out here, since net/http would tidy what they send and see.

func (s *script) askOverHTTP1(address string) (v view) {
	conn := must(net.Dial("tcp", address))
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	in := textproto.NewReader(bufio.NewReader(conn))
	header := s.header.Clone()
	if s.expects {
		header.Set("Expect", "100-continue")
	}
	frame(header, s.upload != "", s.chunkedUpload, len(s.upload), s.uploadTrailer)
	writeHead(conn, fmt.Sprintf("%s %s %s\r\nHost: test", s.method, s.target, s.protocol), header)
	upload := func() {
		if s.upload != "" {
			err := writeBody(conn, []string{s.upload}, s.chunkedUpload, s.uploadTrailer, false)
			// Whether a server that hangs up is quick enough to fail the upload is a race.
			v.UploadFailed = err != nil && s.early != "hangs up"
		}
		if s.halfCloses {
			_ = conn.(*net.TCPConn).CloseWrite()
		}
	}
	if !s.expects {
		upload()
	}
	for {
		line, err := in.ReadLine()
		if err != nil {
			v.Cut = true
			return v
		}
		header := http.Header(must(in.ReadMIMEHeader()))
		status := strings.Fields(line)[1]
		v.addHead(status, header)
		switch {
		case status == "100":
			upload()
		case status[0] == '1':
		case s.method == "HEAD" || status == "204":
			return v
		default:
			v.readBody(in, header, true)
			return v
		}
	}
}

func (s *script) answerOverHTTP1(conn net.Conn, buffered *bufio.Reader) (v view) {
	in := textproto.NewReader(buffered)
	line := strings.Fields(must(in.ReadLine()))
	header := http.Header(must(in.ReadMIMEHeader()))
	v.addHead(line[0]+" "+line[1], header)
	// Like any server, this one spares an HTTP/1.0 client what it cannot read.
	modern := line[2] == "HTTP/1.1"
	for i := 0; modern && i < s.hints; i++ {
		io.WriteString(conn, "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n")
	}
	if s.early == "" {
		if s.expects {
			io.WriteString(conn, "HTTP/1.1 100 Continue\r\n\r\n")
		}
		v.readBody(in, header, false)
	}
	if s.halfCloses {
		_, err := buffered.ReadByte()
		v.SawClose = err == io.EOF
	}

	size := len(strings.Join(s.pieces, ""))
	if s.cut {
		size++
	}
	bodiless := s.method == "HEAD" || s.status == http.StatusNoContent
	chunked := s.framing == "chunked" && modern && !bodiless
	delimited := chunked || s.framing == "length" || s.early != ""
	reply := s.replyHeader.Clone()
	frame(reply, delimited && !bodiless, chunked, size, s.replyTrailer)
	reply.Set("Connection", "close")
	writeHead(conn, fmt.Sprintf("HTTP/1.1 %d Reason", s.status), reply)
	_ = writeBody(conn, s.pieces, chunked, s.replyTrailer, s.cut)
	if s.early == "drains" {
		_, _ = io.Copy(io.Discard, buffered)
	}
	if s.cut && !delimited {
		_ = conn.(*net.TCPConn).SetLinger(0) // a reset is the only way to say so
	}
	return v
}

func frame(header http.Header, delimited, chunked bool, size int, trailer string) {
	switch {
	case chunked:
		header.Set("Transfer-Encoding", "chunked")
	case delimited:
		header.Set("Content-Length", strconv.Itoa(size))
	}
	if trailer == "announced" {
		header.Set("Trailer", "X-Sum")
	}
}

func writeHead(conn net.Conn, start string, header http.Header) {
	var lines strings.Builder
	_ = header.Write(&lines)
	io.WriteString(conn, start+"\r\n"+lines.String()+"\r\n")
}

func writeBody(conn net.Conn, pieces []string, chunked bool, trailer string, cut bool) (err error) {
	for _, piece := range pieces {
		if chunked {
			piece = fmt.Sprintf("%x\r\n%s\r\n", len(piece), piece)
		}
		if _, err := io.WriteString(conn, piece); err != nil {
			return err
		}
	}
	switch {
	case !chunked || cut:
	case trailer != "":
		_, err = io.WriteString(conn, "0\r\nX-Sum: 7\r\n\r\n")
	default:
		_, err = io.WriteString(conn, "0\r\n\r\n")
	}
	return err
}

func (v *view) readBody(in *textproto.Reader, header http.Header, mayEndByClosing bool) {
	var body strings.Builder
	var err error
	switch length := header.Get("Content-Length"); {
	case header.Get("Transfer-Encoding") == "chunked":
		_, err = io.Copy(&body, httputil.NewChunkedReader(in.R))
		if err == nil {
			v.Trailer = must(in.ReadMIMEHeader()).Get("X-Sum")
		}
	case length != "":
		_, err = io.CopyN(&body, in.R, int64(must(strconv.Atoi(length))))
	case mayEndByClosing:
		_, err = io.Copy(&body, in.R)
	}
	v.setBody(body.String(), err)
}
