// Package journal is the append-only file that a recorder writes until it can
// be sealed as Parquet. docs/journal.md specifies it. The package is shared
// between tokentape's folders and is not API.
package journal

import (
	"crypto/rand"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"time"
)

const (
	// Version is the version of the format that this package reads and writes.
	Version = 1

	magic     = "tokentape journal "
	firstLine = magic + "1\n"

	// MaxChunk is the most body that a writer puts in one record.
	MaxChunk   = 16 << 20
	maxPayload = 128 << 20

	markerSize   = 6
	prefixSize   = markerSize + 4
	checksumSize = 4
	// Overhead is the most that a record adds to its id and data.
	Overhead = prefixSize + 2 + 2*binary.MaxVarintLen64 + checksumSize
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Kind is the type of a record.
type Kind byte

// Each kind but the first is a row of the tape.
const (
	Segment Kind = iota + 1
	Request
	RequestChunk
	Response
	Chunk
	Loss
	End
)

// A Record is one thing that happened.
type Record struct {
	Kind Kind
	// Exchange is an id of at most 255 bytes.
	Exchange []byte
	Seq      int64
	Offset   time.Duration
	// Data is a chunk's bytes, a segment's name, or else the JSON of [Details].
	Data []byte
}

// Details are the columns of a row other than a chunk, under the keys of the
// tape's text form.
type Details struct {
	StartUnixNS   int64             `json:"start_unix_ns,omitzero"`
	Protocol      string            `json:"protocol,omitzero"`
	Method        string            `json:"method,omitzero"`
	Target        string            `json:"target,omitzero"`
	URL           string            `json:"url,omitzero"`
	Headers       []Header          `json:"headers,omitzero"`
	Labels        map[string]string `json:"labels,omitzero"`
	Source        string            `json:"source,omitzero"`
	Host          string            `json:"host,omitzero"`
	Recorder      string            `json:"recorder,omitzero"`
	Fidelity      string            `json:"fidelity,omitzero"`
	Scrubbed      *bool             `json:"scrubbed,omitzero"`
	SampleRate    *float64          `json:"sample_rate,omitzero"`
	Part          *int32            `json:"part,omitzero"`
	Status        int               `json:"status,omitzero"`
	SentNS        *int64            `json:"sent_ns,omitzero"`
	BlockedNS     *int64            `json:"blocked_ns,omitzero"`
	Outcome       string            `json:"outcome,omitzero"`
	Error         string            `json:"error,omitzero"`
	LostExchanges *int64            `json:"lost_exchanges,omitzero"`
	LostBytes     *int64            `json:"lost_bytes,omitzero"`
}

// A Header is one header line, as in the tape, whose package imports this one.
type Header struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// A Marker starts every record of one journal, so that a reader finds its
// place again after damage. Most of it is random, so that a journal sent as
// somebody's prompt is not taken for records.
type Marker [markerSize]byte

const markerStart = "\xf5J"

// NewMarker returns a marker for a new journal.
func NewMarker() (m Marker) {
	copy(m[:], markerStart)
	_, _ = rand.Read(m[len(markerStart):]) // it never fails
	return m
}

// Header returns the start of a journal.
func (m Marker) Header(segment string) []byte {
	return m.Append([]byte(firstLine), Record{Kind: Segment, Data: []byte(segment)})
}

// Append encodes r onto dst.
func (m Marker) Append(dst []byte, r Record) []byte {
	start := len(dst)
	dst = append(dst, m[:]...)
	dst = append(dst, 0, 0, 0, 0) // the length, which is filled in below
	dst = append(dst, byte(r.Kind), byte(len(r.Exchange)))
	dst = append(dst, r.Exchange...)
	dst = binary.AppendUvarint(dst, uint64(r.Seq))
	dst = binary.AppendUvarint(dst, uint64(r.Offset))
	dst = append(dst, r.Data...)
	binary.LittleEndian.PutUint32(dst[start+markerSize:], uint32(len(dst)-start-prefixSize))
	return binary.LittleEndian.AppendUint32(dst, crc32.Checksum(dst[start:], castagnoli))
}

// frameSize returns the size of the record that starts with prefix, or 0 if that is absurd.
func frameSize(prefix []byte) int {
	payload := binary.LittleEndian.Uint32(prefix[markerSize:])
	if payload > maxPayload {
		return 0
	}
	return prefixSize + int(payload) + checksumSize
}

func intact(frame []byte) bool {
	end := len(frame) - checksumSize
	return crc32.Checksum(frame[:end], castagnoli) == binary.LittleEndian.Uint32(frame[end:])
}

// decode parses a whole frame. The record borrows its bytes.
func decode(frame []byte) (r Record, ok bool) {
	payload := frame[prefixSize : len(frame)-checksumSize]
	if len(payload) < 2 || len(payload) < 2+int(payload[1]) {
		return r, false
	}
	idEnd := 2 + int(payload[1])
	r.Kind = Kind(payload[0])
	r.Exchange = payload[2:idEnd]
	payload = payload[idEnd:]
	seq, n := binary.Uvarint(payload)
	if n <= 0 {
		return r, false
	}
	offset, m := binary.Uvarint(payload[n:])
	if m <= 0 {
		return r, false
	}
	r.Seq = int64(seq)
	r.Offset = time.Duration(offset)
	r.Data = slices.Clip(payload[n+m:])
	return r, true
}
