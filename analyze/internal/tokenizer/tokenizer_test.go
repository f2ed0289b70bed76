package tokenizer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

const tinyPath = "../../../testdata/model/tokenizer.json"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error %v does not say %q", err, part)
		}
	}
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func writeFile(t testing.TB, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func encode(t testing.TB, tokenizer *Tokenizer, text string) []int32 {
	t.Helper()
	ids, err := tokenizer.Encode(text)
	must(t, err)
	return ids
}

// small is a tokenizer.json with more keys at its top and in its model, each followed by a comma.
func small(top, model string) string {
	return `{` + top + `"model":{` + model + `"vocab":{"?":0,"a":1,"b":2,"c":3,"bc":4,"ab":5,"aa":6,"_":7,"_a":8,"<0xC3>":9,"<0xA9>":10,"cc":11},
		"merges":["b c",["a","b"],"a a","_ a"]}}`
}

func TestEncode(t *testing.T) {
	const metaspace = `"pre_tokenizer":{"type":"Metaspace","replacement":"_","prepend_scheme":"first"},`
	const added = `"added_tokens":[{"id":20,"content":"<s>"},{"id":21,"content":"<s>c","rstrip":true}],`
	for _, test := range []struct {
		name, top, model, text string
		want                   []int32
	}{
		{"nothing", "", "", "", nil},
		{"lowest rank first", "", "", "abc", []int32{1, 4}},
		{"leftmost first", "", "", "aaa", []int32{6, 1}},
		{"no merge makes it", "", "", "cc", []int32{3, 3}},
		{"ignore_merges", "", `"ignore_merges":true,`, "cc", []int32{11}},
		{"unknown", "", `"unk_token":"?",`, "xyc", []int32{0, 0, 3}},
		{"fused unknown", "", `"unk_token":"?","fuse_unk":true,`, "xy\xffc", []int32{0, 3}},
		{"byte fallback", "", `"unk_token":"?","byte_fallback":true,`, "éü", []int32{9, 10, 0}},
		{"NFC", `"normalizer":{"type":"NFC"},`, `"byte_fallback":true,`, "e\u0301", []int32{9, 10}},
		{"prepend", `"normalizer":{"type":"Prepend","prepend":"_"},` + added, "", "a<s>a", []int32{8, 20, 8}},
		{"metaspace", metaspace + added, "", "a a<s>a", []int32{8, 8, 20, 1}},
		{"longest added token", added, `"unk_token":"?",`, "<s>c  a", []int32{21, 1}},
		{"lookahead", `"pre_tokenizer":{"type":"Split","pattern":{"Regex":"a(?!a)"},"behavior":"Isolated"},`, "", "aaab", []int32{6, 1, 2}},
		{"no truncation", `"truncation":{"max_length":1},`, "", "ca", []int32{3, 1}},
	} {
		t.Run(test.name, func(t *testing.T) {
			tokenizer, err := parse("small", small(test.top, test.model))
			must(t, err)
			if got := encode(t, tokenizer, test.text); !slices.Equal(got, test.want) {
				t.Errorf("got %v, want %v", got, test.want)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	split := func(regex string) string {
		return small(fmt.Sprintf(`"pre_tokenizer":{"type":"Split","pattern":{"Regex":%q},"behavior":"Isolated"},`, regex), "")
	}
	for want, file := range map[string]string{
		`model type "Unigram" is not supported`:   `{"model":{"vocab":[["a",-1.5]]}}`,
		`model type "WordPiece" is not supported`: `{"model":{"type":"WordPiece","vocab":{"a":0}}}`,
		`normalizer "Precompiled"`:                small(`"normalizer":{"type":"Sequence","normalizers":[{"type":"Precompiled"}]},`, ""),
		`pre-tokenizer "Whitespace"`:              small(`"pre_tokenizer":{"type":"Whitespace"},`, ""),
		`post-processor "BertProcessing"`:         small(`"post_processor":{"type":"BertProcessing"},`, ""),
		`single_word`:                             small(`"added_tokens":[{"id":20,"content":"x","single_word":true}],`, ""),
		`dropout`:                                 small("", `"dropout":0.1,`),
		`end_of_word_suffix`:                      small("", `"end_of_word_suffix":"</w>",`),
		`nested character class`:                  split(`[^(\s|[.,])]+`),
		`\w in the pattern`:                       split(`\p{L}|\w+`),
		`{n,m}+`:                                  split(`\p{N}{1,3}+`),
		`the pattern "("`:                         split(`(`),
		`normalizer is malformed`:                 small(`"normalizer":7,`, ""),
		`the vocabulary lacks`:                    `{"model":{"vocab":{"a":0},"merges":["a a"]}}`,
		`"a" has no valid id`:                     `{"model":{"vocab":{"a":-1},"merges":[]}}`,
		`no vocabulary`:                           `{"model":{"merges":[]}}`,
		`cut short`:                               small("", "")[:50],
		`not a Hugging Face tokenizer.json`:       `{"tokenizer_class":"LlamaTokenizer"}`,
	} {
		path := writeFile(t, filepath.Join(t.TempDir(), fileName), file)
		_, err := Load(path)
		wantError(t, err, path, want)
	}
}

func TestConcurrentUseOfAFolder(t *testing.T) {
	tiny, err := Load(filepath.Dir(tinyPath))
	must(t, err)
	want := []int32{1, 540, 349, 684, 223, 223, 223, 22, 20, 375, 14, 223, 130, 105, 201}
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 50 {
				if got, err := tiny.Encode("<|im_start|>The Light's   42 Rays, é\n"); err != nil || !slices.Equal(got, want) {
					t.Errorf("got %v, %v; want %v", got, err, want)
					return
				}
			}
		})
	}
	group.Wait()
}

// Merging that is quadratic would take hours here.
func TestOneLongWord(t *testing.T) {
	length := 1 << 20
	if testing.Short() {
		length = 1 << 16
	}
	tokenizer, err := parse("small", small(`"pre_tokenizer":{"type":"ByteLevel","add_prefix_space":false},`, ""))
	must(t, err)
	if got := len(encode(t, tokenizer, strings.Repeat("a", length))); got != length/2 {
		t.Errorf("%d tokens, want %d", got, length/2)
	}
}

func BenchmarkEncode(b *testing.B) {
	benchmarkEncode(b, choose(b, nil, "o200k_base").Given(""))
}

func benchmarkEncode(b *testing.B, tokenizer *Tokenizer) {
	const sentence = "A recorder keeps 1,024 chunks, and nobody's tokenizer should need long for them.\n"
	for name, text := range map[string]string{
		"prose":       strings.Repeat(sentence, 20),
		"word 64 KiB": strings.Repeat("tokenize", 8<<10),
		"word 1 MiB":  strings.Repeat("tokenize", 128<<10),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				encode(b, tokenizer, text)
			}
		})
	}
}

func TestHarmonysSpecialTokensAreOneTokenEach(t *testing.T) {
	harmony, _ := findEncoding("o200k_harmony")
	tokenizer, err := harmony.load()
	must(t, err)
	want := []int32{200005, 17196, 200008, 200013, 200002}
	if got := encode(t, tokenizer, "<|channel|>final<|message|><|reserved_200013|><|return|>"); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
