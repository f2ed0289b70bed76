package tape

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// ownPages reads a column in the form in which tokentape writes it: zstd, and pages of version 2.
// parquet-go would spell out the levels and indexes of every row, and copy each page of bytes once
// more after decompressing it. Reading the pages here spares both.
//
// A page is a header, the repetition levels, the definition levels, and then the compressed values.
type ownPages struct {
	leaf       parquet.LeafColumn
	footer     *format.ColumnMetaData
	column     *bufio.Reader
	headers    *thrift.Decoder
	dictionary encoding.Values
}

var ownEncodings = []format.Encoding{format.Plain, format.RLEDictionary, format.DeltaBinaryPacked, format.DeltaLengthByteArray}

// hasOwnPages reports whether the footer says that ownPages can read all of a column.
func hasOwnPages(footer *format.ColumnMetaData) bool {
	isOther := func(pages format.PageEncodingStats) bool {
		return pages.PageType != format.DataPageV2 && pages.PageType != format.DictionaryPage || !slices.Contains(ownEncodings, pages.Encoding)
	}
	return footer.Codec == format.Zstd && len(footer.EncodingStats) > 0 && !slices.ContainsFunc(footer.EncodingStats, isOther)
}

func newOwnPages(file io.ReaderAt, leaf parquet.LeafColumn, footer *format.ColumnMetaData) *ownPages {
	start := footer.DataPageOffset
	if footer.DictionaryPageOffset != 0 {
		start = footer.DictionaryPageOffset
	}
	size := footer.TotalCompressedSize
	column := bufio.NewReaderSize(io.NewSectionReader(file, start, size), int(min(size, readBufferBytes)))
	return &ownPages{leaf: leaf, footer: footer, column: column, headers: thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(column))}
}

func (*ownPages) close() {}

// pageMemory holds one decoded page, for as long as an exchange borrows from it.
type pageMemory struct {
	decompressed, decoded             []byte
	repetitions, definitions, indexes []run
	lengths                           []int32
	offsets                           []uint32
}

// columnMemory is pooled for each column, since their pages differ a thousandfold in size.
type columnMemory struct {
	// stored has buffers for a page as it is in the file, which is needed only until it is decoded.
	stored, pages sync.Pool
}

var freeMemory [32]columnMemory

func takeFrom[T any](pool *sync.Pool) *T {
	if reused, ok := pool.Get().(*T); ok {
		return reused
	}
	return new(T)
}

var errBadPage = errors.New("a page does not match its header")

func (r *ownPages) read() (page, error) {
	var header format.PageHeader
	if err := r.headers.Decode(&header); err != nil {
		return page{}, err
	}
	if !r.agreesWithFooter(&header) {
		return page{}, errBadPage
	}
	free := &freeMemory[r.leaf.ColumnIndex%len(freeMemory)]
	stored := takeFrom[[]byte](&free.stored)
	defer free.stored.Put(stored)
	*stored = resized(*stored, int(header.CompressedPageSize))
	if err := r.readStored(&header, *stored); err != nil {
		return page{}, err
	}
	if header.Type == format.DictionaryPage {
		return page{}, r.decodeDictionary(&header, *stored) // it has no slots, so the cursor reads on
	}
	memory := takeFrom[pageMemory](&free.pages)
	p, err := r.decode(&header, *stored, memory)
	p.release = func() { free.pages.Put(memory) }
	return p, err
}

// agreesWithFooter checks a header, which has no checksum.
func (r *ownPages) agreesWithFooter(header *format.PageHeader) bool {
	isItsKind := func(pages format.PageEncodingStats) bool {
		if pages.PageType == format.DictionaryPage {
			return header.Type == format.DictionaryPage && header.DictionaryPageHeader.Valid
		}
		layout := &header.DataPageHeaderV2.V
		return header.Type == format.DataPageV2 && layout.Encoding == pages.Encoding && layout.NumValues > 0
	}
	return slices.ContainsFunc(r.footer.EncodingStats, isItsKind) &&
		within(header.DataPageHeaderV2.V.NumValues, r.footer.NumValues) &&
		within(header.CompressedPageSize, r.footer.TotalCompressedSize) &&
		within(header.UncompressedPageSize, r.footer.TotalUncompressedSize)
}

// readStored reads the bytes that follow a header.
func (r *ownPages) readStored(header *format.PageHeader, stored []byte) error {
	if _, err := io.ReadFull(r.column, stored); err != nil {
		return fmt.Errorf("a page is cut short: %v", err) //nolint:errorlint // io.EOF would pass for the end of the column
	}
	hasChecksum := header.CRC != 0
	if hasChecksum && uint32(header.CRC) != crc32.ChecksumIEEE(stored) {
		return errors.New("a page has the wrong checksum")
	}
	return nil
}

func within(n int32, limit int64) bool { return n >= 0 && int64(n) <= limit }

