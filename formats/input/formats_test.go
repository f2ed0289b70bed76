package input_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

func gzipped(text string) string {
	var out strings.Builder
	w := gzip.NewWriter(&out)
	io.WriteString(w, text)
	w.Close()
	return out.String()
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func sampleNames(t testing.TB) (names []string) {
	entries, err := os.ReadDir("../../testdata/imports")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if entry.Name() != "README.md" {
			names = append(names, entry.Name())
		}
	}
	return append(names, "../servers/llamacpp-chat-stream-one-token.jsonl")
}

func TestEveryFormatSurvivesEncodingAndCompression(t *testing.T) {
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range sampleNames(t) {
		text := sample(t, name)
		want := readText(t, text).exchanges
		for variant, changed := range map[string]string{
			"bom": "\ufeff" + text, "gzip": gzipped(text), "zstd": string(encoder.EncodeAll([]byte(text), nil)),
			"utf-16le": inUTF16(binary.LittleEndian, "\ufeff"+text), "utf-16be": inUTF16(binary.BigEndian, "\ufeff"+text),
		} {
			t.Run(name+"/"+variant, func(t *testing.T) {
				got := readSound(t, changed, max(len(want), 1)).exchanges
				equal(t, got, want)
			})
		}
	}
}

func TestTextTapeSurvivesRewritingAsJSON(t *testing.T) {
	text := sample(t, "../servers/llamacpp-chat-stream.jsonl")
	var rows []map[string]json.RawMessage
	var sorted, indented []byte
	for line := range strings.Lines(text) {
		var row map[string]json.RawMessage
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatal(err)
		}
		compact, _ := json.Marshal(row)
		spread, _ := json.MarshalIndent(row, "", "  ")
		rows, sorted, indented = append(rows, row), fmt.Appendf(sorted, "%s\r\n\r\n", compact), fmt.Appendf(indented, "%s\n", spread)
	}
	array, _ := json.Marshal(rows)
	for _, changed := range [][]byte{sorted, indented, array} {
		equal(t, readSound(t, string(changed), 1).exchanges, readSound(t, text, 1).exchanges)
	}
}

func TestLineEndingsDoNotHideAFormat(t *testing.T) {
	for _, name := range sampleNames(t) {
		text := strings.ReplaceAll(sample(t, name), "\r\n", "\n")
		if strings.Contains(text, "\r") {
			continue // a progress meter
		}
		want := readText(t, text).exchanges
		for _, ending := range []string{"\r\n", "\r"} {
			got := readSound(t, strings.ReplaceAll(text, "\n", ending), len(want)).exchanges[0]
			equal(t, []any{name, got.Request.Source, len(got.Chunks), got.Response.Status}, []any{name, want[0].Request.Source, len(want[0].Chunks), want[0].Response.Status})
		}
	}
}

func TestMisspeltKindIsDamage(t *testing.T) {
	r := readText(t, strings.Replace(sample(t, "../servers/llamacpp-chat-stream.jsonl"), `"chunk"`, `"Chunk"`, 1))
	contains(t, r.notices, `line 3: "Chunk" is not a kind of row`)
}

func TestCredentialsAreRedactedOnTheWayIn(t *testing.T) {
	for _, name := range sampleNames(t) {
		for _, x := range readText(t, sample(t, name)).exchanges {
			if all := fmt.Sprintf("%v %s %s %s", *x, x.RequestBody(), x.Body(), x.Measured); strings.Contains(all, "SECRET-") {
				t.Errorf("%s keeps a credential: %s", name, all)
			}
		}
	}
}

