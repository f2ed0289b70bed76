package tape

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
)

const (
	// A page of replies stays in a core's cache while it is analysed. A page of
	// prompts is larger, since compression finds a repeated prompt only within one page.
	pageBytes       = 1 << 20
	promptPageBytes = 16 << 20
	// A row group is the unit of parallel reading and of looking up one exchange.
	groupBytes     = 32 << 20
	groupExchanges = 4096
	// A long exchange is written in batches of rows, so that it takes no more memory than a short one.
	batchBytes = pageBytes / 2
	// rowOverhead stands for the columns besides data, in the size of a batch or a group.
	rowOverhead = 32
	// bloomBits gives about one false hit in 1,000 row groups.
	bloomBits = 17
)

// NewParquetWriter returns a writer of Parquet. The segment name, which may be
// empty, lets readers recognise copies of one recorded file.
func NewParquetWriter(w io.Writer, segment string) *Writer {
	options := []parquet.WriterOption{
		tapeSchema(),
		parquet.Compression(newCodec()),
		parquet.PageBufferSize(pageBytes),
		parquet.DefaultEncodingFor(parquet.Int64, &parquet.DeltaBinaryPacked),
		parquet.BloomFilters(parquet.SplitBlockFilter(bloomBits, "exchange")),
		// Bounds would copy prompts into the page headers and the footer.
		parquet.SkipPageBounds("data"),
		parquet.SkipPageStatistics("data"),
		parquet.DataPageStatistics(false),
		parquet.KeyValueMetadata(versionKey, strconv.Itoa(Version)),
	}
	if segment != "" {
		options = append(options, parquet.KeyValueMetadata(segmentKey, segment))
	}
	return &Writer{&parquetWriter{file: parquet.NewGenericWriter[any](w, options...), columns: tapeColumns()}}
}

type parquetWriter struct {
	file    *parquet.GenericWriter[any]
	columns map[string][]parquet.LeafColumn
	err     error

	// batch is the rows of one exchange that are being written, and withDetails the positions of those that have details.
	batch       []row
	withDetails []int
	values      []parquet.Value
	// nulls is all nulls between uses, so a column of details need set only its few values.
	nulls []parquet.Value

	page  dataPage
	group groupSize
	// groups has an entry of the groupsKey metadata for each finished row group.
	groups []string
}

type groupSize struct{ bytes, rows, exchanges int }

// A dataPage holds values of the data column until they make a page.
type dataPage struct {
	bytes       []byte
	values      []parquet.Value
	promptBytes int
}

func (p *dataPage) isFull() bool {
	replyBytes := len(p.bytes) - p.promptBytes
	return replyBytes >= p.promptBytes+pageBytes || len(p.bytes) >= promptPageBytes
}

func (w *parquetWriter) write(x *Exchange) error {
	rows, size := 0, 0
	for r := range x.rows() {
		if size >= batchBytes {
			rows += w.writeBatch(x, rows)
			size = 0
		}
		w.batch = append(w.batch, r)
		size += len(r.data) + rowOverhead
	}
	if len(w.batch) == 0 {
		return w.err
	}
	w.writeBatch(x, rows)
	w.group.exchanges++
	if w.group.bytes >= groupBytes || w.group.exchanges >= groupExchanges {
		w.endGroup()
	}
	return w.err
}

// writeBatch writes the rows that follow x's first rowsBefore, and returns how many they were.
func (w *parquetWriter) writeBatch(x *Exchange, rowsBefore int) int {
	w.writeCommonColumns(x, x.FirstSeq+int64(rowsBefore))
	w.writeData()
	w.withDetails = w.withDetails[:0]
	for i, r := range w.batch {
		w.group.bytes += len(r.data) + rowOverhead
		if r.details != nil {
			w.withDetails = append(w.withDetails, i)
		}
	}
	for _, column := range scalarColumns {
		w.writeDetail(column)
	}
	for _, column := range pairsColumns {
		w.writePairs(column)
	}

	rows := len(w.batch)
	w.group.rows += rows
	clear(w.batch)
	w.batch = w.batch[:0]
	return rows
}

func (w *parquetWriter) writeCommonColumns(x *Exchange, firstSeq int64) {
	start := parquet.NullValue()
	if !x.Start.IsZero() {
		start = parquet.Int64Value(x.Start.UnixNano())
	}
	w.writeConstant("exchange", stringValue(x.ID))
	w.writeScalar("seq", func(i int) parquet.Value { return parquet.Int64Value(firstSeq + int64(i)) })
	w.writeScalar("kind", func(i int) parquet.Value { return kindValues[w.batch[i].kind] })
	w.writeConstant("start_unix_ns", start)
	w.writeScalar("offset_ns", func(i int) parquet.Value {
		if offset := w.batch[i].offset; offset.Known {
			return parquet.Int64Value(int64(offset.Duration))
		}
		return parquet.NullValue()
	})
}

