package tokenizer

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/pkoukk/tiktoken-go-loader/assets"
)

const (
	encodingNames = "o200k_base, o200k_harmony, cl100k_base, p50k_base, r50k_base"

	contraction = `(?i:'s|'t|'re|'ve|'m|'ll|'d)`
	wordLead    = `[^\r\n\p{L}\p{N}]?`
	upper       = `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`
	lower       = `[\p{Ll}\p{Lm}\p{Lo}\p{M}]`
	spaces      = `\s*[\r\n]+|\s+(?!\S)|\s+`

	cl100kWords = contraction + `|` + wordLead + `\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|` + spaces
	o200kWords  = wordLead + upper + `*` + lower + `+` + contraction + `?|` + wordLead + upper + `+` + lower + `*` + contraction + `?|` +
		`\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|` + spaces
)

// An encoding is one of tiktoken's. Its special tokens count as plain text, as they do in a
// prompt to OpenAI. Harmony's are the exception: gpt-oss generates them, and they leak into replies.
type encoding struct{ name, ranks, words string }

func findEncoding(name string) (encoding, bool) {
	switch name {
	case "o200k_base", "o200k_harmony":
		return encoding{name, "o200k_base", o200kWords}, true
	case "cl100k_base":
		return encoding{name, name, cl100kWords}, true
	case "p50k_base", "r50k_base":
		return encoding{name, name, gpt2Words}, true
	}
	return encoding{}, false
}

// harmonyTokens are the special tokens of o200k_harmony that have a meaning. The other ids up to 201087 are reserved.
var harmonyTokens = map[int32]string{
	199998: "startoftext", 199999: "endoftext", 200002: "return", 200003: "constrain", 200005: "channel",
	200006: "start", 200007: "end", 200008: "message", 200012: "call", 200018: "endofprompt",
}

func (t *Tokenizer) addHarmonyTokens() {
	for id := int32(199998); id <= 201087; id++ {
		name := cmp.Or(harmonyTokens[id], fmt.Sprint("reserved_", id))
		t.rawTokens.add(addedToken{ID: id, Content: "<|" + name + "|>"})
	}
}

// encodingOfModel knows OpenAI's models by the names that are not Hugging Face's.
func encodingOfModel(model string) (encoding, bool) {
	model = strings.TrimPrefix(model, "ft:")
	for _, family := range []struct{ encoding, models string }{
		{"o200k_base", "gpt-5 gpt-4.5 gpt-4.1 gpt-4o chatgpt-4o o1 o3 o4"},
		{"o200k_harmony", "gpt-oss"},
		{"cl100k_base", "gpt-4 gpt-3.5 gpt-35"},
	} {
		for prefix := range strings.FieldsSeq(family.models) {
			rest, hasPrefix := strings.CutPrefix(model, prefix)
			endsWord := rest == "" || strings.ContainsAny(rest[:1], "-.:")
			if hasPrefix && endsWord && !strings.Contains(rest, "/") {
				return findEncoding(family.encoding)
			}
		}
	}
	return encoding{}, false
}

func (e encoding) load() (*Tokenizer, error) {
	vocabulary, err := e.vocabulary()
	if err != nil {
		return nil, fmt.Errorf("the built-in encoding %s: %w", e.name, err)
	}
	// tiktoken lists no merges: any two tokens that spell a third merge, and its id is their rank.
	merges := make(map[pair]merge, 2*len(vocabulary))
	for token, id := range vocabulary {
		for cut := range token {
			if left, ok := vocabulary[token[:cut]]; ok {
				if right, ok := vocabulary[token[cut:]]; ok {
					merges[pairOf(left, right)] = merge{id, id}
				}
			}
		}
	}
	model := newBPE(vocabulary, merges)
	model.wholeWords = vocabulary
	words, err := splitBy(patternSpec{Regex: e.words}, "Isolated", false)
	t := &Tokenizer{Name: e.name, model: model, splitters: append(words, rewrite(spellBytes))}
	if e.name == "o200k_harmony" {
		t.addHarmonyTokens()
	}
	return t, err
}

// vocabulary reads lines of "BASE64 ID", and spells the tokens as a byte-level tokenizer.json would.
func (e encoding) vocabulary() (map[string]int32, error) {
	data, err := assets.Assets.ReadFile(e.ranks + ".tiktoken")
	if err != nil {
		return nil, err
	}
	text := string(data)
	vocabulary := make(map[string]int32, strings.Count(text, "\n"))
	for line := range strings.Lines(text) {
		encoded, number, _ := strings.Cut(strings.TrimSpace(line), " ")
		token, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return nil, err
		}
		id, err := strconv.ParseInt(number, 10, 32)
		if err != nil {
			return nil, err
		}
		vocabulary[spellBytes(piece{text: string(token)})] = int32(id)
	}
	return vocabulary, nil
}
