package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/store"
)

const (
	fileName = "tokenizer.json"
	// maxFileSize is several times that of the largest tokenizers.
	maxFileSize = 256 << 20
)

var errNotTokenizer = errors.New("not a Hugging Face tokenizer.json (tokenizer.model and GGUF files are not read)")

// Load reads a tokenizer.json, or the one in a folder.
func Load(path string) (*Tokenizer, error) {
	name := path
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, fileName)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, store.Explain(path, err)
	}
	defer file.Close()
	text, err := readLimited(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	t, err := parse(name, text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

func readLimited(r io.Reader) (string, error) {
	var text strings.Builder
	n, err := io.Copy(&text, io.LimitReader(r, maxFileSize+1))
	if n > maxFileSize {
		return "", fmt.Errorf("larger than %d MiB, so %w", maxFileSize>>20, errNotTokenizer)
	}
	return text.String(), err
}

// A component is a normalizer, pre-tokenizer or post-processor. Its type says which fields apply.
type component struct {
	Type                                   string
	Normalizers, Pretokenizers, Processors []*component

	Pattern                                 patternSpec
	Content, Prepend, Behavior, Replacement string
	Invert                                  bool
	Split                                   *bool
	AddPrefixSpace                          *bool  `json:"add_prefix_space"`
	UseRegex                                *bool  `json:"use_regex"`
	PrependScheme                           string `json:"prepend_scheme"`
	IndividualDigits                        bool   `json:"individual_digits"`

	Single        []struct{ SpecialToken *struct{ ID string } }
	SpecialTokens map[string]struct{ IDs []int32 } `json:"special_tokens"`
}

func sequence[Step any](components []*component, build func(*component) ([]Step, error)) ([]Step, error) {
	var all []Step
	for _, c := range components {
		steps, err := build(c)
		if err != nil {
			return nil, err
		}
		all = append(all, steps...)
	}
	return all, nil
}

// parse ignores truncation and padding, which shape a batch and say nothing of a text's length.
// The vocabulary and merges go through gjson, which is several times faster on them.
func parse(name, text string) (*Tokenizer, error) {
	text = strings.TrimPrefix(text, "\uFEFF")
	// Unlike gjson's, this validator limits nesting.
	if !json.Valid([]byte(text)) {
		return nil, fmt.Errorf("not valid JSON, so cut short or %w", errNotTokenizer)
	}
	file := gjson.Parse(text).Map()
	if !file["model"].IsObject() {
		return nil, errNotTokenizer
	}
	var added []addedToken
	var normalizer, preTokenizer, postProcessor *component
	err := errors.Join(decode(file, "added_tokens", &added), decode(file, "normalizer", &normalizer),
		decode(file, "pre_tokenizer", &preTokenizer), decode(file, "post_processor", &postProcessor))
	if err != nil {
		return nil, err
	}
	t := &Tokenizer{Name: name}
	t.model, err = parseModel(file["model"].Map())
	if err != nil {
		return nil, err
	}
	t.normalizers, err = normalizersOf(normalizer)
	if err != nil {
		return nil, err
	}
	t.splitters, err = splittersOf(preTokenizer)
	if err != nil {
		return nil, err
	}
	framing, err := framingOf(postProcessor)
	if err != nil {
		return nil, err
	}
	t.Framing = len(framing)
	return t, t.addTokens(added)
}

func decode(file map[string]gjson.Result, key string, into any) error {
	if value, ok := file[key]; ok {
		if err := json.Unmarshal([]byte(value.Raw), into); err != nil {
			return fmt.Errorf("%s is malformed: %w", key, err)
		}
	}
	return nil
}

func (t *Tokenizer) addTokens(tokens []addedToken) (err error) {
	for _, token := range tokens {
		switch {
		case token.SingleWord:
			return unsupported("single_word on the added token %s", quote(token.Content))
		case token.Normalized:
			token.Content, err = t.normalize(token.Content)
			if err != nil {
				return err
			}
			t.normalizedTokens.add(token)
		default:
			t.rawTokens.add(token)
		}
	}
	return nil
}

// framingOf returns the tokens that a post-processor adds to a single text.
func framingOf(c *component) ([]int32, error) {
	if c == nil {
		return nil, nil
	}
	switch c.Type {
	case "ByteLevel":
		return nil, nil
	case "Sequence":
		return sequence(c.Processors, framingOf)
	case "TemplateProcessing":
		var ids []int32
		for _, part := range c.Single {
			if part.SpecialToken != nil {
				ids = append(ids, c.SpecialTokens[part.SpecialToken.ID].IDs...)
			}
		}
		return ids, nil
	}
	return nil, unsupported("the post-processor %s", quote(c.Type))
}
