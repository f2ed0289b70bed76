package kserve

import (
	"bytes"
	"math"
	"strconv"

	"github.com/tokentape/tokentape/formats/jsonview"
)

// HeaderLength names the HTTP header that says where the JSON of a body ends
// and its binary tensors begin.
const HeaderLength = "inference-header-content-length"

// FromJSON decodes a REST message, whose tensors are under key: "inputs" or
// "outputs". Binary is what follows the JSON under the binary tensor extension.
func FromJSON(body jsonview.Value, key string, binary []byte) *Message {
	m := &Message{Model: body.Get("model_name").Text(), ID: body.Get("id").Text()}
	for _, entry := range body.Get(key).Elements() {
		if entry.Kind() != jsonview.Object {
			continue
		}
		t := Tensor{Name: entry.Get("name").Text(), Shape: []int64{}}
		t.setDatatype(entry.Get("datatype").Text())
		for _, dimension := range entry.Get("shape").Elements() {
			n, ok := dimension.Int()
			t.Shape = append(t.Shape, n)
			if !ok {
				t.mismatch("its shape has %s, which is not a whole number", dimension.Raw())
			}
		}
		parameters := entry.Get("parameters")
		if size, ok := parameters.Get("binary_data_size").Int(); ok {
			if size < 0 || size > int64(len(binary)) {
				t.mismatch("its binary_data_size is %d, and %d bytes follow", size, len(binary))
				size = int64(len(binary))
			}
			t.setRaw(binary[:size])
			binary = binary[size:]
		} else {
			t.appendJSON(entry.Get("data"))
		}
		if !parameters.Has(sharedMemory) && entry.Get("data").Or(parameters.Get("binary_data_size")).Exists() {
			t.checkShape()
		}
		m.Tensors = append(m.Tensors, t)
	}
	return m
}

// sharedMemory is the parameter of a tensor whose values are not on the wire at all.
const sharedMemory = "shared_memory_region"

// appendJSON flattens nested arrays.
func (t *Tensor) appendJSON(v jsonview.Value) {
	switch kind := v.Kind(); {
	case kind == jsonview.Missing || t.element.class == unknown:
	case kind == jsonview.Array:
		for _, element := range v.Elements() {
			t.appendJSON(element)
		}
	case !t.appendScalar(v):
		t.mismatch("value %d is %.40s, which is not %s", t.Len(), v.Raw(), t.Datatype)
	}
}

func (t *Tensor) appendScalar(v jsonview.Value) (fits bool) {
	switch t.element.class {
	case byteString:
		text := v.Bytes()
		if v.Kind() != jsonview.String {
			text = v.Raw()
		}
		t.strings = append(t.strings, bytes.Clone(text))
		return true
	case boolean:
		n, isNumber := v.Int()
		if v.Kind() == jsonview.True {
			n = 1
		}
		t.appendBits(uint64(n))
		return v.Kind() == jsonview.True || v.Kind() == jsonview.False || isNumber && (n == 0 || n == 1)
	case signed, unsigned:
		if n, ok := v.Int(); ok && (n >= 0 || t.element.class == signed) {
			t.appendInteger(uint64(n))
			return true
		}
		n, err := strconv.ParseUint(string(v.Raw()), 10, 64)
		if err != nil || t.element.class != unsigned {
			return false
		}
		t.appendInteger(n)
		return true
	default:
		// JSON has no NaN, so servers send null, a bare word or a string.
		n, err := strconv.ParseFloat(string(bytes.Trim(v.Raw(), `"`)), 64)
		if v.Kind() == jsonview.Null {
			n, err = math.NaN(), nil
		}
		if err == nil {
			t.element = element{8, floating} // keep every digit that was sent
			t.appendBits(math.Float64bits(n))
		}
		return err == nil
	}
}
