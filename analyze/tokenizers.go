package analyze

import (
	"context"
	"os"
	"sync/atomic"

	"github.com/tokentape/tokentape/analyze/internal/tokenizer"
	"github.com/tokentape/tokentape/analyze/stream"
)

// Tokenizers give each model its tokenizer; see docs/tokens.md. Any number of
// analyzers can share them.
type Tokenizers struct {
	chooser *tokenizer.Chooser
	err     atomic.Pointer[error]
}

// LoadTokenizers takes the values of the command line's --tokenizer. A model
// that none of them covers has its own tokenizer if the Hugging Face cache does.
//
// ctx bounds every download, also those that "auto" makes during an analysis.
// notify, unless it is nil, is told of downloads and of unusable files in the cache.
func LoadTokenizers(ctx context.Context, choices []string, notify func(string)) (*Tokenizers, error) {
	if notify == nil {
		notify = func(string) {}
	}
	chooser, err := tokenizer.NewChooser(ctx, tokenizer.Options{Choices: choices, Getenv: os.Getenv, Notify: notify})
	if err != nil {
		return nil, err
	}
	return &Tokenizers{chooser: chooser}, nil
}

// Err returns the first failure to get or run a tokenizer during an analysis.
// The counts that it cost are nil.
func (t *Tokenizers) Err() error {
	if t == nil || t.err.Load() == nil {
		return nil
	}
	return *t.err.Load()
}

// Unused returns each MODEL of a choice MODEL=X that no request has had so far.
func (t *Tokenizers) Unused() []string {
	if t == nil {
		return nil
	}
	return t.chooser.Unused()
}

// Count returns the length in tokens of some of a generation's text, by its model's
// tokenizer. It returns nil if there is none, or if the tape lacks the real words.
func (t *Tokenizers) Count(g Generation, text string) *int64 {
	s := stream.Of(g)
	if t == nil || !hasOwnWords(s) {
		return nil
	}
	return ifKnown(t.count(t.find(t.modelOf(s)), text))
}

// modelOf prefers the response's name for the model, unless only the request's has a choice.
func (t *Tokenizers) modelOf(s *stream.Stream) string {
	if asked := s.Request.Model(); !t.chooser.Claim(s.Model) && t.chooser.Claim(asked) {
		return asked
	}
	return s.Model
}

// find returns the tokenizer to count with, or nil.
func (t *Tokenizers) find(model string) *tokenizer.Tokenizer {
	found, err := t.chooser.For(model)
	t.note(err)
	return found
}

// count encodes each text by itself, as it was generated.
func (t *Tokenizers) count(with *tokenizer.Tokenizer, texts ...string) (tokens int64, ok bool) {
	if with == nil {
		return 0, false
	}
	for _, text := range texts {
		ids, err := with.Encode(text)
		t.note(err)
		if err != nil {
			return 0, false
		}
		tokens += int64(len(ids))
	}
	return tokens, true
}

func (t *Tokenizers) note(err error) {
	if err != nil {
		t.err.CompareAndSwap(nil, new(err))
	}
}
