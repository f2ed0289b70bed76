package packets

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/tape"
)

func readFile(content []byte, keyLog string) (exchanges []*tape.Exchange, said error) {
	format := Format(keyLog)
	file, err := source.Open(bytes.NewReader(content), int64(len(content)))
	if err != nil || !format.Recognises(file) {
		return nil, errors.New("not recognised")
	}
	for x, err := range format.Exchanges(file) {
		if err != nil {
			said = errors.Join(said, err)
		} else {
			exchanges = append(exchanges, x.Clone())
		}
	}
	return exchanges, said
}

func TestRealCaptures(t *testing.T) {
	keyLog, err := ReadKeyLog("testdata/tls13-key-update.keys")
	paths, _ := filepath.Glob("testdata/*.gz")
	if err != nil || len(paths) == 0 {
		t.Fatal(err, paths)
	}
	for _, path := range paths {
		content, _ := os.ReadFile(path)
		exchanges, said := readFile(content, keyLog)
		if len(exchanges) != 2 || said != nil {
			t.Fatalf("%s: %d exchanges, %v", path, len(exchanges), said)
		}
		for _, x := range exchanges {
			if x.End.Outcome != tape.Complete || x.Response.Status != 200 || !json.Valid(x.RequestBody()) || len(x.Chunks) == 0 {
				t.Errorf("%s: %s ends with %+v", path, x.ID, x.End)
			}
		}
	}
}

func TestCredentialsAreRedacted(t *testing.T) {
	const secret = "sk-0123456789abcdef"
	w := newWire()
	exchangeOf("GET /?key="+secret+" HTTP/1.1\r\nAuthorization: Bearer "+secret+"\r\n\r\n",
		"HTTP/1.1 401 \r\nSet-Cookie: "+secret+"\r\n\r\nbad key ", "", secret)(w)
	exchanges, _ := readFile(w.pcap(), "")
	if text := fmt.Sprintf("%+v %s", exchanges[0], exchanges[0].Body()); strings.Contains(text, secret) || !strings.Contains(text, "bad key") {
		t.Error(text)
	}
}

func TestInterfacesAreMergedAndExchangesComeByStart(t *testing.T) {
	w := newWire()
	first := w.streaming()
	w.now = w.now.Add(time.Minute)
	second := w.dial(4001)
	second.send(Client, get("/2"))
	second.send(Server, reply(""))
	w.now = w.now.Add(time.Minute)
	first.send(Server, chunk(""))

	// Each direction has an interface of its own, as on a network tap.
	var file bytes.Buffer
	writer, _ := pcapgo.NewNgWriter(&file, layers.LinkTypeRaw)
	_, _ = writer.AddInterface(pcapgo.NgInterface{LinkType: layers.LinkTypeRaw})
	for id := range 2 {
		for _, f := range w.frames {
			if int(f.Data[15])%2 == id {
				_ = writer.WritePacket(gopacket.CaptureInfo{Timestamp: f.Time, CaptureLength: len(f.Data), Length: len(f.Data), InterfaceIndex: id}, f.Data)
			}
		}
	}
	_ = writer.WriteInterfaceStats(0, pcapgo.NgInterfaceStatistics{PacketsDropped: 7})
	_ = writer.Flush()

	exchanges, said := readFile(file.Bytes(), "")
	if len(exchanges) != 3 || !strings.Contains(fmt.Sprint(said), "dropped 7 packets") || !exchanges[2].OnlyLoss() {
		t.Fatalf("%d exchanges, %v", len(exchanges), said)
	}
	for i, x := range exchanges[:2] {
		if x.Target() != fmt.Sprint("/", i+1) || x.End.Outcome != tape.Complete || x.Request.Labels[ServerLabel] != "192.0.2.2:80" {
			t.Errorf("%+v", x)
		}
	}
}

func TestWhatCannotBeReadIsExplained(t *testing.T) {
	plain := newWire()
	plain.streaming()
	whole := plain.pcap()
	otherLink := bytes.Clone(whole)
	otherLink[20] = byte(layers.LinkTypeIEEE802_11)
	encrypted, _ := os.ReadFile("testdata/tls13-key-update.pcap.gz")
	for _, c := range []struct {
		content   []byte
		exchanges int
		want      string
	}{
		{whole[:len(whole)-3], 2, "ends in the middle of packet 5"},
		{whole[:24], 0, "no HTTP request in its 0 packets"},
		{otherLink, 0, "link type 105"},
		{encrypted, 0, "--keylog FILE"},
	} {
		exchanges, said := readFile(c.content, "")
		if len(exchanges) != c.exchanges || !strings.Contains(fmt.Sprint(said), c.want) || errors.Is(said, tape.ErrDamaged) != (c.exchanges == 0) {
			t.Errorf("%d exchanges and %q, want %d and %q", len(exchanges), said, c.exchanges, c.want)
		}
	}
}

// FuzzPackets takes a file through the whole path. Live capture shares all of it from the frames on.
func FuzzPackets(f *testing.F) {
	for _, scenarios := range [][]scenario{tcpScenarios, http1Scenarios, http2Scenarios} {
		for _, s := range scenarios {
			w := newWire()
			s.play(w)
			f.Add(w.pcap())
		}
	}
	paths, _ := filepath.Glob("testdata/*.gz")
	for _, path := range paths {
		compressed, _ := os.ReadFile(path)
		file, _ := source.Open(bytes.NewReader(compressed), int64(len(compressed)))
		f.Add([]byte(file.Head))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		exchanges, _ := readFile(content, "")
		for _, x := range exchanges {
			if x.End.Outcome == "" && !x.OnlyLoss() {
				t.Errorf("%s has no end", x.ID)
			}
		}
	})
}

// FuzzConnection plays one connection from a script, so that most inputs reach the protocols. A step is a byte of
// choices, a length and that many bytes.
func FuzzConnection(f *testing.F) {
	for _, scenarios := range [][]scenario{tcpScenarios, http1Scenarios, http2Scenarios} {
		for _, s := range scenarios {
			w := newWire()
			s.play(w)
			var script []byte
			for _, frame := range w.frames {
				payload := frame.Data[40:min(len(frame.Data), 40+255)]
				script = append(append(script, 1-frame.Data[15]%2, byte(len(payload))), payload...)
			}
			f.Add(script)
		}
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		w := newWire()
		c := w.dial(4000)
		var delayed []Frame
		for len(script) >= 2 {
			choices, end := script[0], min(2+int(script[1]), len(script))
			frame := c.packet(Side(choices&1), ack^(choices>>3), string(script[2:end]))
			script = script[end:]
			if choices&2 != 0 {
				delayed = append(delayed, frame)
				continue
			}
			w.capture(frame)
			if choices&4 != 0 && len(delayed) > 0 {
				w.capture(delayed[0])
				delayed = delayed[1:]
			}
		}
		for _, l := range w.read(Options{KeyPatience: 20 * time.Millisecond}).lines {
			if l.end == "" {
				t.Errorf("no end:%s", l.text.String())
			}
		}
	})
}
