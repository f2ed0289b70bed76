package capture

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/tokentape/tokentape/formats/packets"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record/internal/spool"
	"github.com/tokentape/tokentape/record/internal/tap"
)

const (
	request      = "POST /v1/completions HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer PLANTED\r\nContent-Length: 2\r\n\r\n{}"
	responseHead = "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\n"
)

// A script stands in for the ring. It plays one connection to port 80, a packet each millisecond.
type script struct {
	frames []packets.Frame
	now    time.Time
	seq    [2]uint32
	drops  int64
	// atEnd is what next returns when the frames have run out.
	atEnd func() error
}

func newScript() *script {
	s := &script{now: time.Now().Add(-time.Minute)}
	s.add(packets.Client, &layers.TCP{SYN: true}, "")
	s.add(packets.Server, &layers.TCP{SYN: true, ACK: true}, "")
	return s
}

func (s *script) send(from packets.Side, payload string) {
	s.add(from, &layers.TCP{ACK: true}, payload)
}

func (s *script) drop(from packets.Side, payload string) {
	s.seq[from] += uint32(len(payload))
	s.drops++
}

func (s *script) add(from packets.Side, tcp *layers.TCP, payload string) {
	ports := [2]layers.TCPPort{50000, 80}
	tcp.SrcPort = ports[from]
	tcp.DstPort = ports[1-from]
	tcp.Seq = s.seq[from]
	tcp.Ack = s.seq[1-from]
	s.seq[from] += uint32(len(payload))
	if tcp.SYN {
		s.seq[from]++
	}
	ip := &layers.IPv4{Version: 4, Protocol: layers.IPProtocolTCP, SrcIP: net.IPv4(127, 0, 0, 1), DstIP: net.IPv4(127, 0, 0, 1)}
	buffer := gopacket.NewSerializeBuffer()
	if err := gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true}, ip, tcp, gopacket.Payload(payload)); err != nil {
		panic(err)
	}
	s.now = s.now.Add(time.Millisecond)
	s.frames = append(s.frames, packets.Frame{Link: layers.LinkTypeRaw, Data: buffer.Bytes(), Time: s.now})
}

func (s *script) next() (packets.Frame, error) {
	if len(s.frames) == 0 {
		return packets.Frame{}, s.atEnd()
	}
	frame := s.frames[0]
	s.frames = s.frames[1:]
	return frame, nil
}

func (s *script) dropped() int64 { return s.drops }
func (s *script) close()         {}

// A run is what came of capturing a script.
type run struct {
	exchanges []*tape.Exchange
	losses    string
	log       string
	err       error
}

// capture plays the script, and then has the ring fail with failure, or stay empty if that is nil.
func (s *script) capture(t *testing.T, failure error) (r run) {
	t.Helper()
	dir := t.TempDir()
	var log strings.Builder
	quiet := slog.New(slog.DiscardHandler)
	spooled, err := spool.Open(spool.Config{Dir: dir, MaxMemory: 1 << 24, RollSize: 1 << 30, RollAge: time.Hour, Logger: quiet})
	if err != nil {
		t.Fatal(err)
	}
	tapped := tap.New(spooled, tap.Config{SampleRate: 1, PartSize: 1 << 30, PartAge: time.Hour, Logger: quiet})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	s.atEnd = func() error {
		if failure != nil {
			return failure
		}
		stop()
		return errEmpty
	}
	config := Config{Interface: "eth9", Ports: []uint16{80}, Tap: tapped, Logger: slog.New(slog.NewTextHandler(&log, nil))}
	r.err = newCapture(config, s).Run(ctx)
	if err := errors.Join(tapped.Stop(t.Context()), spooled.Close(t.Context())); err != nil {
		t.Fatal(err)
	}
	for x, err := range tape.Read(dir) {
		if err != nil {
			t.Fatal(err)
		}
		for _, loss := range x.Losses {
			r.losses += fmt.Sprintf("%+v\n", loss)
		}
		if !x.OnlyLoss() {
			r.exchanges = append(r.exchanges, x.Clone())
		}
	}
	r.log = log.String()
	if len(r.exchanges) != 1 {
		t.Fatalf("%d exchanges on the tape; log: %s", len(r.exchanges), r.log)
	}
	return r
}

