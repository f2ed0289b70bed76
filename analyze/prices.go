package analyze

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Prices say what models' tokens cost. They are safe for concurrent use.
type Prices struct {
	byModel map[string]*priceList
	// byShortName has the lists of the models that are named "provider/NAME", or nil where providers disagree.
	byShortName map[string]*priceList

	mutex   sync.Mutex
	missing map[string]bool
}

// ReadPrices reads a file in the form of LiteLLM's model_prices_and_context_window.json.
func ReadPrices(r io.Reader) (*Prices, error) {
	const form = `give LiteLLM's form: {"MODEL": {"input_cost_per_token": 2e-6, "output_cost_per_token": 8e-6}}`
	text, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	var entries map[string]any
	if err := json.Unmarshal(text, &entries); err != nil {
		return nil, fmt.Errorf("%s; %s", describeJSONError(text, err), form)
	}
	p := &Prices{byModel: map[string]*priceList{}, byShortName: map[string]*priceList{}, missing: map[string]bool{}}
	for _, model := range slices.Sorted(maps.Keys(entries)) {
		entry, _ := entries[model].(map[string]any)
		if model == "sample_spec" {
			continue // LiteLLM's description of the keys
		}
		list, err := newPriceList(entry)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", model, err)
		}
		if list != nil {
			p.add(model, list)
		}
	}
	if len(p.byModel) == 0 {
		return nil, errors.New("no model has a price for each token; " + form)
	}
	return p, nil
}

func describeJSONError(text []byte, err error) string {
	syntax, isSyntax := errors.AsType[*json.SyntaxError](err)
	if !isSyntax {
		return "the JSON is not an object"
	}
	return fmt.Sprintf("line %d: %v", 1+strings.Count(string(text[:syntax.Offset]), "\n"), err)
}

func (p *Prices) add(model string, list *priceList) {
	p.byModel[model] = list
	_, short, hasProvider := strings.Cut(model, "/")
	if !hasProvider {
		return
	}
	if other, seen := p.byShortName[short]; seen && (other == nil || !other.equal(list)) {
		list = nil
	}
	p.byShortName[short] = list
}

// dateSuffix is what a server adds to an alias to name the snapshot that answered.
var dateSuffix = regexp.MustCompile(`^[-@]\d{4}-?\d\d-?\d\d$`)

// find returns the prices of the model that served a request, or nil. The requested
// model's will do only for a snapshot of it, since a gateway may answer with any other.
func (p *Prices) find(served, requested string) *priceList {
	names := []string{served}
	if suffix, isLonger := strings.CutPrefix(served, requested); isLonger && dateSuffix.MatchString(suffix) {
		names = append(names, requested)
	}
	for _, lists := range [...]map[string]*priceList{p.byModel, p.byShortName} {
		for _, name := range names {
			if list := lists[name]; list != nil {
				return list
			}
		}
	}
	return nil
}

// Missing says, a line for each, which prices were needed so far and are not in the file.
func (p *Prices) Missing() []string {
	if p == nil {
		return nil
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Sorted(maps.Keys(p.missing))
}

func (p *Prices) noteMissing(format string, args ...any) {
	const maxNotes = 100 // a tape can name any number of models
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.missing) < maxNotes {
		p.missing[fmt.Sprintf(format, args...)] = true
	}
}
