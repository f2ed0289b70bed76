package scrub

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
)

const secret = "walrus"

func reply(body string, headers ...tape.Header) *tape.Exchange {
	return &tape.Exchange{ID: "e", Response: tape.Response{Status: 200, Headers: headers}, Chunks: []tape.Chunk{{Data: []byte(body)}}}
}

// scrubWhole does what the scrub command does to an exchange.
func scrubWhole(x *tape.Exchange, options Options) *tape.Exchange {
	analyzer, _ := analyze.New(analyze.Options{})
	return New(options).Exchange(x, analyzer.Generations(x))
}

// scrubLive does what the recorder does, which has no foresight.
func scrubLive(x *tape.Exchange, options Options) *tape.Exchange {
	return New(options).Exchange(x, nil)
}

func scrubbed(body string) string { return string(scrubWhole(reply(body), Options{}).Body()) }

func compressed(encoding, text string) string {
	var out bytes.Buffer
	var w io.WriteCloser = gzip.NewWriter(&out)
	switch encoding {
	case "br":
		w = brotli.NewWriter(&out)
	case "zstd":
		w, _ = zstd.NewWriter(&out)
	}
	io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func proto(number protowire.Number, value string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), value))
}

func grpcCall(method string, flag byte, message string) *tape.Exchange {
	body := string(binary.BigEndian.AppendUint32([]byte{flag}, uint32(len(message)))) + message
	x := reply(body, tape.Header{Name: "content-type", Value: "application/grpc"}, tape.Header{Name: "grpc-encoding", Value: "gzip"})
	x.Request = tape.Request{Target: "/inference.GRPCInferenceService/" + method, Headers: x.Response.Headers, Data: []byte(body)}
	return x
}

func awsFrame(name, value, payload string) string {
	header := fmt.Sprintf("%c%s\x07\x00%c%s", len(name), name, len(value), value)
	frame := binary.BigEndian.AppendUint32(nil, uint32(16+len(header)+len(payload)))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(header)))
	frame = append(binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame)), header+payload...)
	return string(binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame)))
}

// hidingPlaces are exchanges with the secret wherever one could be.
func hidingPlaces() map[string]*tape.Exchange {
	fill := func(s string) string { return strings.ReplaceAll(s, "@", secret) }
	event := fill(`{"choices":[{"delta":{"content":"@","@":"@","tool_calls":[{"id":"@","function":{"name":"@","arguments":{"model":"@","@":1}}}]},` +
		`"finish_reason":"@","logprobs":{"top_logprobs":[{"@":-1}]}}],"type":"@","created_at":"@","error":{"message":"@","code":"@"},"metadata":{"model":"@"}}`)
	raw := "\x06\x00\x00\x00" + secret
	parameter := proto(4, proto(1, secret)+proto(2, proto(3, secret)))
	inference := proto(3, secret) + parameter + proto(5, proto(1, secret)+proto(2, "BYTES")+parameter+proto(5, proto(8, secret)+proto(4, secret))) +
		proto(6, raw) + proto(7, raw) + proto(7, secret) + proto(99, secret)
	header := tape.Headers{{Name: "x-" + secret, Value: secret}, {Name: "content-type", Value: fill("text/plain; name=@")}, {Name: "grpc-message", Value: secret}}
	tensors := `{"outputs":[{"name":"a","datatype":"BYTES","parameters":{"binary_data_size":10}}]}`

	all := map[string]*tape.Exchange{
		"sse":           reply(fill(": @\n\n@: @\nevent: @\nid: @\ndata: " + event + "\n\ndata: {\"text\":\ndata: \"@\"}\n\ndata: @\n\n@\n\n: @")),
		"cut sse":       reply("data: " + event[:60]),
		"json lines":    reply(fill(event + "\n{\"broken\":@\n@\n" + event[:60])),
		"json array":    reply(fill("[" + event + ",\"@\"]@")),
		"html":          reply(fill("<p>@</p>")),
		"binary":        reply(fill("\xff\xfe@\x00@")),
		"like grpc":     reply(fill("\x00\x00\x00\x00\x06@\x07@")),
		"bad gzip":      reply("\x1f\x8b" + secret + secret),
		"aws":           reply(awsFrame(secret, secret, event) + awsFrame(":event-type", "chunk", secret) + secret + awsFrame(":error-message", secret, "")),
		"binary tensor": reply(tensors+raw+secret, tape.Header{Name: "inference-header-content-length", Value: fmt.Sprint(len(tensors))}),
		"infer":         grpcCall("ModelInfer", 0, inference),
		"gzip infer":    grpcCall("ModelInfer", 1, compressed("gzip", inference)),
		"stream infer":  grpcCall("ModelStreamInfer", 0, proto(1, "no "+secret)+proto(2, "\x1a\x00"+inference)),
		"other grpc":    grpcCall("Other", 0, proto(1, secret)),
		"heads": {
			ID: "e",
			Request: tape.Request{
				Target: fill("/@/v1?@=@&alt=@&q=@#@"), URL: "https://" + secret + "@" + fill("@.example/@?@"), Host: secret,
				Headers: header, Labels: map[string]string{"tenant": secret},
			},
			Response: tape.Response{Status: 500, Headers: header},
			End:      tape.End{Error: fill("@: connection refused"), Trailers: header},
			Losses:   []tape.Loss{{Error: secret}},
			Measured: []byte(fill(`{"result":"ok","error":"@","text":"@","new":"@","run":{"id":"@"}}`)),
		},
	}
	for _, encoding := range []string{"gzip", "br", "zstd"} {
		all[encoding] = reply(compressed(encoding, "data: "+event+"\n\n"), tape.Header{Name: "content-encoding", Value: encoding})
	}
	return all
}

