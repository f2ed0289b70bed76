//go:build peers

package tokenizer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
)

const bytesOnly = `{"type":"ByteLevel","add_prefix_space":false,"trim_offsets":true,"use_regex":false}`

func peerPath(t testing.TB, parts ...string) string {
	t.Helper()
	path := filepath.Join(os.Getenv("PEERS"), filepath.Join(parts...))
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; set PEERS to a folder and run .ci/peers", err)
	}
	return path
}

// The package named llama2 holds Mistral's vocabulary.
func realFiles(t testing.TB) map[string]string {
	files := map[string]string{}
	for family, name := range map[string]string{"Llama3": "llama3", "Mistral": "llama2", "Qwen": "qwen3", "DeepSeek": "deepseek_v3", "Gemma": "gemma3"} {
		files[family] = peerPath(t, "tokenizers", name, "models", fileName)
	}
	return files
}

func TestPeerRealFiles(t *testing.T) {
	for family, path := range realFiles(t) {
		t.Run(family, func(t *testing.T) {
			t.Parallel()
			agreeWithHuggingFace(t, path, 5000)
		})
	}
}

func TestPeerEncodings(t *testing.T) {
	for _, name := range []string{"o200k_base", "cl100k_base", "p50k_base", "r50k_base"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ours := choose(t, nil, name).Given("")
			agree(t, ours, variedTexts(2000, []string{"<|endoftext|>"}), "node", "testdata/encode.cjs", peerPath(t, "tokenizers", "tiktoken"), name)
		})
	}
}

// TestPeerComponents covers what is supported but used by none of the real files.
func TestPeerComponents(t *testing.T) {
	before := func(step string) string {
		return `{"pre_tokenizer":{"type":"Sequence","pretokenizers":[` + step + `,` + bytesOnly + `]}}`
	}
	tiny := map[string]string{
		"prefix space": `{"pre_tokenizer":{"type":"ByteLevel","add_prefix_space":true,"trim_offsets":true}}`,
		"no unknown":   `{"pre_tokenizer":null}`,
		"digits":       before(`{"type":"Digits","individual_digits":true}`),
		"numbers":      before(`{"type":"Digits","individual_digits":false}`),
		"punctuation":  before(`{"type":"Punctuation","behavior":"Contiguous"}`),
		"anchors":      before(`{"type":"Split","pattern":{"Regex":"^.|\\s+$|\\d"},"behavior":"Isolated","invert":false}`),
		"replace":      `{"normalizer":{"type":"Replace","pattern":{"Regex":" {2,}"},"content":" "}}`,
	}
	for _, form := range []string{"NFD", "NFKC", "NFKD"} {
		tiny[form] = `{"normalizer":{"type":"` + form + `"}}`
	}
	for _, behavior := range []string{"Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"} {
		for _, invert := range []string{"false", "true"} {
			tiny[behavior+" invert "+invert] = before(`{"type":"Split","pattern":{"Regex":"[ e]"},"behavior":"` + behavior + `","invert":` + invert + `}`)
		}
	}
	metaspace := func(scheme, split string) string {
		return `{"normalizer":null,"pre_tokenizer":{"type":"Metaspace","replacement":"▁","prepend_scheme":"` + scheme + `","split":` + split + `}}`
	}
	mistral := map[string]string{
		"metaspace first": metaspace("first", "false"), "metaspace always": metaspace("always", "true"), "metaspace never": metaspace("never", "true"),
		"stripping tokens": `{"added_tokens":[
			{"id":0,"content":"<unk>","single_word":false,"lstrip":true,"rstrip":false,"normalized":false,"special":true},
			{"id":1,"content":"<s>","single_word":false,"lstrip":false,"rstrip":false,"normalized":true,"special":true},
			{"id":2,"content":"</s>","single_word":false,"lstrip":true,"rstrip":true,"normalized":false,"special":true}]}`,
	}
	for base, edits := range map[string]map[string]string{tinyPath: tiny, realFiles(t)["Mistral"]: mistral} {
		for name, edit := range edits {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				agreeWithHuggingFace(t, edited(t, base, edit), 500)
			})
		}
	}
}

// TestPeerCharacterCategories fails when Go and Hugging Face move to different versions of Unicode.
func TestPeerCharacterCategories(t *testing.T) {
	var texts []string
	for first := rune(0); first < 0x34000; first += 0x100 {
		block := make([]rune, 0x100)
		for i := range block {
			block[i] = first + rune(i)
		}
		texts = append(texts, string(block))
	}
	for _, class := range []string{`\p{L}`, `\p{Lu}`, `\p{Ll}`, `\p{M}`, `\p{N}`, `\p{P}`, `\p{S}`, `\s`} {
		t.Run(class, func(t *testing.T) {
			t.Parallel()
			onlyClass := fmt.Sprintf(`{"pre_tokenizer":{"type":"Sequence","pretokenizers":[
				{"type":"Split","pattern":{"Regex":%q},"behavior":"Removed","invert":true},%s]}}`, class+"+", bytesOnly)
			path := edited(t, tinyPath, onlyClass)
			ours, err := Load(path)
			must(t, err)
			agree(t, ours, texts, peerPath(t, "tools", "bin", "python"), "testdata/encode.py", path)
		})
	}
}

