// Package kserve decodes the tensors of the Open Inference Protocol, which
// KServe and Triton speak, from JSON and from protobuf. It is shared between
// tokentape's folders and is not API.
package kserve

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"

	"github.com/x448/float16"
)

// A Message is an inference request or response.
type Message struct {
	Model, ID string
	// Error is the failure of one inference on a stream.
	Error string
	// Final is Triton's mark on an inference's last response, if it sent one.
	Final *bool
	// WantsEmptyFinal is a request's wish for that mark to be always sent.
	WantsEmptyFinal bool
	Tensors         []Tensor
}

// Tensor returns the named tensor, or nil.
func (m *Message) Tensor(name string) *Tensor {
	for i := range m.Tensors {
		if m.Tensors[i].Name == name {
			return &m.Tensors[i]
		}
	}
	return nil
}

// Int returns the value of a tensor that holds one integer.
func (m *Message) Int(name string) (int64, bool) {
	if t := m.Tensor(name); t == nil || t.Len() != 1 {
		return 0, false
	}
	return m.Sum(name)
}

// Sum adds up a tensor of integers.
func (m *Message) Sum(name string) (sum int64, ok bool) {
	t := m.Tensor(name)
	if t == nil {
		return 0, false
	}
	for i := range t.Len() {
		switch n := t.At(i).(type) {
		case int64:
			sum += n
		case uint64:
			sum += int64(n)
		default:
			return 0, false
		}
	}
	return sum, true
}

// A Tensor is a named array. However its values came, they are held in the raw
// layout and decoded on demand, so it takes memory by its bytes, never by its shape.
type Tensor struct {
	Name, Datatype string
	Shape          []int64
	// InRawContents means that the values came in a gRPC message's raw contents.
	InRawContents bool
	// Mismatch says how the values fail to fit the shape and datatype, if they do.
	Mismatch string

	element element
	data    []byte
	strings [][]byte
}

// An element is how one value is laid out.
type element struct {
	size  int // 0 for BYTES and unknown types
	class class
}

type class uint8

const (
	unknown class = iota
	boolean
	signed
	unsigned
	floating
	brainFloat
	byteString
)

var elements = map[string]element{
	"BOOL": {1, boolean}, "BYTES": {0, byteString},
	"INT8": {1, signed}, "INT16": {2, signed}, "INT32": {4, signed}, "INT64": {8, signed},
	"UINT8": {1, unsigned}, "UINT16": {2, unsigned}, "UINT32": {4, unsigned}, "UINT64": {8, unsigned},
	"FP16": {2, floating}, "FP32": {4, floating}, "FP64": {8, floating}, "BF16": {2, brainFloat},
}

// Len returns the number of values that are really there.
func (t *Tensor) Len() int {
	if t.element.size == 0 {
		return len(t.strings)
	}
	return len(t.data) / t.element.size
}

// Strings returns the values of a BYTES tensor. The tensor may be nil.
func (t *Tensor) Strings() [][]byte {
	if t == nil {
		return nil
	}
	return t.strings
}

// At returns the i'th value in row-major order, as a bool, int64, uint64, float64 or string.
func (t *Tensor) At(i int) any {
	size := t.element.size
	if size == 0 {
		return string(t.strings[i])
	}
	var word [8]byte
	copy(word[:], t.data[i*size:(i+1)*size])
	n := binary.LittleEndian.Uint64(word[:])
	switch {
	case t.element.class == boolean:
		return n != 0
	case t.element.class == signed:
		return signExtend(n, size)
	case t.element.class == unsigned:
		return n
	case t.element.class == brainFloat:
		return float64(math.Float32frombits(uint32(n) << 16))
	case size == 2:
		return float64(float16.Frombits(uint16(n)).Float32())
	case size == 4:
		return float64(math.Float32frombits(uint32(n)))
	default:
		return math.Float64frombits(n)
	}
}

func (t *Tensor) mismatch(format string, args ...any) {
	if t.Mismatch == "" {
		t.Mismatch = fmt.Sprintf(format, args...)
	}
}

func (t *Tensor) setDatatype(datatype string) {
	t.Datatype = datatype
	t.element = elements[datatype]
	if t.element.class == unknown {
		t.mismatch("its datatype %q is not one of the protocol's", datatype)
	}
}

// setRaw takes little-endian values, or strings that each have a length in front. It copies them.
func (t *Tensor) setRaw(raw []byte) {
	raw = append([]byte(nil), raw...)
	if t.element.size > 0 {
		t.data = raw
		if len(raw)%t.element.size != 0 {
			t.mismatch("its %d bytes are not a whole number of %s values", len(raw), t.Datatype)
		}
		return
	}
	for t.element.class == byteString && len(raw) > 0 {
		if len(raw) < 4 || uint64(binary.LittleEndian.Uint32(raw)) > uint64(len(raw)-4) {
			t.mismatch("the length of string %d runs past the end of its bytes", len(t.strings))
			return
		}
		end := 4 + int(binary.LittleEndian.Uint32(raw))
		t.strings = append(t.strings, raw[4:end])
		raw = raw[end:]
	}
}

// appendBits adds a value that is already in the tensor's bit layout.
func (t *Tensor) appendBits(n uint64) {
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], n)
	t.data = append(t.data, word[:t.element.size]...)
}

// appendInteger adds an integer given as 64 bits, sign-extended if it is signed.
func (t *Tensor) appendInteger(n uint64) {
	fits := true
	switch t.element.class {
	case signed:
		fits = signExtend(n, t.element.size) == int64(n)
	case unsigned:
		fits = bits.Len64(n) <= 8*t.element.size
	}
	if !fits {
		t.mismatch("value %d does not fit %s", t.Len(), t.Datatype)
	}
	t.appendBits(n)
}

// signExtend reads the low size bytes of n as a signed integer.
func signExtend(n uint64, size int) int64 {
	unused := 64 - 8*size
	return int64(n<<unused) >> unused
}

func (t *Tensor) checkShape() {
	want := uint64(1)
	for _, dimension := range t.Shape {
		if dimension < 0 {
			// MLServer leaves -1 in a reply's shape for "however many there are".
			return
		}
		overflow, product := bits.Mul64(want, uint64(dimension))
		want = product
		if overflow != 0 {
			want = math.MaxUint64
		}
	}
	if want != uint64(t.Len()) {
		t.mismatch("its shape %v needs %d values of %s, and there are %d", t.Shape, want, t.Datatype, t.Len())
	}
}
