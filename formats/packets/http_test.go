package packets

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/tokentape/tokentape/formats/tape"
)

// exchangeOf plays what a client and a server say in turn, a packet each.
func exchangeOf(turns ...string) func(*wire) {
	return func(w *wire) {
		c := w.dial(4000)
		for i, turn := range turns {
			if turn != "" {
				c.send(Side(i%2), turn)
			}
		}
		c.flag(Server, fin|ack)
	}
}

const upgrade = "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "

var http1Scenarios = []scenario{
	{"the chunks of one packet are one read", exchangeOf(get("/"), streamHead+"1;x=y\r\na\r\n"+chunk("b")+"0\r\nX-Sum: 2\r\n\r\n"),
		[]string{"GET /@1 200@2 <ab@2 completemap[X-Sum:[2]]@2"}, nil},
	{"pipelined, with responses that have no body",
		exchangeOf("HEAD /1 HTTP/1.1\r\n\r\n\r\n"+get("/2")+get("/3"), "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nHTTP/1.1 204 \r\n\r\n"+reply("x")),
		[]string{"HEAD /1@1 200@2 complete@2", "GET /2@1 204@2 complete@2", "GET /3@1 200@2 <x@2 complete@2"}, nil},
	{"a body that is refused is never sent",
		exchangeOf("PUT /1 HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 99\r\n\r\n", "HTTP/1.1 401 \r\nContent-Length: 0\r\n\r\n", get("/2"), reply("")),
		[]string{"PUT /1@1 401@2 complete@2", "GET /2@3 200@4 complete@4"}, nil},
	{"the FIN ends a body without a length", exchangeOf(get("/"), "HTTP/1.0 200 OK\n\nx"), []string{"GET /@1 200@2 <x@2 complete@3"}, nil},
	{"the FIN cuts a body", exchangeOf(get("/"), streamHead), []string{"GET /@1 200@2 upstream_error@3"}, nil},
	{"no answer", exchangeOf(get("/")), []string{"GET /@1 upstream_error@2"}, nil},
	{"broken chunks", exchangeOf(get("/"), streamHead+"data: x\r\n"), []string{"GET /@1 200@2 upstream_error@2"}, nil},
	{"a WebSocket", exchangeOf(get("/"), upgrade+"websocket\r\n\r\na", "b", "c"), []string{"GET /@1 101@2 <a@2 >b@3 <c@4 complete@5"}, nil},
	{"through CONNECT", exchangeOf("CONNECT h:80 HTTP/1.1\r\n\r\n", "HTTP/1.1 200 OK\r\n\r\n", get("/"), reply("")),
		[]string{"GET /@3 200@4 complete@4"}, nil},
	{"to a forward proxy", exchangeOf(get("http://h/a?b"), reply("")), []string{"GET /a?b@1 200@2 complete@2"}, nil},
	{"behind PROXY 1", exchangeOf("PROXY TCP4 1.1.1.1 2.2.2.2 1 2\r\n", "", get("/"), reply("")), []string{"GET /@2 200@3 complete@3"}, nil},
	{"behind PROXY 2", exchangeOf(proxyProtocol2+"\x21\x11\x00\x02ab"+get("/"), reply("")), []string{"GET /@1 200@2 complete@2"}, nil},
	{"another protocol", exchangeOf("GET key\r\n", reply(""), get("/")), nil, nil},
	{"a hole in a request", func(w *wire) {
		c := w.dial(4000)
		c.send(Client, "PUT / HTTP/1.1\r\nContent-Length: 4\r\n\r\na")
		c.miss(Client, "bcd")
		c.send(Server, reply("x"))
	}, []string{"PUT /@1 >a@1 200@2 <x@2 interrupted@2"}, []Gap{MissedPackets}},
}

func TestHTTP1(t *testing.T) { runScenarios(t, http1Scenarios) }

// frames writes one direction of HTTP/2.
type frames struct {
	*http2.Framer
	out, block bytes.Buffer
	encoder    *hpack.Encoder
}

func newFrames(preface string) *frames {
	f := new(frames)
	f.out.WriteString(preface)
	f.Framer = http2.NewFramer(&f.out, nil)
	f.encoder = hpack.NewEncoder(&f.block)
	_ = f.WriteSettings(http2.Setting{ID: http2.SettingHeaderTableSize, Val: 1 << 16})
	return f
}

func (f *frames) encode(fields ...string) []byte {
	f.block.Reset()
	for _, field := range fields {
		name, value, _ := strings.Cut(field, "=")
		_ = f.encoder.WriteField(hpack.HeaderField{Name: name, Value: value})
	}
	return f.block.Bytes()
}

func (f *frames) headers(id uint32, end bool, fields ...string) *frames {
	block := f.encode(fields...)
	_ = f.WriteHeaders(http2.HeadersFrameParam{StreamID: id, EndStream: end, BlockFragment: block[:1], PadLength: 3})
	_ = f.WriteContinuation(id, true, block[1:])
	return f
}

