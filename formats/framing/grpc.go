package framing

import "encoding/binary"

// A gRPC message is a flag byte, a 32-bit length and that many bytes.
const grpcPrefixSize = 5

func (s *Splitter) splitGRPC() bool {
	if len(s.window) < grpcPrefixSize {
		return s.emitRest()
	}
	length := int64(binary.BigEndian.Uint32(s.window[1:]))
	if length > MaxEvent {
		s.refuse(length)
		return false
	}
	end := grpcPrefixSize + int(length)
	if len(s.window) < end {
		return s.emitRest()
	}
	s.event = Event{Data: s.window[grpcPrefixSize:end], Compressed: s.window[0] == 1}
	if s.window[0] > 1 {
		s.event.Defect = "its compression flag is neither 0 nor 1"
	}
	return s.emit(end)
}
