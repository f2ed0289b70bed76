package packets

import (
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

var tcpScenarios = []scenario{
	{"a late segment holds up the next", func(w *wire) {
		c := w.streaming()
		late := c.miss(Server, chunk("b"))
		c.send(Server, chunk("c"))
		w.now = w.now.Add(200 * time.Millisecond)
		w.capture(late)
		w.capture(late)
		c.send(Server, chunk(""))
	}, []string{"GET /1@1 200@2 <a@3 <b@205 <c@205 complete@207"}, nil},
	{"a retransmission overlaps", func(w *wire) {
		c := w.streaming()
		c.next[Server] -= uint32(len(chunk("a")))
		c.send(Server, chunk("a")+chunk("b")+chunk(""))
	}, []string{"GET /1@1 200@2 <a@3 <b@4 complete@4"}, nil},
	{"an acknowledgement is captured just before its bytes", func(w *wire) {
		c := w.streaming()
		last := c.miss(Server, chunk(""))
		c.flag(Client, ack)
		w.capture(last)
	}, []string{"GET /1@1 200@2 <a@3 complete@5"}, nil},
	{"a hole leaves the next exchange its own times", func(w *wire) {
		c := w.streaming()
		c.miss(Server, chunk("b"))
		c.send(Server, chunk(""))
		c.send(Client, get("/2"))
		c.send(Server, reply("x"))
	}, []string{"GET /1@1 200@2 <a@3 interrupted@3", "GET /2@5 200@6 <x@6 complete@6"}, []Gap{MissedPackets}},
	{"a hole before a reset is not the server's fault", func(w *wire) {
		c := w.streaming()
		c.miss(Server, chunk(""))
		c.flag(Server, rst|ack)
	}, []string{"GET /1@1 200@2 <a@3 interrupted@3"}, []Gap{MissedPackets}},
	{"whole messages are missed, and the rest still pair up", func(w *wire) {
		c := w.dial(4000)
		c.send(Client, get("/1"))
		c.miss(Server, reply("1"))
		c.miss(Client, get("/2"))
		c.send(Server, reply("2"))
		c.send(Client, get("/3"))
		c.miss(Server, reply("3"))
		c.send(Client, get("/4"))
		c.send(Server, reply("4"))
	}, []string{"GET /1@1 interrupted@1", "GET /3@3 interrupted@3", "GET /4@4 200@5 <4@5 complete@5"}, []Gap{MissedPackets}},
	{"a missed FIN hides nothing", func(w *wire) {
		c := w.streaming()
		c.send(Server, chunk(""))
		c.packet(Client, fin|ack, "")
		c.flag(Server, fin|ack)
	}, []string{"GET /1@1 200@2 <a@3 complete@4"}, nil},
	{"what the server sends to a client that has left does not count", func(w *wire) {
		c := w.streaming()
		c.flag(Client, fin|ack)
		c.send(Server, chunk("b")+chunk(""))
		c.flag(Client, rst)
	}, []string{"GET /1@1 200@2 <a@3 client_closed@4"}, nil},
	{"a client closes its half and reads on", func(w *wire) {
		c := w.streaming()
		c.flag(Client, fin|ack)
		c.send(Server, chunk("b")+chunk(""))
		c.flag(Client, ack)
	}, []string{"GET /1@1 200@2 <a@3 <b@5 complete@5"}, nil},
	{"a request crosses the server's FIN", func(w *wire) {
		c := w.streaming()
		c.send(Server, chunk(""))
		request := c.miss(Client, get("/2"))
		c.next[Client] -= uint32(len(get("/2")))
		c.flag(Server, fin|ack)
		w.capture(request)
		c.flag(Server, rst)
	}, []string{"GET /1@1 200@2 <a@3 complete@4", "GET /2@6 upstream_error@7"}, nil},
	{"the ports are used again", func(w *wire) {
		c := w.streaming()
		c.next = [2]uint32{7, 9}
		c.handshake().send(Client, get("/2"))
		c.send(Server, reply(""))
	}, []string{"GET /1@1 200@2 <a@3 interrupted@3", "GET /2@4 200@5 complete@5"}, nil},
	{"a connection is seen before and after address translation", func(w *wire) {
		outer := w.dial(4000)
		inner := w.join(4000)
		inner.ends[Server] = netip.MustParseAddrPort("172.17.0.2:8000")
		for _, c := range []*conn{outer, inner.handshake()} {
			c.send(Client, get("/1"))
			c.send(Server, reply(""))
		}
	}, []string{"GET /1@1 200@2 complete@2"}, nil},
	{"joined midway", func(w *wire) {
		c := w.join(4000)
		c.send(Server, chunk("z"), chunk(""))
		c.send(Client, get("/2"))
		c.send(Server, reply(""))
	}, []string{"GET /2@3 200@4 complete@4"}, []Gap{JoinedLate}},
	{"only the client is captured", func(w *wire) {
		c := w.join(4000)
		c.send(Client, get("/1"))
		c.miss(Server, reply("x"))
		c.flag(Client, fin|ack)
	}, []string{"GET /1@1 interrupted@1"}, []Gap{OneDirection}},
	{"a packet is cut short", func(w *wire) {
		c := w.streaming()
		long := c.miss(Server, chunk("bcdefg"))
		long.Data = long.Data[:45]
		w.capture(long)
	}, []string{"GET /1@1 200@2 <a@3 <bc@4 interrupted@4"}, []Gap{CutPackets}},
	{"refused", func(w *wire) {
		c := w.join(4000)
		c.flag(Client, syn)
		c.flag(Server, rst|ack)
	}, nil, []Gap{Refused}},
	{"refused, and then accepted", func(w *wire) {
		c := w.join(4000)
		c.flag(Client, syn)
		c.flag(Server, rst|ack)
		w.dial(4001)
	}, nil, []Gap{Refused}},
}

func TestTCP(t *testing.T) { runScenarios(t, tcpScenarios) }

// Whichever packets a capture misses, an exchange is whole and its own, or interrupted.
func TestMissedPacketsNeverBlameAnyone(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := newWire()
		c := w.dial(4000)
		for _, name := range []string{"a", "b", "c", "d"} {
			c.send(Client, "POST /"+name+" HTTP/1.1\r\nContent-Length: 1\r\n\r\n", name)
			c.send(Server, streamHead, chunk(name), chunk(name), chunk(""))
			c.flag(Client, ack)
			w.now = w.now.Add(time.Duration(random.IntN(20)) * time.Millisecond)
		}
		first := Side(random.IntN(2))
		c.flag(first, []byte{fin | ack, rst | ack}[random.IntN(2)])
		c.flag(first.other(), fin|ack)
		all := w.frames
		w.frames = nil
		for _, frame := range all {
			if random.IntN(5) > 0 {
				w.frames = append(w.frames, frame)
			}
		}
		for _, l := range w.read(Options{}).lines {
			name := strings.TrimPrefix(l.text.String(), " POST /")[:1]
			isWhole := l.end == tape.Complete && l.bodies == [2]string{name, name + name}
			if !isWhole && l.end != tape.Interrupted {
				t.Fatalf("seed %d:%s", seed, l.text.String())
			}
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	filler := strings.Repeat("x", 60_000)
	floods := map[string]struct {
		connections int
		play        func(c *conn)
	}{
		"half-open":     {150_000, func(c *conn) { c.flag(Client, syn) }},
		"endless heads": {2500, func(c *conn) { c.handshake().send(Client, "GET / HTTP/1.1\r\nX: "+filler) }},
		"behind a hole": {2500, func(c *conn) {
			c.handshake().miss(Client, "GET")
			c.send(Client, filler)
		}},
	}
	for name, flood := range floods {
		if testing.Short() && name != "behind a hole" {
			continue
		}
		w := newWire()
		read := new(transcript)
		a := NewAssembler(read, Options{})
		play := func() {
			for _, frame := range w.frames {
				frame.Time = epoch
				a.Add(frame)
			}
			w.frames = w.frames[:0]
		}
		stream := w.streaming()
		for i := range flood.connections {
			c := w.join(uint16(5000 + i%50_000))
			c.ends[Client] = netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, 0, byte(i / 50_000)}), c.ends[Client].Port())
			c.next[Client] = uint32(i)
			flood.play(c)
			play()
			if a.memory > maxMemory {
				t.Fatalf("%s: %d bytes are held", name, a.memory)
			}
		}
		stream.send(Server, chunk(""))
		play()
		if len(a.connections) > flood.connections {
			t.Errorf("%s: no connection was given up", name)
		}
		if name == "half-open" && read.lines[0].end != tape.Complete {
			t.Errorf("a stream made way for connections that carry nothing:%s", read.lines[0].text.String())
		}
		a.Advance(epoch.Add(longPatience + time.Minute))
		if a.memory != 0 || len(a.connections)+len(a.openings) != 0 {
			t.Errorf("%s: %d bytes and %d connections are left after a long silence", name, a.memory, len(a.connections))
		}
	}
}