func (f *frames) get(id uint32, path string) *frames {
	return f.headers(id, true, ":method=GET", ":path="+path)
}

// data is on the first stream.
func (f *frames) data(end bool, data string) *frames {
	_ = f.WriteDataPadded(1, end, []byte(data), make([]byte, 2))
	return f
}

func (f *frames) take() string {
	defer f.out.Reset()
	return f.out.String()
}

func overHTTP2(play func(c *conn, client, server *frames)) func(*wire) {
	return func(w *wire) { play(w.dial(4000), newFrames(http2.ClientPreface), newFrames("")) }
}

var http2Scenarios = []scenario{
	{"gRPC, whose server speaks first", overHTTP2(func(c *conn, client, server *frames) {
		c.send(Server, server.take())
		c.send(Client, client.headers(1, false, ":method=POST", ":path=/Infer").data(false, "q").take())
		c.send(Server, server.headers(1, false, ":status=103").headers(1, false, ":status=200").data(false, "a").take())
		c.send(Server, server.headers(1, true, "grpc-status=0").take())
	}), []string{"POST /Infer@2 >q@2 200@3 <a@3 completemap[Grpc-Status:[0]]@4"}, nil},
	{"each packet of a frame has its own time", overHTTP2(func(c *conn, client, server *frames) {
		c.send(Client, client.get(1, "/").take())
		all := server.headers(1, false, ":status=200").data(true, "ab").take()
		c.send(Server, all[:len(all)-3], all[len(all)-3:])
	}), []string{"GET /@1 200@2 <a@2 <b@3 complete@3"}, nil},
	{"a push and a larger table", overHTTP2(func(c *conn, client, server *frames) {
		c.send(Client, client.get(1, "/").take())
		server.encoder.SetMaxDynamicTableSizeLimit(1 << 16)
		server.encoder.SetMaxDynamicTableSize(1 << 16)
		_ = server.WritePushPromise(http2.PushPromiseParam{StreamID: 1, PromiseID: 2, EndHeaders: true, BlockFragment: server.encode(":status=201")})
		c.send(Server, server.headers(2, true, "x="+strings.Repeat("y", 5000)).headers(1, true, ":status=201").take())
	}), []string{"GET /@1 201@2 complete@2"}, nil},
	{"resets and GOAWAY", overHTTP2(func(c *conn, client, server *frames) {
		client.get(1, "/1").get(3, "/3").get(5, "/5").get(7, "/7")
		_ = client.WriteRSTStream(1, http2.ErrCodeCancel)
		c.send(Client, client.take())
		_ = server.WriteRSTStream(3, http2.ErrCodeInternal)
		_ = server.WriteGoAway(5, http2.ErrCodeNo, nil)
		c.send(Server, server.take(), server.headers(5, true, ":status=200").take())
	}), []string{"GET /1@1 client_closed@1", "GET /3@1 upstream_error@2", "GET /5@1 200@3 complete@3", "GET /7@1 upstream_error@2"}, nil},
	{"an upgrade", overHTTP2(func(c *conn, client, server *frames) {
		c.send(Client, get("/1"))
		c.send(Server, upgrade+"h2c\r\n\r\n"+server.take())
		c.send(Client, client.get(3, "/3").take())
		c.send(Server, server.headers(1, true, ":status=200").headers(3, true, ":status=404").take())
	}), []string{"GET /1@1 200@4 complete@4", "GET /3@3 404@4 complete@4"}, nil},
	{"nothing is read after a hole", overHTTP2(func(c *conn, client, server *frames) {
		c.send(Client, client.get(1, "/1").take())
		c.miss(Client, client.get(3, "/3").take())
		c.send(Client, client.get(5, "/3").take())
		c.send(Server, server.headers(1, true, ":status=200").take())
	}), []string{"GET /1@1 interrupted@1"}, []Gap{MissedPackets}},
}

func TestHTTP2(t *testing.T) { runScenarios(t, http2Scenarios) }

func TestPacketsMayEndAnywhere(t *testing.T) {
	conversations := [][2]string{
		{"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" + chunk("ask") + chunk(""), "HTTP/1.1 100 Continue\r\n\r\n" + streamHead + chunk("ans") + chunk("wer") + chunk("")},
		{
			newFrames(http2.ClientPreface).headers(1, false, ":method=POST", ":path=/").data(true, "ask").take(),
			newFrames("").headers(1, false, ":status=200").data(false, "ans").data(true, "wer").take(),
		},
	}
	for _, said := range conversations {
		for size := 1; size < 40; size++ {
			w := newWire()
			c := w.dial(4000)
			for side, text := range said {
				for start := 0; start < len(text); start += size {
					c.send(Side(side), text[start:min(start+size, len(text))])
				}
			}
			lines := w.read(Options{}).lines
			if len(lines) != 1 || lines[0].end != tape.Complete || lines[0].bodies != [2]string{"ask", "answer"} {
				t.Fatalf("%q in packets of %d bytes gave %v", said[0][:4], size, lines)
			}
		}
	}
}
