package saved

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
		{"name", utf8Text}, {"datatype", utf8Text}, {"shape", packed(signed)}, {"parameters", parameters}, {"contents", tensorContents.nested},
	}
	tensorContents = schema{
		{"bool_contents", packed(boolean)}, {"int_contents", packed(signed)}, {"int64_contents", packed(signed)},
		{"uint_contents", packed(unsigned)}, {"uint64_contents", packed(unsigned)},
		{"fp32_contents", packed(float)}, {"fp64_contents", packed(double)}, {"bytes_contents", repeated(blob)},
	}
	parameter = schema{
		{"bool_param", single(protowire.VarintType, boolean)}, {"int64_param", single(protowire.VarintType, signed)}, {"string_param", utf8Text},
		{"double_param", single(protowire.Fixed64Type, double)}, {"uint64_param", single(protowire.VarintType, unsigned)},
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
		if value := member(message, field.name); value.Type != gjson.Null {
			if data, err = field.encode(data, protowire.Number(i+1), value); err != nil {
				return nil, fmt.Errorf("%s: %w", field.name, err)
			}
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
		entry, err := parameter.nested(delimited(nil, 1, []byte(name.Str)), 2, setting)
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
			if to, err = encode(to, number, value); err != nil {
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
			if data, err = s.append(data, value); err != nil {
				return nil, err
			}
		}
		if data == nil {
			return to, nil
		}
		return delimited(to, number, data), nil
	}
}

func boolean(to []byte, value string) ([]byte, error) {
	b, err := strconv.ParseBool(value)
	return protowire.AppendVarint(to, protowire.EncodeBool(b)), err
}

func signed(to []byte, value string) ([]byte, error) {
	n, err := strconv.ParseInt(value, 10, 64)
	return protowire.AppendVarint(to, uint64(n)), err
}

func unsigned(to []byte, value string) ([]byte, error) {
	n, err := strconv.ParseUint(value, 10, 64)
	return protowire.AppendVarint(to, n), err
}

func float(to []byte, value string) ([]byte, error) {
	f, err := strconv.ParseFloat(value, 32)
	return protowire.AppendFixed32(to, math.Float32bits(float32(f))), err
}

func double(to []byte, value string) ([]byte, error) {
	f, err := strconv.ParseFloat(value, 64)
	return protowire.AppendFixed64(to, math.Float64bits(f)), err
}