func TestExchangeHasItsPacketsTimesAndNoCredential(t *testing.T) {
	s := newScript()
	s.send(packets.Client, request)
	start := s.now
	s.send(packets.Server, responseHead)
	s.send(packets.Server, "abc")
	s.send(packets.Server, "def")

	r := s.capture(t, nil)
	x := r.exchanges[0]
	if r.err != nil || r.losses+r.log != "" || x.End.Outcome != tape.Complete || string(x.Body()) != "abcdef" {
		t.Fatalf("%+v: %+v", r, x)
	}
	if !x.Start.Equal(start) || x.Chunks[0].Offset != tape.At(2*time.Millisecond) || x.Chunks[1].Offset != tape.At(3*time.Millisecond) {
		t.Errorf("began at %v and not %v, or has the wrong offsets: %+v", x.Start, start, x.Chunks)
	}
	if strings.Contains(fmt.Sprint(x.Request), "PLANTED") {
		t.Errorf("the credential is on the tape: %+v", x.Request)
	}
}

func TestKernelDropsAreLossesAndNoFaultOfTheServer(t *testing.T) {
	s := newScript()
	s.send(packets.Client, request)
	s.send(packets.Server, responseHead)
	s.drop(packets.Server, "abc")
	s.send(packets.Server, "def")
	s.send(packets.Client, "")

	r := s.capture(t, nil)
	if outcome := r.exchanges[0].End.Outcome; outcome != tape.Interrupted {
		t.Errorf("the exchange with a hole is %s", outcome)
	}
	if !strings.Contains(r.losses, "the kernel dropped 1 packet") || !strings.Contains(r.log, "the kernel dropped packets") {
		t.Errorf("losses: %s\nlog: %s", r.losses, r.log)
	}
}

func TestServerThatIsDownIsOnTheTape(t *testing.T) {
	s := newScript()
	s.send(packets.Client, request)
	s.add(packets.Server, &layers.TCP{RST: true, ACK: true}, "")
	s.add(packets.Client, &layers.TCP{SYN: true}, "")
	s.add(packets.Server, &layers.TCP{RST: true, ACK: true}, "")

	if r := s.capture(t, nil); !strings.Contains(r.losses, "1 connection with 127.0.0.1:80 was refused") {
		t.Errorf("losses: %s\nlog: %s", r.losses, r.log)
	}
}

func TestInterfaceThatFailsIsNamedAndWhatWasSeenIsKept(t *testing.T) {
	s := newScript()
	s.send(packets.Client, request)
	s.send(packets.Server, responseHead+"abc")

	r := s.capture(t, errors.New("network is down"))
	if r.err == nil || !strings.Contains(r.err.Error(), "capturing on eth9: network is down") {
		t.Errorf("the error is %v", r.err)
	}
	if x := r.exchanges[0]; x.End.Outcome != tape.Interrupted || string(x.Body()) != "abc" {
		t.Errorf("%+v", x)
	}
}

func TestKeyFileIsReadInWholeLinesAndAnewIfItShrinks(t *testing.T) {
	path := filepath.Join(t.TempDir(), "keys")
	line := "CLIENT_RANDOM " + strings.Repeat("ab", 32) + " " + strings.Repeat("cd", 48) + "\n"
	file := newKeyFile(path) // clients create it only when they first connect
	for _, step := range []struct {
		content string
		read    int
	}{
		{line + line[:20], len(line)},
		{line + line, 2 * len(line)},
		{line, len(line)},
	} {
		if err := os.WriteFile(path, []byte(step.content), 0o600); err != nil {
			t.Fatal(err)
		}
		file.readNew()
		if file.read != int64(step.read) {
			t.Errorf("of %d bytes, %d were taken and not %d", len(step.content), file.read, step.read)
		}
	}
}