// writeData holds values back until they make a page, whose size depends on what is in it.
func (w *parquetWriter) writeData() {
	leaf := w.columns["data"][0]
	page := &w.page
	for _, r := range w.batch {
		value := parquet.NullValue()
		if r.data != nil {
			start := len(page.bytes)
			page.bytes = append(page.bytes, r.data...)
			value = parquet.ByteArrayValue(page.bytes[start:])
		}
		page.values = append(page.values, inColumn(value, &leaf))
		if r.kind == kindRequest || r.kind == kindRequestChunk {
			page.promptBytes += len(r.data)
		}
	}
	if page.isFull() {
		w.endPage()
	}
}

func (w *parquetWriter) endPage() {
	if len(w.page.values) > 0 {
		w.writeValues(w.columns["data"][0], w.page.values)
	}
	clear(w.page.values)
	w.page = dataPage{bytes: w.page.bytes[:0], values: w.page.values[:0]}
}

var kindValues = func() (values [kindUnknown]parquet.Value) {
	for k, name := range kindNames {
		values[k] = stringValue(name)
	}
	return values
}()

func (w *parquetWriter) writeScalar(name string, value func(row int) parquet.Value) {
	leaf := w.columns[name][0]
	for i := range w.batch {
		w.values = append(w.values, inColumn(value(i), &leaf))
	}
	w.flushValues(leaf)
}

func (w *parquetWriter) writeConstant(name string, v parquet.Value) {
	leaf := w.columns[name][0]
	w.repeat(inColumn(v, &leaf), len(w.batch))
	w.flushValues(leaf)
}

// inColumn gives a value the index and definition level of a scalar column.
func inColumn(v parquet.Value, scalar *parquet.LeafColumn) parquet.Value {
	if v.IsNull() {
		return v.Level(0, 0, scalar.ColumnIndex)
	}
	return v.Level(0, scalar.MaxDefinitionLevel, scalar.ColumnIndex)
}

func (w *parquetWriter) repeat(v parquet.Value, times int) {
	run := extend(&w.values, times)
	for i := range run {
		run[i] = v
	}
}

// writeDetail touches only the few rows on which the column is not null.
func (w *parquetWriter) writeDetail(column scalarColumn) {
	leaf := w.columns[column.name][0]
	w.nulls = slices.Grow(w.nulls[:0], len(w.batch))[:len(w.batch)]
	for _, i := range w.withDetails {
		if v := column.get(w.batch[i].details); !v.IsNull() {
			w.nulls[i] = inColumn(v, &leaf)
		}
	}
	w.writeValues(leaf, w.nulls)
	for _, i := range w.withDetails {
		w.nulls[i] = parquet.NullValue()
	}
}

// writePairs writes the leaf of names, and then that of values.
func (w *parquetWriter) writePairs(column pairsColumn) {
	for side, leaf := range w.columns[column.name] {
		null := parquet.NullValue().Level(0, 0, leaf.ColumnIndex)
		emptyList := parquet.NullValue().Level(0, 1, leaf.ColumnIndex)
		written := 0
		for _, row := range w.withDetails {
			pairs := column.get(w.batch[row].details)
			if pairs == nil {
				continue
			}
			w.repeat(null, row-written)
			written = row + 1
			if len(pairs) == 0 {
				w.values = append(w.values, emptyList)
			}
			for i, pair := range pairs {
				v := stringValue([]string{pair.Name, pair.Value}[side])
				repetition := min(i, 1) // 0 starts a row
				w.values = append(w.values, v.Level(repetition, leaf.MaxDefinitionLevel, leaf.ColumnIndex))
			}
		}
		w.repeat(null, len(w.batch)-written)
		w.flushValues(leaf)
	}
}

func (w *parquetWriter) flushValues(leaf parquet.LeafColumn) {
	w.writeValues(leaf, w.values)
	w.values = w.values[:0]
}

func (w *parquetWriter) writeValues(leaf parquet.LeafColumn, values []parquet.Value) {
	if w.err == nil {
		_, w.err = w.file.ColumnWriters()[leaf.ColumnIndex].WriteRowValues(values)
	}
}

func (w *parquetWriter) endGroup() {
	w.endPage()
	if w.err != nil || w.group.exchanges == 0 {
		return
	}
	w.err = w.file.Flush()
	w.groups = append(w.groups, fmt.Sprintf("%d:%d", w.group.rows, w.group.exchanges))
	w.group = groupSize{}
}

func (w *parquetWriter) close() error {
	w.endGroup()
	if w.err != nil {
		return w.err
	}
	w.file.SetKeyValueMetadata(groupsKey, strings.Join(w.groups, ","))
	return w.file.Close()
}