func cutAtRandom(body []byte, random *rand.Rand) (chunks []tape.Chunk) {
	for len(body) > 0 {
		n := min(len(body), 1+random.IntN(1<<random.IntN(8)))
		chunks = append(chunks, tape.Chunk{Offset: tape.At(1), Data: body[:n]})
		body = body[n:]
	}
	return chunks
}

func TestSecretIsGoneWhereverItWasAndHoweverTheBodyIsCut(t *testing.T) {
	for name, x := range hidingPlaces() {
		random := rand.New(rand.NewPCG(1, 2))
		for range 20 {
			x.Chunks = cutAtRandom(x.Body(), random)
			got := scrubWhole(x, Options{})
			if all := fmt.Sprintf("%+v %s %s %s", got, got.RequestBody(), got.Body(), got.Measured); strings.Contains(all, secret[1:]) {
				t.Fatalf("%s: the secret is in %q", name, all)
			}
			sameSizes := slices.EqualFunc(x.Chunks, got.Chunks, func(a, b tape.Chunk) bool { return len(a.Data) == len(b.Data) })
			if slices.Contains([]string{"gzip", "br", "zstd", "gzip infer"}, name) {
				if !bytes.Contains(got.Body(), []byte("BYTES")) && !bytes.Contains(got.Body(), []byte(`"choices"`)) {
					t.Fatalf("%s: not decompressed: %q", name, got.Body())
				}
			} else if !sameSizes && name != "bad gzip" {
				t.Fatalf("%s: the chunks changed size: %q", name, got.Body())
			}
		}
	}
}

func TestDamagedBodyDoesNotShowTheSecret(t *testing.T) {
	const damage = "\x00\x01\xff\n\r\"\\u{}[]:,-e. "
	for name, x := range hidingPlaces() {
		whole, random := x.Body(), rand.New(rand.NewPCG(5, 6))
		for range min(len(whole), 300) {
			body := bytes.Clone(whole)
			for range 1 + random.IntN(3) {
				body[random.IntN(len(body))] = damage[random.IntN(len(damage))]
			}
			x.Chunks = cutAtRandom(body, random)
			if got := scrubWhole(x, Options{}).Body(); bytes.Contains(got, []byte(secret)) {
				t.Errorf("%s: %q became %q", name, body, got)
				break
			}
		}
	}
}

