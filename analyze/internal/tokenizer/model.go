package tokenizer

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/tidwall/gjson"
)

// parseModel reads the "model" of a tokenizer.json.
func parseModel(fields map[string]gjson.Result) (*bpe, error) {
	if kind := modelType(fields); kind != "BPE" {
		return nil, unsupported("the model type %s", quote(kind))
	}
	for _, option := range []string{"dropout", "continuing_subword_prefix", "end_of_word_suffix"} {
		if fields[option].Str != "" || fields[option].Num != 0 {
			return nil, unsupported("the BPE option %s", option)
		}
	}
	vocabulary, err := parseVocabulary(fields["vocab"])
	if err != nil {
		return nil, err
	}
	merges, err := parseMerges(fields["merges"], vocabulary)
	if err != nil {
		return nil, err
	}
	model := newBPE(vocabulary, merges)
	model.fuseUnknown = fields["fuse_unk"].Bool()
	if fields["ignore_merges"].Bool() {
		model.wholeWords = vocabulary
	}
	if fields["byte_fallback"].Bool() {
		model.byteTokens = byteTokensOf(vocabulary)
	}
	if id, ok := vocabulary[fields["unk_token"].Str]; ok && fields["unk_token"].Type == gjson.String {
		model.unknown = id
	}
	return model, nil
}

// modelType tells by its shape the type that old files leave out.
func modelType(fields map[string]gjson.Result) string {
	switch {
	case fields["type"].Exists():
		return fields["type"].String()
	case fields["merges"].Exists():
		return "BPE"
	case fields["vocab"].IsArray():
		return "Unigram"
	}
	return "WordPiece"
}

func parseVocabulary(object gjson.Result) (vocabulary map[string]int32, err error) {
	vocabulary = make(map[string]int32, strings.Count(object.Raw, ","))
	object.ForEach(func(token, id gjson.Result) bool {
		if id.Type != gjson.Number || id.Num < 0 || id.Num > math.MaxInt32 {
			err = fmt.Errorf("the token %s has no valid id", quote(token.Str))
		}
		vocabulary[token.Str] = int32(id.Num)
		return err == nil
	})
	if !object.IsObject() || len(vocabulary) == 0 {
		return nil, errors.New("the model has no vocabulary")
	}
	return vocabulary, err
}

func parseMerges(list gjson.Result, vocabulary map[string]int32) (merges map[pair]merge, err error) {
	if !list.IsArray() {
		return nil, errors.New("the model has no list of merges")
	}
	merges = make(map[pair]merge, len(vocabulary))
	rank := int32(0)
	list.ForEach(func(_, entry gjson.Result) bool {
		if strings.HasPrefix(entry.Str, "#version") {
			return true
		}
		left, right := mergeHalves(entry)
		leftID, hasLeft := vocabulary[left]
		rightID, hasRight := vocabulary[right]
		id, hasResult := vocabulary[left+right]
		if !hasLeft || !hasRight || !hasResult {
			err = fmt.Errorf("the merge of %s and %s needs a token that the vocabulary lacks", quote(left), quote(right))
		}
		merges[pairOf(leftID, rightID)] = merge{rank, id}
		rank++
		return err == nil
	})
	return merges, err
}

// mergeHalves reads "a b" or ["a", "b"].
func mergeHalves(entry gjson.Result) (left, right string) {
	if entry.Type == gjson.String {
		left, right, _ = strings.Cut(entry.Str, " ")
		return left, right
	}
	entry.ForEach(func(_, half gjson.Result) bool {
		left, right = right, half.Str
		return true
	})
	return left, right
}
