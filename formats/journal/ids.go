package journal

import (
	"crypto/rand"
	"encoding/base32"
	"encoding/binary"
	"time"
)

// sortable keeps the order of the bytes it encodes.
var sortable = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

const timeSize, recorderSize = 8, 5

// NewRecorderID returns a random id.
func NewRecorderID() string {
	var random [recorderSize]byte
	_, _ = rand.Read(random[:]) // it never fails
	return sortable.EncodeToString(random[:])
}

// ExchangeID is a start time followed by the recorder's id.
func ExchangeID(unixNS int64, recorder string) []byte {
	return append(sortable.AppendEncode(nil, binary.BigEndian.AppendUint64(nil, uint64(unixNS))), recorder...)
}

// StartOf returns the time in an id that [ExchangeID] made.
func StartOf(id string) (start time.Time, ok bool) {
	length := sortable.EncodedLen(timeSize)
	if len(id) != length+sortable.EncodedLen(recorderSize) {
		return time.Time{}, false
	}
	nanoseconds, err := sortable.DecodeString(id[:length])
	if err != nil || len(nanoseconds) != timeSize {
		return time.Time{}, false
	}
	return time.Unix(0, int64(binary.BigEndian.Uint64(nanoseconds))), true
}
