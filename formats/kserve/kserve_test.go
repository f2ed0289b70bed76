package kserve

import (
	"encoding/binary"
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tokentape/tokentape/formats/jsonview"
)

func bytesField(number protowire.Number, parts ...string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), strings.Join(parts, "")))
}

func varints(values ...int64) (packed string) {
	for _, v := range values {
		packed += string(protowire.AppendVarint(nil, uint64(v)))
	}
	return packed
}

func raw(values any) string {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return string(data)
}

func tensor(datatype, shape string, more ...string) string {
	return bytesField(FieldTensors, bytesField(FieldName, "t"), bytesField(FieldDatatype, datatype), bytesField(FieldShape, shape), strings.Join(more, ""))
}

func values(m *Message) string {
	t := m.Tensors[0]
	all := make([]any, t.Len())
	for i := range all {
		all[i] = t.At(i)
	}
	return fmt.Sprint(all) + t.Mismatch
}

func fromJSON(t *testing.T, tensor, binary string) *Message {
	var doc jsonview.Doc
	if err := doc.Parse([]byte(`{"outputs":[` + tensor + `]}`)); err != nil {
		t.Fatal(err)
	}
	return FromJSON(doc.Root(), "outputs", []byte(binary))
}

func response(t *testing.T, data string) *Message {
	m, err := ParseResponse([]byte(data))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestEveryDatatypeInEveryEncoding(t *testing.T) {
	for _, c := range []struct{ datatype, raw, typed, json, want string }{
		{"BOOL", "\x01\x00", bytesField(1, varints(1, 0)), "[true,false]", "[true false]"},
		{"INT8", raw([]int8{-128, 1}), bytesField(2, varints(-128, 1)), "[-128,1]", "[-128 1]"},
		{"INT16", raw([]int16{-300, 1}), "\x10" + varints(-300) + "\x10\x01", "[[-300],[1]]", "[-300 1]"},
		{"INT32", raw([]int32{math.MinInt32, 1}), bytesField(2, varints(math.MinInt32, 1)), "[-2147483648,1]", "[-2147483648 1]"},
		{"INT64", raw([]int64{math.MinInt64, 1}), bytesField(3, varints(math.MinInt64, 1)), "[-9223372036854775808,1]", "[-9223372036854775808 1]"},
		{"UINT8", "\xff\x01", bytesField(4, varints(255, 1)), "[255,1]", "[255 1]"},
		{"UINT16", raw([]uint16{65535, 1}), bytesField(4, varints(65535, 1)), "[65535,1]", "[65535 1]"},
		{"UINT32", raw([]uint32{math.MaxUint32, 1}), bytesField(4, varints(math.MaxUint32, 1)), "[4294967295,1]", "[4294967295 1]"},
		{"UINT64", raw([]int64{-1, 1}), bytesField(5, varints(-1, 1)), "[18446744073709551615,1]", "[18446744073709551615 1]"},
		{"FP16", raw([]uint16{0xbe00, 0x7c00}), "", `[-1.5,Infinity]`, "[-1.5 +Inf]"},
		{"BF16", raw([]uint16{0xbfc0, 0x7fc0}), "", `[-1.5,"NaN"]`, "[-1.5 NaN]"},
		{"FP32", raw([]float32{0.5, -2}), bytesField(6, raw([]float32{0.5, -2})), "[0.5,-2]", "[0.5 -2]"},
		{"FP64", raw([]float64{0.1, math.NaN()}), bytesField(7, raw([]float64{0.1, math.NaN()})), "[0.1,null]", "[0.1 NaN]"},
		{"BYTES", "\x03\x00\x00\x00光\x00\x00\x00\x00", bytesField(8, "光") + bytesField(8), `["光",""]`, "[光 ]"},
	} {
		head := `{"datatype":"` + c.datatype + `","shape":[2,1],`
		bare := tensor(c.datatype, varints(2, 1)) + bytesField(FieldRawOutputs, c.raw)
		encodings := map[string]*Message{
			"raw": response(t, bare), "wrapped": response(t, bytesField(FieldStreamResponse, bare)),
			"JSON":   fromJSON(t, head+`"data":`+c.json+`}`, ""),
			"binary": fromJSON(t, fmt.Sprintf(`%s"parameters":{"binary_data_size":%d}}`, head, len(c.raw)), c.raw+"next tensor"),
		}
		if c.typed != "" {
			encodings["typed"] = response(t, tensor(c.datatype, varints(2, 1), bytesField(FieldContents, c.typed)))
		}
		for encoding, m := range encodings {
			if got := values(m); got != c.want {
				t.Errorf("%s, %s: %s, want %s", c.datatype, encoding, got, c.want)
			}
		}
	}
}

func TestMismatches(t *testing.T) {
	one := bytesField(FieldRawOutputs, raw([]float32{1}))
	for want, m := range map[string]*Message{
		"needs 2 values":        response(t, tensor("FP32", varints(2))+one),
		"both typed":            response(t, tensor("FP32", varints(1), bytesField(FieldContents, bytesField(6, raw([]float32{1}))))+one),
		"not a whole number of": response(t, tensor("FP64", varints(1))+one),
		"runs past the end":     response(t, tensor("BYTES", varints(1))+bytesField(FieldRawOutputs, "\xff\xff\xff\xffa")),
		"not for FP32":          response(t, tensor("FP32", varints(1), bytesField(FieldContents, bytesField(3, varints(1))))),
		"does not fit INT8":     fromJSON(t, `{"datatype":"INT8","shape":[1],"data":[200]}`, ""),
		"is not UINT8":          fromJSON(t, `{"datatype":"UINT8","shape":[1],"data":[-1]}`, ""),
		"and 1 bytes follow":    fromJSON(t, `{"datatype":"INT8","shape":[9],"parameters":{"binary_data_size":9}}`, "a"),
		"not one of":            fromJSON(t, `{"datatype":"FP8","shape":[1],"data":[1]}`, ""),
	} {
		if got := m.Tensors[0].Mismatch; !strings.Contains(got, want) {
			t.Errorf("mismatch %q, want %q", got, want)
		}
	}
}

func TestAShapeAllocatesNothingForItsClaim(t *testing.T) {
	data := tensor("FP32", varints(1<<40, 1<<40)) + bytesField(FieldRawOutputs, raw([]float32{1}))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	m := response(t, data)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 1<<16 || !strings.Contains(values(m), "[1]its shape") {
		t.Errorf("%d bytes allocated for %s", allocated, values(m))
	}
}
