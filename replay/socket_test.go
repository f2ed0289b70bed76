package replay_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay"
)

const sound = `{"type":"input_audio_buffer.append","audio":"AAAA"}`

// recordedSocket has a message every 20 ms: "> TEXT" from the client, "< TEXT" from the server. The text "close" is a close frame.
func recordedSocket(lines ...string) *tape.Exchange {
	upgrade := tape.Headers{{Name: "upgrade", Value: "websocket"}}
	x := &tape.Exchange{
		Request:  tape.Request{Method: "GET", Target: "/talk", Headers: upgrade},
		Response: tape.Response{Status: 101, Headers: upgrade},
		End:      tape.End{Outcome: tape.Complete},
	}
	for i, line := range lines {
		header := ws.Header{Fin: true, OpCode: ws.OpText, Masked: line[0] == '>'}
		payload := []byte(line[2:])
		if line[2:] == "close" {
			header.OpCode = ws.OpClose
			payload = ws.NewCloseFrameBody(ws.StatusNormalClosure, "")
		}
		chunk := tape.Chunk{Offset: tape.At(time.Duration(i) * 20 * time.Millisecond), Data: framing.EncodeFrame(header, payload)}
		if header.Masked {
			x.RequestChunks = append(x.RequestChunks, chunk)
		} else {
			x.Chunks = append(x.Chunks, chunk)
		}
	}
	return x
}

type socketClient struct {
	t *testing.T
	net.Conn
	in io.Reader
}

func (c *socketClient) Read(p []byte) (int, error) { return c.in.Read(p) }

func dialSocket(t *testing.T, url string) *socketClient {
	t.Helper()
	conn, early, _, err := ws.Dial(t.Context(), "ws"+strings.TrimPrefix(url, "http"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	if early == nil {
		early = bufio.NewReader(conn)
	}
	return &socketClient{t, conn, early}
}

func (c *socketClient) send(opcode ws.OpCode, text string) {
	if err := wsutil.WriteClientMessage(c, opcode, []byte(text)); err != nil {
		c.t.Fatal(err)
	}
}

// expect requires a message, or an error, that holds this text.
func (c *socketClient) expect(want string) {
	c.t.Helper()
	_ = c.SetReadDeadline(time.Now().Add(time.Minute))
	messages, err := wsutil.ReadServerMessage(c, nil)
	got := ""
	if err != nil {
		got = err.Error()
	} else {
		got = string(messages[0].Payload)
	}
	if !strings.Contains(got, want) {
		c.t.Fatalf("got %q, want %q", got, want)
	}
}

func (c *socketClient) expectSilence() {
	c.t.Helper()
	_ = c.SetReadDeadline(time.Now().Add(60 * time.Millisecond))
	if _, err := c.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatalf("the server went on unasked: %v", err)
	}
}

func TestSocketAnswersEachMessageAtTheRecordedPace(t *testing.T) {
	x := recordedSocket("< hello", "> one", "< a", "< b", "> two", "< c", "> close", "< close")
	c := dialSocket(t, serve(t, replay.Options{Speed: 1}, x)+"/talk")
	c.expect("hello")
	c.expectSilence()
	c.send(ws.OpPing, "there?")
	c.expect("there?")

	asked := time.Now()
	c.send(ws.OpText, "one")
	c.expect("a")
	c.expect("b")
	if took := time.Since(asked); took < 40*time.Millisecond {
		t.Errorf("an answer that took 40 ms came in %v", took)
	}
	c.expectSilence()
	c.send(ws.OpText, "two")
	c.expect("c")
	c.expectSilence()
	c.send(ws.OpClose, "")
	c.expect("\x03\xe8")
	c.expect("EOF")
}

func TestSocketEndsAsRecordedOrSaysWhyNot(t *testing.T) {
	dropped := dialSocket(t, serve(t, replay.Options{}, recordedSocket("< a"))+"/talk")
	dropped.expect("a")
	dropped.expect("EOF")

	url := serve(t, replay.Options{}, recordedSocket("> one", "< a", "> close", "< close")) + "/talk"
	talkative := dialSocket(t, url)
	talkative.send(ws.OpText, "one")
	talkative.send(ws.OpText, "two")
	talkative.expect("a")
	talkative.expect("the recording has no answer")

	early := dialSocket(t, url)
	early.send(ws.OpClose, "")
	early.expect("\x03\xe8")

	response, err := http.Get(url)
	if err != nil || response.StatusCode != http.StatusUpgradeRequired {
		t.Fatalf("a plain GET got %v, %v", response, err)
	}
	response.Body.Close()
}

func TestSocketDoesNotCountOnTheSameAmountOfSound(t *testing.T) {
	url := serve(t, replay.Options{}, recordedSocket("> "+sound, "> "+sound, "> commit", "< a", "> again", "< b")) + "/talk"
	for _, pieces := range []int{1, 5} {
		c := dialSocket(t, url)
		for range pieces {
			c.send(ws.OpText, sound)
		}
		c.send(ws.OpText, "commit")
		c.expect("a")
		c.expectSilence()
	}
}

func TestReshapedSocketMeansTheSameToAClientWithoutCompression(t *testing.T) {
	for _, shapes := range [][]string{nil, {"split"}, {"merge"}, {"merge", "split-characters"}} {
		handler, err := replay.Open("../testdata/websockets/responses-deflate-takeover.jsonl", replay.Options{Shapes: shapes, Gap: -1})
		if err != nil {
			t.Fatal(err)
		}
		server := httptest.NewServer(handler)
		c := dialSocket(t, server.URL+"/v1/responses")
		for _, want := range []string{"turns quite cold after rain.", "most visitors after rain.", "most visitors at low tide."} {
			c.send(ws.OpText, `{"type":"response.create"}`)
			var last []byte
			for !bytes.Contains(last, []byte("response.completed")) {
				last, err = wsutil.ReadServerText(c)
				if err != nil || !json.Valid(last) {
					t.Fatalf("%q: %q, %v", shapes, last, err)
				}
			}
			if !bytes.Contains(last, []byte(want)) {
				t.Errorf("%q: no %q in %s", shapes, want, last)
			}
		}
		server.Close()
		_ = handler.Close()
	}
}
