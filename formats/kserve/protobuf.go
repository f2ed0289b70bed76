package kserve

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

// ParseRequest decodes a ModelInferRequest.
func ParseRequest(data []byte) (*Message, error) { return parseInference(data, FieldRawInputs) }

// ParseResponse decodes a ModelInferResponse, bare or wrapped in Triton's
// ModelStreamInferResponse: servers use either for the same method.
func ParseResponse(data []byte) (*Message, error) {
	var failure, inner []byte
	onlyWrapperFields := true
	err := eachField(data, func(f Field) error {
		switch f.Number {
		case FieldStreamError:
			failure = f.contents()
		case FieldStreamResponse:
			inner = f.contents()
		default:
			onlyWrapperFields = false
		}
		return nil
	})
	if err != nil || !onlyWrapperFields || isVersion(inner) {
		return parseInference(data, FieldRawOutputs)
	}
	m, err := parseInference(inner, FieldRawOutputs)
	m.Error = string(failure)
	return m, err
}

// isVersion tells a bare response's model_version from a wrapped response in the same field.
func isVersion(data []byte) bool {
	isControl := func(r rune) bool { return r < ' ' }
	return utf8.Valid(data) && !IsMessage(data) && !bytes.ContainsFunc(data, isControl)
}

func parseInference(data []byte, rawField protowire.Number) (*Message, error) {
	m := new(Message)
	var tensors, raws [][]byte
	err := eachField(data, func(f Field) error {
		switch f.Number {
		case FieldModel:
			m.Model = string(f.contents())
		case FieldID:
			m.ID = string(f.contents())
		case FieldParameters:
			return m.readParameter(f.contents())
		case FieldTensors:
			tensors = append(tensors, f.contents())
		case rawField:
			raws = append(raws, f.contents())
		}
		return nil
	})
	for _, encoded := range tensors {
		t, onWire, tensorErr := parseTensor(encoded)
		// A tensor in shared memory has raw contents only if there are enough for all.
		remaining := len(tensors) - len(m.Tensors)
		if len(raws) > 0 && (onWire || len(raws) >= remaining) {
			if t.Len() > 0 {
				t.mismatch("it has both typed contents and raw contents")
			}
			t.InRawContents = true
			t.strings = nil
			t.setRaw(raws[0])
			raws = raws[1:]
		}
		if onWire {
			t.checkShape()
		}
		m.Tensors = append(m.Tensors, t)
		err = errors.Join(err, tensorErr)
	}
	if len(raws) > 0 && len(m.Tensors) > 0 {
		m.Tensors[len(m.Tensors)-1].mismatch("%d more raw contents follow it than there are tensors", len(raws))
	}
	return m, err
}

// parameter decodes a map entry, as far as its name and whether its value is true.
func parameter(entry []byte) (name string, isTrue bool, err error) {
	err = eachField(entry, func(f Field) error {
		if f.Number == FieldKey {
			name = string(f.contents())
			return nil
		}
		return eachField(f.contents(), func(choice Field) error {
			value, _ := protowire.ConsumeVarint(choice.Value)
			isTrue = choice.Number == FieldBoolParam && choice.Type == protowire.VarintType && value != 0
			return nil
		})
	})
	return name, isTrue, err
}

func (m *Message) readParameter(entry []byte) error {
	name, isTrue, err := parameter(entry)
	switch name {
	case "triton_final_response":
		m.Final = &isTrue
	case "triton_enable_empty_final_response":
		m.WantsEmptyFinal = isTrue
	}
	return err
}

// parseTensor also reports whether the values are on the wire, and not in shared memory.
func parseTensor(data []byte) (t Tensor, onWire bool, err error) {
	var datatype string
	var contents [][]byte
	t.Shape = []int64{}
	onWire = true
	err = eachField(data, func(f Field) error {
		switch f.Number {
		case FieldName:
			t.Name = string(f.contents())
		case FieldDatatype:
			datatype = string(f.contents())
		case FieldShape:
			return f.eachNumber(protowire.VarintType, func(n uint64) { t.Shape = append(t.Shape, int64(n)) })
		case FieldParameters:
			name, _, err := parameter(f.contents())
			onWire = onWire && name != sharedMemory
			return err
		case FieldContents:
			contents = append(contents, f.contents())
		}
		return nil
	})
	t.setDatatype(datatype)
	for _, typed := range contents {
		err = errors.Join(err, eachField(typed, t.appendTyped))
	}
	return t, onWire, err
}

// typedFields gives the field of InferTensorContents that holds each datatype.
var typedFields = map[string]protowire.Number{
	"BOOL": 1, "INT8": 2, "INT16": 2, "INT32": 2, "INT64": 3, "UINT8": 4, "UINT16": 4, "UINT32": 4,
	"UINT64": 5, "FP32": 6, "FP64": 7, "BYTES": 8,
}

func (t *Tensor) appendTyped(f Field) error {
	switch {
	case f.Number != typedFields[t.Datatype]:
		t.mismatch("its values are in field %d of contents, which is not for %s", f.Number, t.Datatype)
		return nil
	case t.element.class == byteString:
		t.strings = append(t.strings, bytes.Clone(f.contents()))
		return nil
	case t.element.class != floating:
		return f.eachNumber(protowire.VarintType, t.appendInteger)
	case t.element.size == 4:
		return f.eachNumber(protowire.Fixed32Type, t.appendBits)
	default:
		return f.eachNumber(protowire.Fixed64Type, t.appendBits)
	}
}
