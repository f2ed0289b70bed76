package scrub

import (
	"math"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tokentape/tokentape/formats/kserve"
)

// protobuf scrubs a gRPC message in place. Only KServe's inferences can be read.
func (b *body) protobuf(message []byte) {
	_, method, _ := strings.Cut(b.asked.Path, "GRPCInferenceService/")
	switch {
	case method != "ModelInfer" && method != "ModelStreamInfer":
		blank(message)
	case b.isRequest:
		b.inferMessage(requestPath, message, kserve.FieldRawInputs)
	case method == "ModelInfer":
		b.inferMessage(responsePath, message, kserve.FieldRawOutputs)
	default:
		b.streamResponse(message)
	}
}

// fieldsOrBlank returns a message's fields. One that does not parse is blanked, and has none.
func fieldsOrBlank(message []byte) (fields []kserve.Field) {
	for f, err := range kserve.Fields(message) {
		if err != nil {
			blank(message)
			return nil
		}
		fields = append(fields, f)
	}
	return fields
}

func isNumber(f kserve.Field) bool { return f.Type != protowire.BytesType }

// erase makes a field zero and keeps its size.
func erase(f kserve.Field) {
	if f.Type == protowire.VarintType {
		zeroVarints(f.Value)
	} else {
		clear(f.Value)
	}
}

// zeroVarints keeps only the bit of each byte that says whether another follows.
func zeroVarints(data []byte) {
	for i := range data {
		data[i] &= 0x80
	}
}

// streamResponse allows for Triton's wrapper and for MLServer, which has none.
func (s *session) streamResponse(message []byte) {
	fields := fieldsOrBlank(message)
	if slices.ContainsFunc(fields, func(f kserve.Field) bool { return f.Number > kserve.FieldStreamResponse || isNumber(f) }) {
		s.inferMessage(responsePath, message, kserve.FieldRawOutputs)
		return
	}
	for _, f := range fields {
		if f.Number == kserve.FieldStreamResponse {
			s.inferMessage(responsePath, f.Value, kserve.FieldRawOutputs)
		} else {
			s.scramble(f.Value)
		}
	}
}

// inferMessage scrubs a ModelInferRequest or ModelInferResponse, which differ in the field of the raw contents.
func (s *session) inferMessage(at path, message []byte, rawField protowire.Number) {
	var tensors []tensorHead
	var rawContents [][]byte
	for i, f := range fieldsOrBlank(message) {
		// The model and its version come first. Anywhere else, such a field is likely damage.
		isModel := f.Number <= kserve.FieldModelVersion && int(f.Number) == i+1
		switch {
		case isNumber(f):
			erase(f)
		case f.Number == rawField:
			rawContents = append(rawContents, f.Value)
		case isModel:
			s.modelName(spelling{bytes: f.Value})
		case f.Number <= kserve.FieldID:
			at = at.withKey(f.Value) // each inference of a stream has its own text
			s.rename(spelling{bytes: f.Value})
		case f.Number == kserve.FieldParameters:
			s.parameter(f.Value)
		case f.Number == kserve.FieldTensors:
			tensors = append(tensors, s.tensor(at, f.Value))
		case f.Number == kserve.FieldRequestedOutputs:
			s.requestedOutput(f.Value)
		default:
			erase(f)
		}
	}
	for i, raw := range rawContents {
		var head tensorHead
		if i < len(tensors) {
			head = tensors[i]
		}
		s.rawTensor(at, head, raw)
	}
}

func (s *session) tensor(at path, message []byte) (head tensorHead) {
	for _, f := range fieldsOrBlank(message) {
		switch {
		case f.Number == kserve.FieldShape:
			if !isShape(f.Value) {
				zeroVarints(f.Value)
			}
		case isNumber(f):
			erase(f)
		case f.Number == kserve.FieldName:
			head.name = string(f.Value)
			s.renameUnlessStructure(f.Value)
		case f.Number == kserve.FieldDatatype:
			head.datatype = string(f.Value)
			s.renameUnlessStructure(f.Value)
		case f.Number == kserve.FieldParameters:
			s.parameter(f.Value)
		case f.Number == kserve.FieldContents:
			s.typedContents(at, head.name, f.Value)
		default:
			erase(f)
		}
	}
	return head
}

// isShape tells dimensions from text that a damaged message has in their place.
func isShape(varints []byte) bool {
	elements := 1.0
	for len(varints) > 0 {
		dimension, size := protowire.ConsumeVarint(varints)
		elements *= float64(max(dimension, 1))
		if size < 0 || elements > math.MaxInt32 {
			return false
		}
		varints = varints[size:]
	}
	return true
}

// Fields of InferTensorContents. Those before the floats are lists of varints.
const (
	firstFloatContents protowire.Number = 6
	bytesContents      protowire.Number = 8
)

func (s *session) typedContents(at path, name string, message []byte) {
	isSetting := isSettingTensor(name) && len(message) <= maxSettingSize
	element := 0
	for _, f := range fieldsOrBlank(message) {
		switch {
		case isSetting && (f.Number != bytesContents || isStructure(string(f.Value))):
		case isNumber(f):
			erase(f)
		case f.Number == bytesContents:
			s.bytesElement(at.withKey([]byte(name)), element, f.Value)
			element++
		case f.Number < firstFloatContents:
			zeroVarints(f.Value)
		default:
			erase(f)
		}
	}
}

func (s *session) requestedOutput(message []byte) {
	const parametersField = 2
	for _, f := range fieldsOrBlank(message) {
		switch {
		case isNumber(f) || f.Number > parametersField:
			erase(f)
		case f.Number == kserve.FieldName:
			s.renameUnlessStructure(f.Value)
		default:
			s.parameter(f.Value)
		}
	}
}

// parameter scrubs one entry of a map of InferParameter.
func (s *session) parameter(entry []byte) {
	var key string
	for _, f := range fieldsOrBlank(entry) {
		switch {
		case isNumber(f) || f.Number > kserve.FieldValue:
			erase(f)
		case f.Number == kserve.FieldKey:
			key = string(f.Value)
			s.renameUnlessStructure(f.Value)
		default:
			s.parameterValue(key, f.Value)
		}
	}
}

func (s *session) parameterValue(key string, message []byte) {
	isSetting := layouts["settings"].member([]byte(key)) == figureLayout
	for _, f := range fieldsOrBlank(message) {
		isFlag := f.Number == kserve.FieldBoolParam && isStructure(key)
		switch {
		case isNumber(f) && (isFlag || isSetting):
		case !isNumber(f) && f.Number == kserve.FieldStringParam:
			s.scramble(f.Value)
		default:
			erase(f)
		}
	}
}