func TestWrappedEventIsScrubbedAndItsFrameStaysSound(t *testing.T) {
	inner := base64.StdEncoding.EncodeToString([]byte(`{"type":"content_block_delta","delta":{"text":"walrus"}}`))
	var splitter framing.Splitter
	splitter.Write([]byte(scrubbed(awsFrame(":event-type", "chunk", `{"bytes":"`+inner+`"}`))))
	e := splitter.Next()
	var wrapper struct{ Bytes []byte }
	if err := json.Unmarshal(e.Data, &wrapper); err != nil || e.Defect != "" || string(e.Name) != "chunk" {
		t.Fatalf("%v in %+v", err, e)
	}
	if got := string(wrapper.Bytes); strings.Contains(got, secret) || !strings.HasPrefix(got, `{"type":"content_block_delta","delta":{"text":"`) {
		t.Errorf("got %s", got)
	}
}

// pieces scrubs a stream of texts, and then their join as a closing snapshot.
func pieces(t *testing.T, texts ...string) (out []string, snapshot string) {
	t.Helper()
	var body strings.Builder
	for _, text := range texts {
		quoted, _ := json.Marshal(text)
		fmt.Fprintf(&body, `{"token":{"text":%s}}`, quoted)
	}
	quoted, _ := json.Marshal(strings.Join(texts, ""))
	for decoder := json.NewDecoder(strings.NewReader(scrubbed(fmt.Sprintf(`%s{"generated_text":%s}`, &body, quoted)))); decoder.More(); {
		var event struct {
			Token struct{ Text string }
			Whole string `json:"generated_text"`
		}
		if err := decoder.Decode(&event); err != nil {
			t.Fatal(err)
		}
		out = append(out, event.Token.Text)
		snapshot = event.Whole
	}
	return out[:len(out)-1], snapshot
}

