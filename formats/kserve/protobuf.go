package kserve

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers, from the protocol's .proto file.
const (
	fieldModel      = 1
	fieldID         = 3
	fieldParameters = 4
	fieldTensors    = 5
	fieldRawOutputs = 6
	fieldRawInputs  = 7

	fieldStreamError    = 1
	fieldStreamResponse = 2

	fieldName     = 1
	fieldDatatype = 2
	fieldShape    = 3
	fieldContents = 5
)

// A field is one protobuf field: bytes if it is length-delimited, otherwise a number.
type field struct {
	number protowire.Number
	wire   protowire.Type
	bytes  []byte
	value  uint64
}

func eachField(message []byte, visit func(field) error) error {
	for len(message) > 0 {
		number, wire, n := protowire.ConsumeTag(message)
		if n < 0 {
			return protowire.ParseError(n)
		}
		f := field{number: number, wire: wire}
		message = message[n:]
		if wire == protowire.BytesType {
			f.bytes, n = protowire.ConsumeBytes(message)
		} else {
			f.value, n = consumeNumber(wire, message)
		}
		if n < 0 {
			return protowire.ParseError(n)
		}
		if err := visit(f); err != nil {
			return err
		}
		message = message[n:]
	}
	return nil
}

func consumeNumber(wire protowire.Type, data []byte) (value uint64, size int) {
	switch wire {
	case protowire.VarintType:
		return protowire.ConsumeVarint(data)
	case protowire.Fixed32Type:
		n, size := protowire.ConsumeFixed32(data)
		return uint64(n), size
	case protowire.Fixed64Type:
		return protowire.ConsumeFixed64(data)
	default:
		return 0, -1
	}
}

// eachNumber visits a repeated field of the given wire type, packed or not.
func (f field) eachNumber(wire protowire.Type, visit func(uint64)) error {
	if f.wire != protowire.BytesType {
		visit(f.value)
	}
	for packed := f.bytes; len(packed) > 0; {
		value, n := consumeNumber(wire, packed)
		if n < 0 {
			return protowire.ParseError(n)
		}
		visit(value)
		packed = packed[n:]
	}
	return nil
}

// ParseRequest decodes a ModelInferRequest.
func ParseRequest(data []byte) (*Message, error) { return parseInference(data, fieldRawInputs) }

// ParseResponse decodes a ModelInferResponse, bare or wrapped in Triton's
// ModelStreamInferResponse: servers use either for the same method.
func ParseResponse(data []byte) (*Message, error) {
	var failure, inner []byte
	onlyWrapperFields := true
	err := eachField(data, func(f field) error {
		switch f.number {
		case fieldStreamError:
			failure = f.bytes
		case fieldStreamResponse:
			inner = f.bytes
		default:
			onlyWrapperFields = false
		}
		return nil
	})
	if err != nil || !onlyWrapperFields || isVersion(inner) {
		return parseInference(data, fieldRawOutputs)
	}
	m, err := parseInference(inner, fieldRawOutputs)
	m.Error = string(failure)
	return m, err
}

// isVersion tells a bare response's model_version from a wrapped response in the same field.
func isVersion(data []byte) bool {
	return len(data) > 0 && utf8.Valid(data) && eachField(data, func(field) error { return nil }) != nil &&
		!bytes.ContainsFunc(data, func(r rune) bool { return r < ' ' })
}

func parseInference(data []byte, rawField protowire.Number) (*Message, error) {
	m := new(Message)
	var tensors, raws [][]byte
	err := eachField(data, func(f field) error {
		switch f.number {
		case fieldModel:
			m.Model = string(f.bytes)
		case fieldID:
			m.ID = string(f.bytes)
		case fieldParameters:
			return m.readParameter(f.bytes)
		case fieldTensors:
			tensors = append(tensors, f.bytes)
		case rawField:
			raws = append(raws, f.bytes)
		}
		return nil
	})
	for _, encoded := range tensors {
		t, onWire, tensorErr := parseTensor(encoded)
		if len(raws) > 0 && (onWire || len(raws) >= len(tensors)-len(m.Tensors)) {
			if t.Len() > 0 {
				t.mismatch("it has both typed contents and raw contents")
			}
			t.InRawContents, t.strings = true, nil
			t.setRaw(raws[0])
			raws = raws[1:]
		}
		if onWire {
			t.checkShape()
		}
		m.Tensors, err = append(m.Tensors, t), errors.Join(err, tensorErr)
	}
	if len(raws) > 0 && len(m.Tensors) > 0 {
		m.Tensors[len(m.Tensors)-1].mismatch("%d more raw contents follow it than there are tensors", len(raws))
	}
	return m, err
}

// parameter decodes a map entry, as far as its name and whether its value is true.
func parameter(entry []byte) (name string, isTrue bool, err error) {
	err = eachField(entry, func(f field) error {
		if f.number == 1 {
			name = string(f.bytes)
			return nil
		}
		return eachField(f.bytes, func(choice field) error {
			isTrue = choice.number == 1 && choice.value != 0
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

func parseTensor(data []byte) (t Tensor, onWire bool, err error) {
	var datatype string
	var contents [][]byte
	t.Shape, onWire = []int64{}, true
	err = eachField(data, func(f field) error {
		switch f.number {
		case fieldName:
			t.Name = string(f.bytes)
		case fieldDatatype:
			datatype = string(f.bytes)
		case fieldShape:
			return f.eachNumber(protowire.VarintType, func(n uint64) { t.Shape = append(t.Shape, int64(n)) })
		case fieldParameters:
			name, _, err := parameter(f.bytes)
			onWire = onWire && name != sharedMemory
			return err
		case fieldContents:
			contents = append(contents, f.bytes)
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

func (t *Tensor) appendTyped(f field) error {
	switch {
	case f.number != typedFields[t.Datatype]:
		t.mismatch("its values are in field %d of contents, which is not for %s", f.number, t.Datatype)
		return nil
	case t.element.class == byteString:
		t.strings = append(t.strings, bytes.Clone(f.bytes))
		return nil
	case t.element.class != floating:
		return f.eachNumber(protowire.VarintType, t.appendInteger)
	case t.element.size == 4:
		return f.eachNumber(protowire.Fixed32Type, t.appendBits)
	default:
		return f.eachNumber(protowire.Fixed64Type, t.appendBits)
	}
}
