package kserve

import (
	"errors"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers, from the protocol's .proto file and Triton's additions to it.
const (
	// ModelInferRequest and ModelInferResponse.
	FieldModel            protowire.Number = 1
	FieldModelVersion     protowire.Number = 2
	FieldID               protowire.Number = 3
	FieldParameters       protowire.Number = 4 // of a tensor too
	FieldTensors          protowire.Number = 5
	FieldRequestedOutputs protowire.Number = 6 // in a request
	FieldRawOutputs       protowire.Number = 6 // in a response
	FieldRawInputs        protowire.Number = 7

	// ModelStreamInferResponse.
	FieldStreamError    protowire.Number = 1
	FieldStreamResponse protowire.Number = 2

	// A tensor.
	FieldName     protowire.Number = 1
	FieldDatatype protowire.Number = 2
	FieldShape    protowire.Number = 3
	FieldContents protowire.Number = 5

	// An entry of a map.
	FieldKey   protowire.Number = 1
	FieldValue protowire.Number = 2

	// InferParameter.
	FieldBoolParam   protowire.Number = 1
	FieldStringParam protowire.Number = 3
)

// A Field is one field of a protobuf message.
type Field struct {
	Number protowire.Number
	Type   protowire.Type
	// Value is a part of the message, not a copy: the contents of a
	// length-delimited field, or else the number as it is encoded.
	Value []byte
}

var errGroup = errors.New("proto: a field is a group, which the protocol does not use")

// Fields yields a message's fields in the order they were sent. An error ends them.
func Fields(message []byte) iter.Seq2[Field, error] {
	return func(yield func(Field, error) bool) {
		for rest := message; len(rest) > 0; {
			field, size, err := firstField(rest)
			if !yield(field, err) || err != nil {
				return
			}
			rest = rest[size:]
		}
	}
}

func firstField(message []byte) (field Field, size int, err error) {
	number, wireType, tagSize := protowire.ConsumeTag(message)
	if tagSize < 0 {
		return Field{}, 0, protowire.ParseError(tagSize)
	}
	if wireType == protowire.StartGroupType {
		return Field{}, 0, errGroup
	}
	valueSize := protowire.ConsumeFieldValue(number, wireType, message[tagSize:])
	if valueSize < 0 {
		return Field{}, 0, protowire.ParseError(valueSize)
	}
	size = tagSize + valueSize
	value := message[tagSize:size]
	if wireType == protowire.BytesType {
		value, _ = protowire.ConsumeBytes(value)
	}
	return Field{Number: number, Type: wireType, Value: value}, size, nil
}

// IsMessage reports whether all of data parses as fields.
func IsMessage(data []byte) bool {
	return eachField(data, func(Field) error { return nil }) == nil
}

// eachField stops at the first error, whether it is the message's or visit's.
func eachField(message []byte, visit func(Field) error) error {
	for field, err := range Fields(message) {
		if err != nil {
			return err
		}
		if err := visit(field); err != nil {
			return err
		}
	}
	return nil
}

// contents returns the value of a length-delimited field, and nil for a number.
func (f Field) contents() []byte {
	if f.Type != protowire.BytesType {
		return nil
	}
	return f.Value
}

// eachNumber visits the values of a repeated number. If they are packed, they have the type packedAs.
func (f Field) eachNumber(packedAs protowire.Type, visit func(uint64)) error {
	wireType := f.Type
	if wireType == protowire.BytesType {
		wireType = packedAs
	}
	for rest := f.Value; len(rest) > 0; {
		value, size := consumeNumber(wireType, rest)
		if size < 0 {
			return protowire.ParseError(size)
		}
		visit(value)
		rest = rest[size:]
	}
	return nil
}

func consumeNumber(wireType protowire.Type, data []byte) (value uint64, size int) {
	switch wireType {
	case protowire.Fixed32Type:
		n, size := protowire.ConsumeFixed32(data)
		return uint64(n), size
	case protowire.Fixed64Type:
		return protowire.ConsumeFixed64(data)
	default:
		return protowire.ConsumeVarint(data)
	}
}