func TestOtherPeoplesFilesAreForeign(t *testing.T) {
	for _, text := range []string{
		`{"name":"app","version":"1.0.0","type":"module","scripts":{"test":"jest"}}`,
		"{\n  \"questions\": [\n    {\"text\": \"Why?\", \"choices\": [\"a\", \"b\"]}\n  ]\n}\n",
		`{"question":"Why?","choices":["a","b"]}`,
		`{"question":"Why?","choices":[{"text":"a"}]}`, `{"candidates":["Ann","Bo"]}`, `{"text":["a"],"label":1}`, `{"done":true,"message":"saved"}`,
		`[1, 2, 3]`, `{}`,
		"# Title\n\nThe stream ends with\n\n    data: [DONE]\n\nand errors are `{\"error\": \"text\"}`.\n",
		"# Manual\n\nIt answers\n\n    HTTP/1.1 204 No Content\n\nand that is all.\n",
		"kind: ConfigMap\ndata: {}\n", "id: 7\nevent: launch\n", "data:\n  key: value\n",
		"interactions:\n- drug: a\n",
		"\x00\x00\x00\x18ftypmp42\x00\x00\x00\x00", gzipped("just text"),
		sample(t, "../faults/expected.jsonl"), sample(t, "../servers/expected.jsonl"), sample(t, "../model/tokenizer.json"),
	} {
		if r := readText(t, text); r.err == nil || !strings.Contains(r.err.Error(), "not a tape") {
			t.Errorf("%.80q: %d exchanges, error %v", text, len(r.exchanges), r.err)
		}
	}
}

// A body that nobody has touched must come through byte for byte and without a
// word, whatever faults it has.
func TestSavedBodiesAreKeptAsTheyAre(t *testing.T) {
	bodies := map[string]string{}
	for _, pattern := range []string{"../../testdata/faults/*.sse", "../../testdata/faults/*.ndjson", "../../../shared/cases/public/streams/*/*"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			bodies[path] = string(data)
		}
	}
	recorded := readPaths(t, "../../testdata/servers")
	for i, x := range recorded.exchanges {
		if x.Response.Status == 200 && len(x.Body()) > 0 {
			bodies[recorded.places[i]] = string(x.Body())
		}
	}
	for name, body := range bodies {
		t.Run(filepath.Base(name), func(t *testing.T) {
			r := readSound(t, body, 1)
			equal(t, []string{string(r.exchanges[0].Body()), r.notices}, []string{body, ""})
		})
	}
}

func TestCutFilesNeverPassForWhole(t *testing.T) {
	for _, name := range []string{"chrome.har", "genai-perf.json", "guidellm.json", "llmperf.json", "vllm.json", "sglang.jsonl", "aiperf.jsonl", "aiperf-raw.jsonl", "vcrpy.yaml", "ruby-vcr.yml", "go-vcr.yaml", "grpcurl.txt"} {
		text := sample(t, name)
		for _, cut := range []string{text[:len(text)*6/7], gzipped(text)[:len(gzipped(text))-12]} {
			if r := readText(t, cut); r.err == nil && !r.incomplete {
				t.Errorf("%s: %d exchanges and no complaint", name, len(r.exchanges))
			}
		}
	}
}

// These take minutes if any text is parsed over and over.
func TestOddTextIsReadInOnePass(t *testing.T) {
	event := strings.SplitAfter(sample(t, "curl.sse"), "\n\n")[0]
	n := 20_000
	if testing.Short() {
		n /= 10
	}
	for _, filler := range []string{"{\"a\":\n", `{"a":1}`, "[", "[\n", "data: {\"a\n"} {
		if r := readText(t, event+strings.Repeat(filler, n)); len(r.exchanges) == 0 {
			t.Errorf("%q: %v", filler, r.err)
		}
	}
}

func TestMangledFilesDoNotCrash(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	rounds := 150
	if testing.Short() {
		rounds = 10
	}
	for _, name := range sampleNames(t) {
		text := sample(t, name)
		for range rounds {
			from := random.IntN(len(text))
			to := min(len(text), from+random.IntN(1<<random.IntN(11)))
			mangled := text[:from] + []string{"", "\n", "\"", "{", "]", "\x00", "-", "null"}[random.IntN(8)] + text[to:]
			for _, x := range readText(t, mangled).exchanges {
				if x.ID == "" {
					t.Fatalf("an exchange without an id from:\n%s", mangled)
				}
			}
		}
	}
}
