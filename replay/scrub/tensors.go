package scrub

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tokentape/tokentape/formats/jsonview"
)

// settingTensors carry a request's settings, or a server's counts and reasons.
var settingTensors = setOf(`max_tokens request_output_len stream streaming exclude_input_in_output beam_width num_input_tokens
	num_output_tokens sequence_length finish_reason batch_index sequence_index`)

func isSettingTensor(name string) bool {
	return settingTensors[name] || strings.HasSuffix(name, "_time_ns") && isStructure(name)
}

// rawTensor scrubs a tensor in KServe's raw layout. Numbers become zeros, which suit every datatype.
func (s *session) rawTensor(path, name, datatype string, data []byte) {
	switch isSetting := isSettingTensor(name); {
	case isSetting && datatype == "BYTES" && len(data) >= 4 && isStructure(string(data[4:])):
	case datatype == "BYTES":
		s.rawStrings(path+"."+name, data)
	case !isSetting || len(data) > 64:
		clear(data)
	}
}

// rawStrings scrubs strings that have their lengths in front, or clears what is not such.
func (s *session) rawStrings(path string, data []byte) {
	var elements [][]byte
	for rest := data; len(rest) > 0; {
		if len(rest) < 4 || int64(binary.LittleEndian.Uint32(rest)) > int64(len(rest)-4) {
			blank(data)
			return
		}
		size := int(binary.LittleEndian.Uint32(rest))
		elements, rest = append(elements, rest[4:4+size]), rest[4+size:]
	}
	for i, element := range elements {
		s.bytesElement(path, i, element)
	}
}

func (s *session) bytesElement(path string, i int, data []byte) {
	if slices.ContainsFunc(data, func(b byte) bool { return b < '\t' }) {
		blank(data) // an image, say
		return
	}
	s.piece(path+"["+strconv.Itoa(i), spelling{bytes: data})
}

// binaryTensors scrubs a body that has raw tensors after headerSize bytes of JSON.
func (s *session) binaryTensors(doc *jsonview.Doc, path string, data []byte, headerSize int) {
	if headerSize > len(data) || !s.json(doc, data[:headerSize], place{path: path}) {
		blank(data)
		return
	}
	rest := data[headerSize:]
	for _, tensor := range doc.Root().Get("inputs").Or(doc.Root().Get("outputs")).Elements() {
		size := min(max(tensor.Get("parameters").Get("binary_data_size").IntOr(0), 0), len(rest))
		s.rawTensor(path, tensor.Get("name").Text(), tensor.Get("datatype").Text(), rest[:size])
		rest = rest[size:]
	}
	blank(rest)
}

// A field is one field of a protobuf message. Its value lies in the message.
type field struct {
	number protowire.Number
	kind   protowire.Type
	value  []byte
}

// fields yields a message's fields. One that does not parse is blanked and yields none.
func fields(message []byte) iter.Seq[field] {
	var found []field
	for rest := message; len(rest) > 0; {
		number, kind, size := protowire.ConsumeField(rest)
		if size < 0 || kind == protowire.StartGroupType {
			blank(message)
			found = nil
			break
		}
		_, _, tagSize := protowire.ConsumeTag(rest)
		value := rest[tagSize:size]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		found, rest = append(found, field{number, kind, value}), rest[size:]
	}
	return slices.Values(found)
}

// erase makes a field zero and keeps its size.
func (f field) erase() {
	if f.kind == protowire.VarintType {
		zeroVarints(f.value)
	} else {
		clear(f.value)
	}
}

func zeroVarints(data []byte) {
	for i := range data {
		data[i] &= 0x80
	}
}

