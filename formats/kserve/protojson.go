package kserve

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tokentape/tokentape/formats/printable"
)

// IsProtoJSON reports whether message is an inference response in protobuf's
// JSON form, as grpcurl prints it, and not in the REST protocol's JSON.
func IsProtoJSON(message gjson.Result) bool {
	if IsWrappedProtoJSON(message) || member(message, "raw_output_contents").IsArray() {
		return true
	}
	tensor := message.Get("outputs.0")
	if !tensor.Get("datatype").Exists() || tensor.Get("data").Exists() {
		return false
	}
	return message.Get("modelName").Exists() || tensor.Get("contents").Exists()
}

// IsWrappedProtoJSON reports whether message is Triton's ModelStreamInferResponse.
func IsWrappedProtoJSON(message gjson.Result) bool {
	onlyError := member(message, "error_message").Exists() && len(message.Map()) == 1
	return onlyError || member(message, "infer_response").IsObject()
}

// EncodeProtoJSON turns a response in protobuf's JSON form back into protobuf.
func EncodeProtoJSON(message gjson.Result) ([]byte, error) {
	if IsWrappedProtoJSON(message) {
		return streamResponse.encode(message)
	}
	return inferResponse.encode(message)
}

// A schema encodes a protobuf message from its JSON form. Field n is at index n-1.
type schema []struct {
	name   string
	encode encoder
}

// An encoder appends one field, given its JSON value.
type encoder func(to []byte, number protowire.Number, value gjson.Result) ([]byte, error)

// The messages of the Open Inference Protocol, with Triton's additions.
var (
	streamResponse = schema{{"error_message", utf8Text}, {"infer_response", inferResponse.nested}}
	inferResponse  = schema{
		{"model_name", utf8Text}, {"model_version", utf8Text}, {"id", utf8Text}, {"parameters", parameters},
		{"outputs", repeated(outputTensor.nested)}, {"raw_output_contents", repeated(blob)},
	}
	outputTensor = schema{
		{"name", utf8Text}, {"datatype", utf8Text}, {"shape", packed(appendInt)}, {"parameters", parameters}, {"contents", tensorContents.nested},
	}
	tensorContents = schema{
		{"bool_contents", packed(appendBool)}, {"int_contents", packed(appendInt)}, {"int64_contents", packed(appendInt)},
		{"uint_contents", packed(appendUint)}, {"uint64_contents", packed(appendUint)},
		{"fp32_contents", packed(appendFloat)}, {"fp64_contents", packed(appendDouble)}, {"bytes_contents", repeated(blob)},
	}
	inferParameter = schema{
		{"bool_param", single(protowire.VarintType, appendBool)}, {"int64_param", single(protowire.VarintType, appendInt)}, {"string_param", utf8Text},
		{"double_param", single(protowire.Fixed64Type, appendDouble)}, {"uint64_param", single(protowire.VarintType, appendUint)},
	}
)

// member finds a field under its own name or in camel case.
func member(message gjson.Result, name string) gjson.Result {
	words := strings.Split(name, "_")
	for i := 1; i < len(words); i++ {
		words[i] = strings.ToUpper(words[i][:1]) + words[i][1:]
	}
	if value := message.Get(strings.Join(words, "")); value.Exists() {
		return value
	}
	return message.Get(name)
}

func (s schema) encode(message gjson.Result) (data []byte, err error) {
	for i, field := range s {
		value := member(message, field.name)
		if value.Type == gjson.Null {
			continue
		}
		data, err = field.encode(data, protowire.Number(i+1), value)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", field.name, err)
		}
	}
	return data, nil
}

func (s schema) nested(to []byte, number protowire.Number, value gjson.Result) ([]byte, error) {
	data, err := s.encode(value)
	return delimited(to, number, data), err
}

func delimited(to []byte, number protowire.Number, data []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(to, number, protowire.BytesType), data)
}

func utf8Text(to []byte, number protowire.Number, value gjson.Result) ([]byte, error) {
	return delimited(to, number, []byte(value.String())), nil
}

func blob(to []byte, number protowire.Number, value gjson.Result) ([]byte, error) {
	standard := strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(value.Str)
	data, err := base64.RawStdEncoding.DecodeString(standard)
	return delimited(to, number, data), err
}

func parameters(to []byte, number protowire.Number, value gjson.Result) ([]byte, error) {
	for name, setting := range value.ForEach {
		entry, err := inferParameter.nested(delimited(nil, FieldKey, []byte(name.Str)), FieldValue, setting)
		if err != nil {
			return nil, err
		}
		to = delimited(to, number, entry)
	}
	return to, nil
}

func repeated(encode encoder) encoder {
	return func(to []byte, number protowire.Number, values gjson.Result) (_ []byte, err error) {
		for _, value := range values.Array() {
			to, err = encode(to, number, value)
			if err != nil {
				return nil, err
			}
		}
		return to, nil
	}
}

// A scalar appends a number, which JSON may have put in quotes.
type scalar func(to []byte, value string) ([]byte, error)

func (s scalar) append(to []byte, value gjson.Result) ([]byte, error) {
	to, err := s(to, strings.Trim(value.Raw, `"`))
	if err != nil {
		return nil, fmt.Errorf("%s is not a value of this field", printable.Head(value.Raw, 40))
	}
	return to, nil
}

func single(wire protowire.Type, s scalar) encoder {
	return func(to []byte, number protowire.Number, value gjson.Result) ([]byte, error) {
		return s.append(protowire.AppendTag(to, number, wire), value)
	}
}

func packed(s scalar) encoder {
	return func(to []byte, number protowire.Number, values gjson.Result) (_ []byte, err error) {
		var data []byte
		for _, value := range values.ForEach {
			data, err = s.append(data, value)
			if err != nil {
				return nil, err
			}
		}
		if data == nil {
			return to, nil
		}
		return delimited(to, number, data), nil
	}
}

func appendBool(to []byte, value string) ([]byte, error) {
	b, err := strconv.ParseBool(value)
	return protowire.AppendVarint(to, protowire.EncodeBool(b)), err
}

func appendInt(to []byte, value string) ([]byte, error) {
	n, err := strconv.ParseInt(value, 10, 64)
	return protowire.AppendVarint(to, uint64(n)), err
}

func appendUint(to []byte, value string) ([]byte, error) {
	n, err := strconv.ParseUint(value, 10, 64)
	return protowire.AppendVarint(to, n), err
}

func appendFloat(to []byte, value string) ([]byte, error) {
	f, err := strconv.ParseFloat(value, 32)
	return protowire.AppendFixed32(to, math.Float32bits(float32(f))), err
}

func appendDouble(to []byte, value string) ([]byte, error) {
	f, err := strconv.ParseFloat(value, 64)
	return protowire.AppendFixed64(to, math.Float64bits(f)), err
}
