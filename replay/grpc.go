package replay

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tokentape/tokentape/replay/play"
)

// A field of a known message. Protobuf fixes neither the order of fields nor
// that of a map's entries, so bytes alone would tell equal requests apart.
type field struct {
	name    string
	isMap   bool
	message schema
}

type schema map[protowire.Number]field

var inferRequest = schema{
	1: {name: "model_name"},
	2: {name: "model_version"},
	3: {name: "id"},
	4: {name: "parameters", isMap: true},
	5: {name: "inputs", message: schema{
		1: {name: "name"}, 2: {name: "datatype"}, 3: {name: "shape"}, 4: {name: "parameters", isMap: true}, 5: {name: "contents"},
	}},
	6: {name: "outputs", message: schema{1: {name: "name"}, 2: {name: "parameters", isMap: true}}},
	7: {name: "raw_input_contents"},
}

// describeGRPC describes a call by one message, decompressed and without its prefix.
func describeGRPC(target string, message []byte) request {
	known := schema{}
	if strings.HasSuffix(target, "/ModelInfer") || strings.HasSuffix(target, "/ModelStreamInfer") {
		known = inferRequest
	}
	return request{Route: play.Route("POST", target), body: known.parse(message)}
}

func (s schema) parse(message []byte) any {
	values := map[protowire.Number][]string{}
	for rest := message; len(rest) > 0; {
		number, kind, tagSize := protowire.ConsumeTag(rest)
		if tagSize < 0 {
			return parseBytes(message)
		}
		size := protowire.ConsumeFieldValue(number, kind, rest[tagSize:])
		if size < 0 {
			return parseBytes(message)
		}
		value := rest[tagSize:][:size]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		values[number], rest = append(values[number], string(value)), rest[tagSize+size:]
	}
	tree := map[string]any{}
	for number, repeated := range values {
		f, known := s[number]
		if !known {
			f.name = fmt.Sprint("field_", number)
		}
		tree[f.name] = f.parse(repeated)
	}
	return tree
}

func (f field) parse(repeated []string) any {
	if f.isMap {
		slices.Sort(repeated)
	}
	list := make([]any, len(repeated))
	for i, value := range repeated {
		if list[i] = parseBytes([]byte(value)); f.message != nil {
			list[i] = f.message.parse([]byte(value))
		}
	}
	if len(list) == 1 && f.message == nil {
		return list[0]
	}
	return list
}
