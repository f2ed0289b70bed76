package packets

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/tokentape/tokentape/formats/tape"
)

var epoch = time.Unix(1_800_000_000, 0)

const (
	fin = 1 << iota
	syn
	rst
	_
	ack
)

// A wire plays TCP connections. Each packet comes a millisecond after the last, so times in transcripts count packets.
type wire struct {
	frames []Frame
	now    time.Time
}

type conn struct {
	wire *wire
	ends [2]netip.AddrPort
	next [2]uint32
}

func newWire() *wire { return &wire{now: epoch} }

// join returns a connection whose handshake was not captured. Its sequence numbers soon wrap around.
func (w *wire) join(port uint16) *conn {
	ends := [2]netip.AddrPort{netip.AddrPortFrom(netip.MustParseAddr("192.0.2.1"), port), netip.MustParseAddrPort("192.0.2.2:80")}
	return &conn{wire: w, ends: ends, next: [2]uint32{1<<32 - 20, 1<<32 - 50}}
}

// dial takes no time.
func (w *wire) dial(port uint16) *conn { return w.join(port).handshake() }

func (c *conn) handshake() *conn {
	start := c.wire.now
	for _, frame := range []Frame{c.packet(Client, syn, ""), c.packet(Server, syn|ack, "")} {
		frame.Time = start
		c.wire.frames = append(c.wire.frames, frame)
	}
	c.wire.now = start
	return c
}

// packet is sent, and not captured.
func (c *conn) packet(from Side, flags byte, payload string) Frame {
	data := make([]byte, 40, 40+len(payload))
	data[0], data[9] = 0x45, 6
	binary.BigEndian.PutUint16(data[2:], uint16(40+len(payload)))
	copy(data[12:], c.ends[from].Addr().AsSlice())
	copy(data[16:], c.ends[from.other()].Addr().AsSlice())
	binary.BigEndian.PutUint16(data[20:], c.ends[from].Port())
	binary.BigEndian.PutUint16(data[22:], c.ends[from.other()].Port())
	binary.BigEndian.PutUint32(data[24:], c.next[from])
	binary.BigEndian.PutUint32(data[28:], c.next[from.other()])
	data[32], data[33] = 5<<4, flags
	c.next[from] += uint32(len(payload))
	if flags&(syn|fin) != 0 {
		c.next[from]++
	}
	return Frame{Link: layers.LinkTypeRaw, Data: append(data, payload...)}
}

func (w *wire) capture(frame Frame) {
	w.now = w.now.Add(time.Millisecond)
	frame.Time = w.now
	w.frames = append(w.frames, frame)
}

func (c *conn) send(from Side, payloads ...string) {
	for _, payload := range payloads {
		c.wire.capture(c.packet(from, ack, payload))
	}
}

func (c *conn) miss(from Side, payload string) Frame { return c.packet(from, ack, payload) }
func (c *conn) flag(from Side, flags byte)           { c.wire.capture(c.packet(from, flags, "")) }

func (w *wire) pcap() []byte {
	var file bytes.Buffer
	writer := pcapgo.NewWriterNanos(&file)
	_ = writer.WriteFileHeader(1<<18, layers.LinkTypeRaw)
	for _, f := range w.frames {
		_ = writer.WritePacket(gopacket.CaptureInfo{Timestamp: f.Time, CaptureLength: len(f.Data), Length: len(f.Data)}, f.Data)
	}
	return file.Bytes()
}

// A transcript is a [Recorder] that writes a line for each exchange, and panics if it is misused.
type transcript struct {
	lines []*line
	gaps  []Gap
}

type line struct {
	text   strings.Builder
	bodies [2]string
	end    tape.Outcome
}

func (t *transcript) Miss(gap Gap, _ netip.AddrPort) { t.gaps = append(t.gaps, gap) }

func (t *transcript) Begin(head Head, at time.Time) Exchange {
	l := new(line)
	l.add(head.Request.Method+" "+head.Request.RequestURI, at)
	t.lines = append(t.lines, l)
	return l
}

func (l *line) add(what string, at time.Time) {
	if l.end != "" {
		panic(what + " came after the end")
	}
	fmt.Fprintf(&l.text, " %s@%d", what, at.Sub(epoch).Milliseconds())
}

func (l *line) Chunk(from Side, data []byte, at time.Time) {
	l.bodies[from] += string(data)
	l.add([2]string{">", "<"}[from]+string(data), at)
}

func (l *line) Sent(time.Time)                          {}
func (l *line) Response(r *http.Response, at time.Time) { l.add(fmt.Sprint(r.StatusCode), at) }

func (l *line) End(outcome tape.Outcome, _ error, trailers http.Header, at time.Time) {
	text := string(outcome)
	if len(trailers) > 0 {
		text += fmt.Sprint(trailers)
	}
	l.add(text, at)
	l.end = outcome
}

func (w *wire) read(options Options) *transcript {
	t := new(transcript)
	a := NewAssembler(t, options)
	for _, frame := range w.frames {
		a.Add(frame)
	}
	a.Close(errCaptureEnded)
	return t
}

type scenario struct {
	name string
	play func(w *wire)
	want []string
	gaps []Gap
}

func runScenarios(t *testing.T, scenarios []scenario) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			w := newWire()
			s.play(w)
			read := w.read(Options{})
			var got []string
			for _, l := range read.lines {
				got = append(got, strings.TrimSpace(l.text.String()))
			}
			if diff := cmp.Diff(s.want, got) + cmp.Diff(s.gaps, read.gaps); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func get(path string) string   { return "GET " + path + " HTTP/1.1\r\nHost: h\r\n\r\n" }
func chunk(data string) string { return fmt.Sprintf("%x\r\n%s\r\n", len(data), data) }
func reply(body string) string {
	return fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}

const streamHead = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"

// streaming has sent a request, a head and the chunk "a", in three packets.
func (w *wire) streaming() *conn {
	c := w.dial(4000)
	c.send(Client, get("/1"))
	c.send(Server, streamHead, chunk("a"))
	return c
}
