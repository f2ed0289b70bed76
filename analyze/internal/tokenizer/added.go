package tokenizer

import (
	"iter"
	"strings"
	"unicode"
)

// An addedToken, such as <|im_end|>, is found in the text before the model sees it.
type addedToken struct {
	ID         int32  `json:"id"`
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"`
	StripLeft  bool   `json:"lstrip"`
	StripRight bool   `json:"rstrip"`
	Normalized bool   `json:"normalized"`
}

// addedTokens is a trie over the bytes of added tokens. Node 0 is the root.
type addedTokens struct {
	starts [256]bool
	edges  map[trieEdge]int
	ends   map[int]addedToken
}

type trieEdge struct {
	from  int
	label byte
}

func (a *addedTokens) add(token addedToken) {
	if token.Content == "" {
		return
	}
	if a.edges == nil {
		a.edges, a.ends = map[trieEdge]int{}, map[int]addedToken{}
	}
	a.starts[token.Content[0]] = true
	node := 0
	for _, label := range []byte(token.Content) {
		edge := trieEdge{node, label}
		if a.edges[edge] == 0 {
			a.edges[edge] = len(a.edges) + 1
		}
		node = a.edges[edge]
	}
	a.ends[node] = token
}

// longest returns the longest token that text begins with.
func (a *addedTokens) longest(text string) (token addedToken, found bool) {
	node := 0
	for i := range len(text) {
		node = a.edges[trieEdge{node, text[i]}]
		if node == 0 {
			break
		}
		if end, ok := a.ends[node]; ok {
			token, found = end, true
		}
	}
	return token, found
}

// An addedMatch is where an added token stands, with the spaces that it swallows.
type addedMatch struct {
	id         int32
	start, end int
}

func (a *addedTokens) find(text string) iter.Seq[addedMatch] {
	return func(yield func(addedMatch) bool) {
		searched := 0
		for i := range len(text) {
			if i < searched || !a.starts[text[i]] {
				continue
			}
			token, found := a.longest(text[i:])
			if !found {
				continue
			}
			match := addedMatch{token.ID, i, i + len(token.Content)}
			if token.StripLeft {
				match.start = searched + len(strings.TrimRightFunc(text[searched:i], unicode.IsSpace))
			}
			searched = match.end
			if token.StripRight {
				match.end = len(text) - len(strings.TrimLeftFunc(text[searched:], unicode.IsSpace))
			}
			if !yield(match) {
				return
			}
		}
	}
}
