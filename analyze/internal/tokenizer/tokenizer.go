// Package tokenizer counts tokens as Hugging Face's tokenizers and OpenAI's
// tiktoken do, and chooses the tokenizer that belongs to a model.
//
// It reads the byte-pair encodings that language models use. A file that needs
// anything else is refused, since a count that is nearly right looks like one that is.
package tokenizer

import (
	"fmt"
	"strings"
)

// A Tokenizer turns text into token ids. It is safe for concurrent use.
type Tokenizer struct {
	// Name is the path, encoding or Hugging Face name that it was loaded by.
	Name string
	// Framing is the number of tokens, such as BOS, that it puts around a prompt.
	Framing int

	rawTokens        addedTokens // found before normalizing
	normalizedTokens addedTokens // found after
	normalizers      []normalizer
	splitters        []splitter
	model            *bpe
}

// A piece is a stretch of text that no token reaches out of.
type piece struct {
	text  string
	first bool // it begins the whole text
}

// Encode returns the ids of text, without framing. Invalid UTF-8 counts as U+FFFD.
// It fails only if one of the tokenizer's own patterns takes too long.
func (t *Tokenizer) Encode(text string) ([]int32, error) {
	e := encoder{Tokenizer: t, ids: make([]int32, 0, len(text)/3)}
	whole := piece{strings.ToValidUTF8(text, "\uFFFD"), true}
	if err := e.around(&t.rawTokens, whole, e.rawText); err != nil {
		return nil, fmt.Errorf("tokenizer %s: %w", t.Name, err)
	}
	return e.ids, nil
}

// An encoder is the state of one call to Encode.
type encoder struct {
	*Tokenizer
	merger merger
	ids    []int32
}

// around emits the added tokens in p, and hands the text between them to encode.
func (e *encoder) around(tokens *addedTokens, p piece, encode func(piece) error) error {
	done := 0
	for match := range tokens.find(p.text) {
		if done < match.start {
			if err := encode(piece{p.text[done:match.start], p.first && done == 0}); err != nil {
				return err
			}
		}
		e.ids = append(e.ids, match.id)
		done = match.end
	}
	if done == len(p.text) {
		return nil
	}
	return encode(piece{p.text[done:], p.first && done == 0})
}

func (e *encoder) rawText(p piece) error {
	text, err := e.normalize(p.text)
	if err != nil {
		return err
	}
	return e.around(&e.normalizedTokens, piece{text, p.first}, func(p piece) error { return e.split(p, e.splitters) })
}

func (t *Tokenizer) normalize(text string) (string, error) {
	for _, normalize := range t.normalizers {
		normalized, err := normalize(text)
		if err != nil {
			return "", err
		}
		text = normalized
	}
	return text, nil
}

func (e *encoder) split(p piece, splitters []splitter) error {
	if len(splitters) == 0 {
		e.ids = e.model.encode(e.ids, p.text, &e.merger)
		return nil
	}
	return splitters[0](p, func(p piece) error { return e.split(p, splitters[1:]) })
}
