package tape

import (
	"encoding/binary"
	"errors"
)

// A run is one number, many times in a row. A page's levels and dictionary indexes are
// kept as runs, since most of a tape's columns change only between exchanges. Reading
// those columns then takes time for each exchange, and none for each chunk.
type run struct{ value, length int32 }

// appendRun adds to the last run where it can.
func appendRun(to []run, value, length int32) []run {
	if last := len(to) - 1; last >= 0 && to[last].value == value {
		to[last].length += length
		return to
	}
	return append(to, run{value, length})
}

func runsOf[Number byte | int32](numbers []Number) (runs []run) {
	for _, number := range numbers {
		runs = appendRun(runs, int32(number), 1)
	}
	return runs
}

// occurrences counts how often the runs have a value.
func occurrences(runs []run, value int32) (n int32) {
	for _, r := range runs {
		if r.value == value {
			n += r.length
		}
	}
	return n
}

var errBadRuns = errors.New("a page's levels or indexes are cut short")

// decodeRuns appends count numbers of width bits each, from Parquet's hybrid of
// run-length encoding and bit packing. Numbers of no bits take no bytes.
func decodeRuns(to []run, encoded []byte, width int, count int32) ([]run, error) {
	if width == 0 && count > 0 {
		return append(to, run{0, count}), nil
	}
	for count > 0 {
		header, headerSize := binary.Uvarint(encoded)
		isPacked := header&1 == 1
		length := header >> 1
		size := (width + 7) / 8
		if isPacked { // in groups of eight numbers
			length = min(length, uint64(len(encoded)))
			size = int(length) * width
			length *= 8
		}
		if headerSize <= 0 || size > len(encoded)-headerSize {
			return to, errBadRuns
		}
		body := encoded[headerSize:][:size]
		encoded = encoded[headerSize+size:]

		n := int32(min(length, uint64(count))) // the last group is padded
		count -= n
		if isPacked {
			to = appendPacked(to, body, width, n)
		} else if n > 0 {
			var value [4]byte
			copy(value[:], body)
			to = appendRun(to, int32(binary.LittleEndian.Uint32(value[:])), n)
		}
	}
	return to, nil
}

// appendPacked appends numbers that are packed from the lowest bit of each byte up.
func appendPacked(to []run, packed []byte, width int, count int32) []run {
	var pending uint64
	pendingBits := 0
	for range count {
		for ; pendingBits < width; pendingBits += 8 {
			pending |= uint64(packed[0]) << pendingBits
			packed = packed[1:]
		}
		to = appendRun(to, int32(pending&(1<<width-1)), 1)
		pending >>= width
		pendingBits -= width
	}
	return to
}

// A runReader walks forward through runs. It panics past their end.
type runReader struct {
	// left is what remains of the run that was read last.
	left  run
	later []run
}

// peek returns the next number, and how often it comes in a row.
func (r *runReader) peek() run {
	if r.left.length == 0 {
		r.left = r.later[0]
		r.later = r.later[1:]
	}
	return r.left
}

func (r *runReader) next() int32 {
	value := r.peek().value
	r.left.length--
	return value
}

// last returns the number that was just read. It holds until the next peek, as does repeatsOfLast.
func (r *runReader) last() int32 { return r.left.value }

// repeatsOfLast returns how many more times in a row that number comes.
func (r *runReader) repeatsOfLast() int32 { return r.left.length }

func (r *runReader) skip(n int32) {
	for n > 0 {
		step := min(n, r.peek().length)
		r.left.length -= step
		n -= step
	}
}