// edited writes a copy of a tokenizer.json in which the top-level keys of edit replace its own.
func edited(t *testing.T, path, edit string) string {
	var file, changes map[string]json.RawMessage
	must(t, json.Unmarshal([]byte(readFile(t, path)), &file))
	must(t, json.Unmarshal([]byte(edit), &changes))
	maps.Copy(file, changes)
	data, err := json.Marshal(file)
	must(t, err)
	return writeFile(t, filepath.Join(t.TempDir(), fileName), string(data))
}

func agreeWithHuggingFace(t *testing.T, path string, count int) {
	ours, err := Load(path)
	must(t, err)
	var file struct {
		Added []addedToken `json:"added_tokens"`
	}
	must(t, json.Unmarshal([]byte(readFile(t, path)), &file))
	var added []string
	for _, token := range file.Added {
		added = append(added, token.Content)
	}
	agree(t, ours, variedTexts(count, added), peerPath(t, "tools", "bin", "python"), "testdata/encode.py", path)
}

func agree(t *testing.T, ours *Tokenizer, texts []string, program string, args ...string) {
	input, err := json.Marshal(texts)
	must(t, err)
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), t.Output()
	output, err := cmd.Output()
	must(t, err)
	var want struct {
		IDs     [][]int32
		Framing int
	}
	must(t, json.Unmarshal(output, &want))
	if ours.Framing != want.Framing {
		t.Errorf("framing is %d tokens, want %d", ours.Framing, want.Framing)
	}
	wrong := 0
	for i, text := range texts {
		if got := encode(t, ours, text); !slices.Equal(got, want.IDs[i]) {
			wrong++
			if wrong <= 3 {
				t.Errorf("%+.300q\n got %v\nwant %v", text, got[:min(len(got), 60)], want.IDs[i][:min(len(want.IDs[i]), 60)])
			}
		}
	}
	t.Logf("%d of %d texts agree", len(texts)-wrong, len(texts))
}

// variedTexts mixes prose, code, many scripts, odd spaces, stray characters and added tokens.
func variedTexts(count int, added []string) []string {
	fragments := slices.Concat(
		strings.Fields(`the The THE quick-brown foxes unbelievably HTTPServer camelCase snake_case I'm don't WE'LL they'Re it’s 'ſ ' '' ...
			0 7 42 1234567 3.14159 1,000,000 ٣٤٥ ४२ ½ ² Ⅷ ４２ $9.99 50% a@b.org https://example.org/a?b=c&d=%20 C:\dir /usr/bin/
			func(){} if(x!=y) => ->* /* */ // # ## <div> </p> {"a":[1,null]} \n <0x41> <| |> <s </ [INST] ▁ ▁▁a Ġ
			naïve café Straße İstanbul ǅ ﬁ Å Привет Ελληνικά שָׁלוֹם مَرْحَبًا नमस्ते தமிழ் สวัสดีครับ Việt 你好，世界。 龥龦 こんにちは カタカナー ｶﾞ 한국어 𠮷 𝐀𝐁
			😀 👍🏽 👨‍👩‍👧 🇯🇵 ❤️ 1️⃣ © ™ € → ∑ — « » “ ” …`),
		[]string{" ", " ", " ", "  ", "    ", "\n", "\n\n", "\r\n", "\r", "\t", " \n ", "\v", "\f", "\x00", "\x1c", "\x7f", "\u0085", "\u00a0", "\u00ad",
			"\u1680", "\u180e", "\u2003", "\u200b", "\u2028", "\u202e", "\u3000", "\ufeff", "\ufffd", "\ue000", "\U0010ffff",
			"e\u0301", "a\u0323\u0307", "\u0307\u0323", "\u1112\u1161\u11ab", "\u034f", "\U0001fae9", "\U0001fa89", "\U0002ebf0"})
	texts := append([]string{"", "a" + strings.Repeat("\u0301\u0323", 40)}, fragments...)
	for _, unit := range []string{"a", "Ab", " ", "\n", " \n", "9", "=", "語", "😀"} {
		texts = append(texts, strings.Repeat(unit, 2000)+"x")
	}
	random := rand.New(rand.NewPCG(1, 2))
	for len(texts) < count {
		var text strings.Builder
		for range 1 + random.IntN(24) {
			fragment := fragments[random.IntN(len(fragments))]
			switch kind := random.IntN(20); {
			case kind == 0:
				text.WriteString(added[random.IntN(len(added))])
			case kind == 1:
				text.WriteString(strings.Repeat(fragment, random.IntN(40)))
			case kind == 2:
				text.WriteRune(' ' + random.Int32N(95))
			case kind == 3:
				if r := random.Int32N(0x20000); !unicode.Is(unicode.Cs, r) {
					text.WriteRune(r)
				}
			case kind < 10:
				text.WriteString(" " + fragment)
			default:
				text.WriteString(fragment)
			}
		}
		texts = append(texts, text.String())
	}
	return texts
}

func BenchmarkRealFiles(b *testing.B) {
	for family, path := range realFiles(b) {
		b.Run(family+"/load", func(b *testing.B) {
			for b.Loop() {
				_, err := Load(path)
				must(b, err)
			}
		})
		b.Run(family+"/encode", func(b *testing.B) {
			loaded, err := Load(path)
			must(b, err)
			benchmarkEncode(b, loaded)
		})
	}
}
