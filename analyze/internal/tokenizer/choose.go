package tokenizer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tokentape/tokentape/formats/printable"
)

// A tape can name any number of models. These bound what that costs.
const (
	maxDownloads  = 32
	maxRemembered = 10_000
)

// Options say which tokenizers a Chooser has.
type Options struct {
	// Choices are values of --tokenizer: X for every model, or MODEL=X. X is a
	// file, a folder, a tiktoken encoding, a Hugging Face name, "auto" or "none".
	Choices []string
	Getenv  func(string) string
	// Notify is told of downloads, and of cached tokenizers that cannot be used.
	Notify func(string)
}

// A Chooser gives each model its tokenizer. It is safe for concurrent use.
type Chooser struct {
	hub      hub
	notify   func(string)
	choices  map[string]*choice // by model; "" is for all others
	download func(repository) (*Tokenizer, error)

	mutex     sync.Mutex
	own       map[string]lookup // by repository or encoding
	downloads int
}

// A choice with no tokenizer and no flag means the model's own, if it is cached.
type choice struct {
	given      *Tokenizer
	auto, none bool
	used       atomic.Bool
}

type lookup struct {
	tokenizer *Tokenizer
	err       error
}

// NewChooser loads the tokenizers that are named, so that a wrong one fails before any tape is read.
// Ending ctx ends downloads, also later ones.
func NewChooser(ctx context.Context, options Options) (*Chooser, error) {
	c := &Chooser{hub: newHub(options.Getenv), notify: options.Notify, choices: map[string]*choice{}, own: map[string]lookup{}}
	c.download = func(repo repository) (*Tokenizer, error) { return c.hub.download(ctx, repo, c.notify) }
	loaded := map[string]*Tokenizer{}
	for _, value := range options.Choices {
		model, source, err := splitChoice(value)
		if err == nil && c.choices[model] != nil {
			err = errors.New("a second tokenizer for the same models; write MODEL=X once for each model")
		}
		chosen := &choice{auto: source == "auto", none: source == "none", given: loaded[source]}
		if err == nil && !chosen.auto && !chosen.none && chosen.given == nil {
			chosen.given, err = c.open(source)
		}
		if err != nil {
			return nil, fmt.Errorf("--tokenizer %s: %w", printable.Argument(value), err)
		}
		c.choices[model] = chosen
		loaded[source] = chosen.given
	}
	c.choices[""] = cmp.Or(c.choices[""], &choice{})
	return c, nil
}

func splitChoice(value string) (model, source string, err error) {
	model, source, found := strings.Cut(value, "=")
	if _, err := os.Stat(value); err == nil || !found && value != "" {
		return "", value, nil
	}
	if model == "" || source == "" {
		return "", "", errors.New("write a tokenizer, or MODEL=TOKENIZER")
	}
	return model, source, nil
}

// open loads a tokenizer that the user named.
func (c *Chooser) open(source string) (*Tokenizer, error) {
	// A shell does not expand the tilde in MODEL=~/folder.
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(source, "~/") {
		source = filepath.Join(home, source[2:])
	}
	if encoding, ok := findEncoding(source); ok {
		return encoding.load()
	}
	if _, err := os.Stat(source); !errors.Is(err, fs.ErrNotExist) {
		return Load(source)
	}
	const remedy = "pass --tokenizer a tokenizer.json, its folder, a Hugging Face name or an encoding (" + encodingNames + ")"
	repo, ok := parseRepository(source)
	if !ok || strings.HasSuffix(source, ".json") {
		return nil, errors.New("no such file or folder; " + remedy)
	}
	t, err := c.hub.cached(repo)
	if t == nil && err == nil {
		t, err = c.download(repo)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, remedy)
	}
	return t, nil
}

func (c *Chooser) choiceFor(model string) *choice { return cmp.Or(c.choices[model], c.choices[""]) }

// Claim reports whether a MODEL=X names the model, and notes that as used.
func (c *Chooser) Claim(model string) bool {
	chosen := c.choices[model]
	if model == "" || chosen == nil {
		return false
	}
	chosen.used.Store(true)
	return true
}

// Unused returns each MODEL of a MODEL=X that was never claimed, and so may be misspelled.
func (c *Chooser) Unused() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.choices)), func(model string) bool {
		return model == "" || c.choices[model].used.Load()
	})
}

// Given returns the tokenizer that the user named for a model, or nil.
func (c *Chooser) Given(model string) *Tokenizer { return c.choiceFor(model).given }

// For returns the tokenizer to count a model's text with, or nil if there is
// none. It fails only where "auto" asked for one that cannot be had.
func (c *Chooser) For(model string) (*Tokenizer, error) {
	chosen := c.choiceFor(model)
	if chosen.given != nil || chosen.none {
		return chosen.given, nil
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !chosen.auto {
		return c.cachedOnly(model), nil
	}
	if model == "" {
		return nil, errors.New("--tokenizer auto: a request names no model; pass --tokenizer the path or name of its tokenizer")
	}
	t, err := c.automatic(model)
	if err != nil {
		shown := printable.Head(model, 200)
		return nil, fmt.Errorf("--tokenizer auto: %w; pass --tokenizer %s, or %s to leave its counts unknown",
			err, printable.Argument(shown+"=PATH"), printable.Argument(shown+"=none"))
	}
	return t, nil
}

func (c *Chooser) cachedOnly(model string) *Tokenizer {
	repo, ok := parseRepository(model)
	if !ok {
		return nil
	}
	t, _ := c.once(model, func() (*Tokenizer, error) {
		t, err := c.hub.cached(repo)
		if err != nil {
			c.notify(err.Error() + "; pass --tokenizer to count with another")
		}
		return t, err
	})
	return t
}

func (c *Chooser) automatic(model string) (*Tokenizer, error) {
	if encoding, ok := encodingOfModel(model); ok {
		return c.once("tiktoken:"+encoding.name, encoding.load)
	}
	repo, ok := parseRepository(model)
	if !ok {
		return nil, fmt.Errorf("the model %s has no Hugging Face name", quote(model))
	}
	return c.once(model, func() (*Tokenizer, error) {
		if t, err := c.hub.cached(repo); t != nil || err != nil {
			return t, err
		}
		c.downloads++
		if c.downloads > maxDownloads {
			return nil, fmt.Errorf("%s would be one more than the %d downloads of a run", repo, maxDownloads)
		}
		return c.download(repo)
	})
}

// once calls load the first time that a key is asked for. Only a limited number of
// keys that have no tokenizer are remembered, since a tape can name any number.
func (c *Chooser) once(key string, load func() (*Tokenizer, error)) (*Tokenizer, error) {
	found, ok := c.own[key]
	if !ok {
		found.tokenizer, found.err = load()
		if found != (lookup{}) || len(c.own) < maxRemembered {
			c.own[key] = found
		}
	}
	return found.tokenizer, found.err
}
