package saved

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
)

// A node is a place in a YAML document. The zero node is absent or null, and
// has nothing in it. Working on nodes lets language-specific tags through.
type node struct{ yaml *yaml.Node }

func wrap(n *yaml.Node) node {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if n.ShortTag() == "!!null" {
		return node{}
	}
	return node{n}
}

func parseYAML(text string) (documents []node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, wrap(document.Content[0]))
	}
}

// nodeOfJSON is needed because YAML parsers refuse JSON's surrogate pairs.
func nodeOfJSON(value gjson.Result) node { return wrap(yamlOfJSON(value, 0)) }

func yamlOfJSON(value gjson.Result, depth int) *yaml.Node {
	const maxDepth = 100
	switch {
	case value.Type == gjson.String:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value.Str}
	case value.Type != gjson.JSON || depth == maxDepth:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: value.Raw}
	}
	n := &yaml.Node{Kind: yaml.SequenceNode}
	if value.IsObject() {
		n.Kind = yaml.MappingNode
	}
	for key, member := range value.ForEach {
		if n.Kind == yaml.MappingNode {
			n.Content = append(n.Content, yamlOfJSON(key, 0))
		}
		n.Content = append(n.Content, yamlOfJSON(member, depth+1))
	}
	return n
}

func mapping(members map[string]node) node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for name, value := range members {
		if !value.absent() {
			n.Content = append(n.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: name}, value.yaml)
		}
	}
	return node{n}
}

func (n node) absent() bool           { return n.yaml == nil }
func (n node) is(kind yaml.Kind) bool { return n.yaml != nil && n.yaml.Kind == kind }
func (n node) isPlainMapping() bool   { return n.is(yaml.MappingNode) && n.yaml.ShortTag() == "!!map" }

func (n node) pairs() iter.Seq2[string, node] {
	return func(yield func(string, node) bool) {
		for i := 0; n.is(yaml.MappingNode) && i+1 < len(n.yaml.Content); i += 2 {
			if !yield(wrap(n.yaml.Content[i]).scalar(), wrap(n.yaml.Content[i+1])) {
				return
			}
		}
	}
}

func (n node) lookup(key string) (value node, found bool) {
	for name, value := range n.pairs() {
		if name == key {
			return value, true
		}
	}
	return node{}, false
}

func (n node) get(key string) node {
	value, _ := n.lookup(key)
	return value
}

func (n node) has(key string) bool {
	_, found := n.lookup(key)
	return found
}

func (n node) items() (items []node) {
	if n.is(yaml.SequenceNode) {
		for _, item := range n.yaml.Content {
			items = append(items, wrap(item))
		}
	}
	return items
}

func (n node) itemsOrSelf() []node {
	if n.is(yaml.ScalarNode) {
		return []node{n}
	}
	return n.items()
}

func (n node) first() node {
	if items := n.items(); len(items) > 0 {
		return items[0]
	}
	return node{}
}

// scalar returns the text of a scalar, or "".
func (n node) scalar() string {
	text, _ := n.decoded()
	return text
}

// decoded undoes both YAML's !!binary and Ruby's !binary.
func (n node) decoded() (string, error) {
	if !n.is(yaml.ScalarNode) {
		return "", nil
	}
	if !strings.HasSuffix(n.yaml.Tag, "binary") && !strings.HasSuffix(n.yaml.Tag, "python/bytes") {
		return n.yaml.Value, nil
	}
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(n.yaml.Value), ""))
	return string(data), err
}

// bytes returns a scalar, a list of pieces joined, or the content of a pickled BytesIO.
func (n node) bytes() (string, error) {
	if n.is(yaml.MappingNode) {
		return n.get("state").first().decoded()
	}
	var joined strings.Builder
	for _, piece := range n.itemsOrSelf() {
		text, err := piece.decoded()
		if err != nil {
			return "", err
		}
		joined.WriteString(text)
	}
	return joined.String(), nil
}

func (n node) json() (string, error) {
	var value any
	if err := n.yaml.Decode(&value); err != nil {
		return "", err
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSuffix(out.String(), "\n"), err
}