func TestDeltasStillJoinToTheirSnapshot(t *testing.T) {
	tokens := []string{"a", "ab", "aba", " the", " there", "here", "\n", "1", "10", "é", "光", "😀", "<", "think", ">", `{"`, `":`, "true", `\`, "n", "}"}
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		texts := make([]string, 1+random.IntN(12))
		for i := range texts {
			texts[i] = tokens[random.IntN(len(tokens))]
		}
		if out, snapshot := pieces(t, texts...); strings.Join(out, "") != snapshot {
			t.Fatalf("%q became %q, and their join %q", texts, out, snapshot)
		}
	}
}

func TestSnapshotMayHaveThePromptInFront(t *testing.T) {
	got := strings.Split(scrubbed(`{"token":{"text":" a walrus"}}{"token":{"text":" on the ice"}}{"generated_text":"I saw a walrus on the ice"}`), `"`)
	if streamed, snapshot := got[5]+got[11], got[15]; !strings.HasSuffix(snapshot, streamed) || strings.Contains(snapshot, "saw") {
		t.Errorf("streamed %q, and then %q", streamed, snapshot)
	}
}

func TestToolArgumentsStayJSON(t *testing.T) {
	const arguments = `{"city":"Zürich\n\u00e9\"","card":4111111111111111,"at":[-0.5e3,true,null],"":""}`
	for cut := range arguments {
		if _, got := pieces(t, arguments[:cut], arguments[cut:]); !json.Valid([]byte(got)) || strings.Contains(got, "city") || strings.Contains(got, "41111111") {
			t.Fatalf("cut at %d: got %s", cut, got)
		}
	}
}

// A substitution cipher would give a repeated word, or token id, the same stand-in each time.
func TestRepeatedWordsAreUnrelated(t *testing.T) {
	for _, event := range []string{
		`{"choices":[{"index":0,"delta":{"content":" %s"}}]}`,
		`{"choices":[{"logprobs":{"content":[{"token":"%s"}]}}]}`,
		`{"index":#,"token":{"text":" %s"}}`,
		`{"index":#,"text":"%s"}`,
		`{"mystery":"%s"}`,
		`{"choices":[{"delta":{"reasoning_content":"x","reasoning":" %s"}}]}`,
		`{"choices":[{"index":#,"delta":{"content":" %s"}}]}`,
		`{"tokens":[%d]}`,
	} {
		var body strings.Builder
		for i := range 400 {
			word, id := []string{"walrus", "penguin"}[i%2], []string{"12345678", "87654321"}[i%2]
			body.WriteString(strings.NewReplacer("%s", word, "%d", id, "#", fmt.Sprint(i)).Replace(event) + "\n")
		}
		different := map[string]bool{}
		for line := range strings.Lines(scrubbed(body.String())) {
			different[line[strings.LastIndexByte(line, ':'):]] = true
		}
		if len(different) < 300 {
			t.Errorf("%s: 400 events have only %d different stand-ins", event, len(different))
		}
	}
}

func TestShortNamesStayApart(t *testing.T) {
	s := New(Options{}).newSession()
	names := map[string]bool{}
	for i := range 1000 {
		names[s.pseudonym(fmt.Sprint(i))] = true
		names[s.pseudonym(fmt.Sprint(i/2))] = true
	}
	if len(names) != 1000 {
		t.Errorf("1000 names have %d pseudonyms", len(names))
	}
}

func FuzzScrubKeepsTheLength(f *testing.F) {
	for _, x := range hidingPlaces() {
		f.Add(x.Body())
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		x := reply(string(body))
		x.Request.Target = "/inference.GRPCInferenceService/ModelStreamInfer"
		if got := scrubWhole(x, Options{}).Body(); len(got) != len(body) && framing.Encoding("", body) == "" && body[0] > 1 {
			t.Errorf("%q became %q", body, got)
		}
	})
}

func BenchmarkScrubChunk(b *testing.B) {
	filter := New(Options{}).Filter()
	filter.Request(&tape.Request{})
	filter.Response(&tape.Response{})
	const event = `data: {"id":"chatcmpl-5ZsermgYcU6IsIuyT0JLGsoXEuNYj4rC","object":"chat.completion.chunk","created":1798189092,"model":"tiny",` +
		`"choices":[{"index":0,"delta":{"content":" %s"},"logprobs":null,"finish_reason":null}]}` + "\n\n"
	chunks := [][]byte{fmt.Appendf(nil, event, "walrus"), fmt.Appendf(nil, event, "penguin")}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		filter.Chunk(tape.Chunk{Data: chunks[i%2]})
	}
}

func BenchmarkScrubLongPrompt(b *testing.B) {
	body := []byte(`{"model":"m","messages":[{"role":"user","content":"` + strings.Repeat("lorem ipsum dolor ", 55555) + `"}]}`)
	b.SetBytes(int64(len(body)))
	b.ReportAllocs()
	for b.Loop() {
		filter := New(Options{}).Filter()
		filter.Request(&tape.Request{})
		for chunk := range slices.Chunk(body, 16<<10) {
			filter.RequestChunk(tape.Chunk{Data: chunk})
		}
		filter.End(&tape.End{})
	}
}

func BenchmarkScrubHugeEvent(b *testing.B) {
	body := []byte(`data: {"choices":[{"delta":{"content":"` + strings.Repeat("lorem ipsum ", 5_000_000) + `"}}]}` + "\n\n")
	b.SetBytes(int64(len(body)))
	b.ReportAllocs()
	for b.Loop() {
		filter := New(Options{}).Filter()
		filter.Request(&tape.Request{})
		filter.Response(&tape.Response{})
		for chunk := range slices.Chunk(body, 16<<10) {
			filter.Chunk(tape.Chunk{Data: chunk})
		}
		filter.End(&tape.End{})
	}
}
