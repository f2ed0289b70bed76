package analyze

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A priceList is one model's prices in US dollars for each token, by LiteLLM's keys.
type priceList struct {
	prices map[string]float64
	// thresholds are the sizes of prompt above which other prices hold, the largest first.
	thresholds []int64
}

// The keys of the prices. A suffix like _above_200k_tokens or _flex may follow each, in that order.
const (
	inputPrice     = "input_cost_per_token"
	outputPrice    = "output_cost_per_token"
	reasoningPrice = "output_cost_per_reasoning_token"
	readPrice      = "cache_read_input_token_cost"
	writePrice     = "cache_creation_input_token_cost"
	longWritePrice = "cache_creation_input_token_cost_above_1hr"
	// deepSeekReadPrice is another spelling of readPrice.
	deepSeekReadPrice = "input_cost_per_token_cache_hit"
)

var (
	priceKey        = regexp.MustCompile(`^(` + strings.Join([]string{inputPrice, outputPrice, reasoningPrice, readPrice, writePrice}, "|") + `)(_|$)`)
	thresholdSuffix = regexp.MustCompile(`_above_(\d{1,9})(k?)_tokens`)
)

func aboveSuffix(threshold int64) string { return fmt.Sprintf("_above_%d_tokens", threshold) }

// newPriceList returns nil for an entry that has no prices for tokens.
func newPriceList(entry map[string]any) (*priceList, error) {
	list := &priceList{prices: map[string]float64{}}
	tiers, _ := entry["tiered_pricing"].([]any)
	for _, tier := range tiers {
		if err := list.addTier(tier); err != nil {
			return nil, err
		}
	}
	if err := list.addPrices(entry, ""); err != nil || len(list.prices) == 0 {
		return nil, err
	}
	if _, has := list.prices[readPrice]; !has && entry[deepSeekReadPrice] != nil {
		list.prices[readPrice] = list.prices[deepSeekReadPrice]
	}
	slices.Sort(list.thresholds)
	list.thresholds = slices.Compact(list.thresholds)
	slices.Reverse(list.thresholds)
	return list, nil
}

// addTier takes in an entry like {"range": [256000, 1000000], "input_cost_per_token": 2.5e-7}.
func (l *priceList) addTier(tier any) error {
	entry, _ := tier.(map[string]any)
	bounds, _ := entry["range"].([]any)
	if len(bounds) == 0 {
		return nil // a price for something else, such as searches
	}
	from, _ := bounds[0].(float64)
	if from <= 0 {
		return l.addPrices(entry, "")
	}
	return l.addPrices(entry, aboveSuffix(int64(from)))
}

func (l *priceList) addPrices(entry map[string]any, suffix string) error {
	for _, key := range slices.Sorted(maps.Keys(entry)) {
		if !priceKey.MatchString(key) || entry[key] == nil {
			continue
		}
		price, isNumber := entry[key].(float64)
		if !isNumber || price < 0 || price > 1 {
			return fmt.Errorf("%s is %#v; give the US dollars for one token as a number, like 2.5e-6", key, entry[key])
		}
		l.prices[thresholdSuffix.ReplaceAllStringFunc(key+suffix, l.addThreshold)] = price
	}
	return nil
}

// addThreshold notes a suffix like _above_200k_tokens, and returns it in whole tokens.
func (l *priceList) addThreshold(suffix string) string {
	parts := thresholdSuffix.FindStringSubmatch(suffix)
	threshold, _ := strconv.ParseInt(parts[1], 10, 64)
	if parts[2] == "k" {
		threshold *= 1000
	}
	l.thresholds = append(l.thresholds, threshold)
	return aboveSuffix(threshold)
}

func (l *priceList) equal(other *priceList) bool { return maps.Equal(l.prices, other.prices) }

// risesWith names, for a price, another that cannot rise past a threshold without it.
var risesWith = map[string]string{longWritePrice: writePrice, reasoningPrice: outputPrice}

// keyFor returns the key of a price in a request of that size, which the list may lack.
// Past a threshold, every token pays the higher price.
func (l *priceList) keyFor(key string, inputTokens int64, tierSuffix string) string {
	for _, threshold := range l.thresholds {
		if inputTokens <= threshold {
			continue
		}
		above := aboveSuffix(threshold)
		if l.has(key+above+tierSuffix) || l.has(key+above) || l.has(risesWith[key]+above) {
			return key + above + tierSuffix
		}
	}
	return key + tierSuffix
}

func (l *priceList) has(key string) bool {
	_, has := l.prices[key]
	return has
}

// tierSuffix returns what the keys of a service tier's prices end in.
func tierSuffix(serviceTier *string) string {
	if serviceTier == nil {
		return ""
	}
	switch tier := strings.ToLower(*serviceTier); tier {
	case "default", "standard", "auto", "on_demand":
		return ""
	case "batch":
		return "_batches"
	default:
		return "_" + tier
	}
}