func (r *ownPages) decodeDictionary(header *format.PageHeader, stored []byte) error {
	var memory pageMemory // it outlives the pages that use it, so it is not from a pool
	body, err := memory.decompress(stored, header)
	if err != nil {
		return err
	}
	r.dictionary, err = memory.decodeValues(body, 0, r.leaf.Node.Type(), format.Plain)
	return err
}

func (r *ownPages) decode(header *format.PageHeader, stored []byte, m *pageMemory) (p page, err error) {
	layout := &header.DataPageHeaderV2.V
	body, err := r.decodeLevels(layout, stored, m)
	if err != nil {
		return p, err
	}
	p = page{slots: layout.NumValues, repetitions: m.repetitions, definitions: m.definitions}
	count := layout.NumValues - layout.NumNulls
	if count == 0 {
		return p, nil
	}
	body, err = m.decompress(body, header)
	if err != nil {
		return p, err
	}
	switch layout.Encoding {
	case format.RLEDictionary:
		if len(body) == 0 {
			return p, errBadPage
		}
		width := int(body[0]) // of an index, in bits
		m.indexes, err = decodeRuns(m.indexes[:0], body[1:], width, count)
		p.isIndexed = true
		p.indexes = m.indexes
		p.values = r.dictionary
	case format.DeltaLengthByteArray:
		p.values, err = m.splitValues(body, int(count))
	default:
		p.values, err = m.decodeValues(body, int(count), r.leaf.Node.Type(), layout.Encoding)
	}
	return p, err
}

// decodeLevels returns what follows the levels.
func (r *ownPages) decodeLevels(layout *format.DataPageHeaderV2, stored []byte, m *pageMemory) (rest []byte, err error) {
	repetitionsEnd := layout.RepetitionLevelsByteLength
	definitionsEnd := repetitionsEnd + layout.DefinitionLevelsByteLength
	if !within(definitionsEnd, int64(len(stored))) || !within(repetitionsEnd, int64(definitionsEnd)) {
		return nil, errBadPage
	}
	m.repetitions, err = decodeRuns(m.repetitions[:0], stored[:repetitionsEnd], bits.Len(uint(r.leaf.MaxRepetitionLevel)), layout.NumValues)
	if err != nil {
		return nil, err
	}
	m.definitions, err = decodeRuns(m.definitions[:0], stored[repetitionsEnd:definitionsEnd], bits.Len(uint(r.leaf.MaxDefinitionLevel)), layout.NumValues)
	if err != nil {
		return nil, err
	}
	// A wrong count would shift the column against the others.
	rows := occurrences(m.repetitions, 0)
	values := occurrences(m.definitions, int32(r.leaf.MaxDefinitionLevel))
	if rows != layout.NumRows || values != layout.NumValues-layout.NumNulls {
		return nil, errBadPage
	}
	return stored[definitionsEnd:], nil
}

func (m *pageMemory) decompress(body []byte, header *format.PageHeader) (_ []byte, err error) {
	if isCompressed := header.DataPageHeaderV2.V.IsCompressed; isCompressed.Valid && !isCompressed.V {
		m.decompressed = append(m.decompressed[:0], body...)
		return m.decompressed, nil
	}
	m.decompressed, err = parquet.Zstd.Decode(resized(m.decompressed, int(header.UncompressedPageSize)), body)
	return m.decompressed, err
}

// decodeValues needs the count, which may be 0 for unknown, only to size its buffer.
func (m *pageMemory) decodeValues(body []byte, count int, t parquet.Type, e format.Encoding) (encoding.Values, error) {
	m.decoded = resized(m.decoded, t.EstimateDecodeSize(count, body, parquet.LookupEncoding(e)))
	values, err := t.Decode(t.NewValues(m.decoded[:0], m.offsets[:0]), body, parquet.LookupEncoding(e))
	m.decoded, m.offsets = values.Data()
	return values, err
}

// splitValues finds the values in a body that has their lengths and then their bytes. It leaves the bytes where they are.
func (m *pageMemory) splitValues(body []byte, count int) (_ encoding.Values, err error) {
	m.lengths, err = parquet.DeltaBinaryPacked.DecodeInt32(m.lengths, body)
	if err != nil {
		return encoding.Values{}, err
	}
	if len(m.lengths) != count {
		return encoding.Values{}, errBadPage
	}
	m.offsets = resized(m.offsets, count+1)
	total := 0
	for i, length := range m.lengths {
		m.offsets[i] = uint32(total)
		total += int(length)
		if length < 0 || total > len(body) {
			return encoding.Values{}, errBadPage
		}
	}
	m.offsets[count] = uint32(total)
	return encoding.ByteArrayValues(body[len(body)-total:], m.offsets), nil
}

// resized returns a buffer of that length, with any contents. A new one has room
// to spare, since the next page is seldom just the same size.
func resized[T any](buffer []T, length int) []T {
	if length > cap(buffer) {
		return make([]T, length, length+min(length/8, pageBytes))
	}
	return buffer[:length]
}