// inferMessage scrubs a ModelInferRequest or ModelInferResponse, which differ in where the raw contents are.
func (s *session) inferMessage(path string, message []byte, raw protowire.Number) {
	all := slices.Collect(fields(message))
	var tensors [][2]string
	for i, f := range all {
		switch {
		case f.kind != protowire.BytesType:
			f.erase()
		case f.number == raw:
		case f.number <= 2 && int(f.number) == i+1 && modelName.Match(f.value): // the model and its version come first
		case f.number <= 3:
			path += "/" + string(f.value)
			spelling{bytes: f.value}.rewrite(s.names.rename)
		case f.number == 4:
			s.parameter(f.value)
		case f.number == 5:
			tensors = append(tensors, s.tensor(path, f.value))
		case f.number == 6:
			s.requestedOutput(f.value)
		default:
			f.erase()
		}
	}
	for _, f := range all {
		if f.number == raw && f.kind == protowire.BytesType {
			var tensor [2]string
			if len(tensors) > 0 {
				tensor, tensors = tensors[0], tensors[1:]
			}
			s.rawTensor(path, tensor[0], tensor[1], f.value)
		}
	}
}

// streamResponse allows for Triton's wrapper and for MLServer, which has none.
func (s *session) streamResponse(path string, message []byte) {
	all := slices.Collect(fields(message))
	if slices.ContainsFunc(all, func(f field) bool { return f.number > 2 || f.kind != protowire.BytesType }) {
		s.inferMessage(path, message, rawOutputs)
		return
	}
	for _, f := range all {
		if f.number == 2 {
			s.inferMessage(path, f.value, rawOutputs)
		} else {
			s.unrelated(f.value)
		}
	}
}

const (
	rawOutputs protowire.Number = 6
	rawInputs  protowire.Number = 7
)

// tensor scrubs a tensor and returns its name and datatype.
func (s *session) tensor(path string, message []byte) (described [2]string) {
	for f := range fields(message) {
		switch {
		case f.number == 3:
			if !isShape(f.value) {
				zeroVarints(f.value)
			}
		case f.kind != protowire.BytesType || f.number > 5:
			f.erase()
		case f.number <= 2:
			described[f.number-1] = string(f.value)
			s.structureOrName(f.value)
		case f.number == 4:
			s.parameter(f.value)
		default:
			s.typedContents(path, described[0], f.value)
		}
	}
	return described
}

// isShape tells dimensions from text that a damaged message has in their place.
func isShape(varints []byte) bool {
	for elements := 1.0; len(varints) > 0; {
		dimension, size := protowire.ConsumeVarint(varints)
		if elements *= float64(max(dimension, 1)); size < 0 || elements > math.MaxInt32 {
			return false
		}
		varints = varints[size:]
	}
	return true
}

func (s *session) typedContents(path, name string, message []byte) {
	const firstFloat, bytesContents = 6, 8
	i := 0
	for f := range fields(message) {
		switch {
		case isSettingTensor(name) && len(message) <= 64 && (f.number != bytesContents || isStructure(string(f.value))):
		case f.number == bytesContents && f.kind == protowire.BytesType:
			s.bytesElement(path+"."+name, i, f.value)
			i++
		case f.number < firstFloat && f.kind == protowire.BytesType:
			zeroVarints(f.value)
		default:
			f.erase()
		}
	}
}

func (s *session) requestedOutput(message []byte) {
	for f := range fields(message) {
		switch {
		case f.kind != protowire.BytesType || f.number > 2:
			f.erase()
		case f.number == 1:
			s.structureOrName(f.value)
		default:
			s.parameter(f.value)
		}
	}
}

// parameter scrubs one entry of a map of InferParameter.
func (s *session) parameter(entry []byte) {
	const boolParam, stringParam = 1, 3
	var key string
	for f := range fields(entry) {
		switch {
		case f.kind != protowire.BytesType || f.number > 2:
			f.erase()
		case f.number == 1:
			key = string(f.value)
			s.structureOrName(f.value)
		default:
			for value := range fields(f.value) {
				if value.kind == protowire.BytesType && value.number == stringParam {
					s.unrelated(value.value)
				} else if value.kind == protowire.BytesType || !isStructure(key) || value.number != boolParam && !isMeasure(key) {
					value.erase()
				}
			}
		}
	}
}
