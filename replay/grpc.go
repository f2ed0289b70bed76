package replay

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tokentape/tokentape/formats/kserve"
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
	kserve.FieldModel:        {name: "model_name"},
	kserve.FieldModelVersion: {name: "model_version"},
	kserve.FieldID:           {name: "id"},
	kserve.FieldParameters:   {name: "parameters", isMap: true},
	kserve.FieldTensors: {name: "inputs", message: schema{
		kserve.FieldName:       {name: "name"},
		kserve.FieldDatatype:   {name: "datatype"},
		kserve.FieldShape:      {name: "shape"},
		kserve.FieldParameters: {name: "parameters", isMap: true},
		kserve.FieldContents:   {name: "contents"},
	}},
	kserve.FieldRequestedOutputs: {name: "outputs", message: schema{
		kserve.FieldName: {name: "name"},
		2:                {name: "parameters", isMap: true},
	}},
	kserve.FieldRawInputs: {name: "raw_input_contents"},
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
	for f, err := range kserve.Fields(message) {
		if err != nil {
			return parseBytes(message)
		}
		values[f.Number] = append(values[f.Number], string(f.Value))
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
		if f.message != nil {
			list[i] = f.message.parse([]byte(value))
		} else {
			list[i] = parseBytes([]byte(value))
		}
	}
	if len(list) == 1 && f.message == nil {
		return list[0]
	}
	return list
}
