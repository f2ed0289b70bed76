package framing

import (
	"encoding/binary"
	"hash/crc32"
)

// An AWS frame is a prelude (total length, header length, checksum), the
// headers, the payload and a checksum of all that.
const (
	preludeSize  = 12
	checksumSize = 4
)

func validPrelude(frame []byte) bool {
	total := int64(binary.BigEndian.Uint32(frame))
	headers := int64(binary.BigEndian.Uint32(frame[4:]))
	return total >= preludeSize+headers+checksumSize && crc32.ChecksumIEEE(frame[:8]) == binary.BigEndian.Uint32(frame[8:])
}

func (s *Splitter) splitEventStream() bool {
	if len(s.window) < preludeSize {
		return s.emitRest()
	}
	if !validPrelude(s.window) {
		return s.skipToFrame()
	}
	if total := int64(binary.BigEndian.Uint32(s.window)); total > MaxEvent {
		s.refuse(total)
		return false
	}
	end := int(binary.BigEndian.Uint32(s.window))
	if len(s.window) < end {
		return s.emitRest()
	}
	payload := preludeSize + int(binary.BigEndian.Uint32(s.window[4:]))
	checksum := end - checksumSize
	s.event = Event{Data: s.window[payload:checksum]}
	if !s.event.readHeaders(s.window[preludeSize:payload]) {
		s.event.Defect = "the frame's headers are malformed"
	}
	if crc32.ChecksumIEEE(s.window[:checksum]) != binary.BigEndian.Uint32(s.window[checksum:]) {
		s.event.Defect = "the frame's checksum is wrong"
	}
	return s.emit(end)
}

// skipToFrame yields the bytes before the next sound prelude as one bad event.
func (s *Splitter) skipToFrame() bool {
	end := max(s.searched, 1)
	for end+preludeSize <= len(s.window) && !validPrelude(s.window[end:]) {
		end++
	}
	if end+preludeSize > len(s.window) {
		s.searched = end
		if !s.closed {
			return false
		}
		end = len(s.window)
	}
	s.searched = 0
	s.event = Event{Data: s.window[:end], Defect: "it is not an event-stream frame"}
	return s.emit(end)
}

// valueSizes gives the size of a header value by its type; -1 has a 16-bit length in front.
var valueSizes = [...]int{0, 0, 1, 2, 4, 8, -1, -1, 8, 16}

func (e *Event) readHeaders(headers []byte) bool {
	for len(headers) > 0 {
		nameEnd := 1 + int(headers[0])
		if nameEnd >= len(headers) || int(headers[nameEnd]) >= len(valueSizes) {
			return false
		}
		name := headers[1:nameEnd]
		size := valueSizes[headers[nameEnd]]
		rest := headers[nameEnd+1:]
		if size < 0 && len(rest) >= 2 {
			size = int(binary.BigEndian.Uint16(rest))
			rest = rest[2:]
		}
		if size < 0 || size > len(rest) {
			return false
		}
		value := rest[:size]
		switch string(name) {
		case ":event-type", ":exception-type", ":error-code":
			e.Name = value
		case ":message-type":
			e.Exception = string(value) != "event"
		case ":error-message":
			if len(e.Data) == 0 {
				e.Data = value
			}
		}
		headers = rest[size:]
	}
	return true
}
