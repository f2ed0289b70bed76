package scrub

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/formats/jsonview"
)

// settingTensors carry a request's settings, or a server's counts and reasons.
var settingTensors = setOf(`max_tokens request_output_len stream streaming exclude_input_in_output beam_width num_input_tokens
	num_output_tokens sequence_length finish_reason batch_index sequence_index`)

// maxSettingSize is the size of the largest tensor that is taken for a setting.
const maxSettingSize = 64

func isSettingTensor(name string) bool {
	return settingTensors[name] || strings.HasSuffix(name, "_time_ns") && isStructure(name)
}

type tensorHead struct{ name, datatype string }

// lengthSize is that of the length before each string of a raw BYTES tensor.
const lengthSize = 4

// rawTensor scrubs a tensor in KServe's raw layout. Numbers become zeros, which suit every datatype.
func (s *session) rawTensor(at path, t tensorHead, data []byte) {
	isSetting := isSettingTensor(t.name) && len(data) <= maxSettingSize
	switch {
	case t.datatype != "BYTES":
		if !isSetting {
			clear(data)
		}
	case isSetting && len(data) >= lengthSize && isStructure(string(data[lengthSize:])):
	default:
		s.rawStrings(at.withKey([]byte(t.name)), data)
	}
}

// rawStrings scrubs strings that have their lengths in front, or blanks what is not such.
func (s *session) rawStrings(at path, data []byte) {
	var elements [][]byte
	for rest := data; len(rest) > 0; {
		if len(rest) < lengthSize || int64(binary.LittleEndian.Uint32(rest)) > int64(len(rest)-lengthSize) {
			blank(data)
			return
		}
		end := lengthSize + int(binary.LittleEndian.Uint32(rest))
		elements = append(elements, rest[lengthSize:end])
		rest = rest[end:]
	}
	for i, element := range elements {
		s.bytesElement(at, i, element)
	}
}

func (s *session) bytesElement(at path, i int, data []byte) {
	if slices.ContainsFunc(data, func(b byte) bool { return b < '\t' }) {
		blank(data) // an image, say
	} else if len(data) > 0 {
		s.textAt(at.withNumber(uint64(i)), spelling{bytes: data})
	}
}

// binaryTensors scrubs a whole body that has raw tensors after its JSON.
func (b *body) binaryTensors(data []byte) {
	var doc jsonview.Doc
	if b.jsonSize > len(data) || doc.Parse(data[:b.jsonSize]) != nil {
		blank(data)
		return
	}
	name, key := "kserve-rest", "outputs"
	if b.isRequest {
		name, key = "request", "inputs"
	}
	w := walker{session: b.session, data: data, isRequest: b.isRequest}
	w.value(doc.Root(), place{layout: layouts[name], path: b.path()})

	rest := data[b.jsonSize:]
	for _, tensor := range doc.Root().Get(key).Elements() {
		size := min(max(tensor.Get("parameters").Get("binary_data_size").IntOr(0), 0), len(rest))
		b.rawTensor(b.path(), tensorHead{tensor.Get("name").Text(), tensor.Get("datatype").Text()}, rest[:size])
		rest = rest[size:]
	}
	blank(rest)
}
