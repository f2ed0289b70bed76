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
	// rowOverhead stands for the columns besides data, in the size of a group.
	rowOverhead = 32
	// bloomBits gives about one false hit in 1,000 row groups.
	bloomBits = 17
)

// NewParquetWriter returns a writer of Parquet. The segment name, which may be
// empty, lets readers recognise copies of one recorded file.
func NewParquetWriter(w io.Writer, segment string) *Writer {
	schema := parquet.NewSchema("tape", parquet.SchemaOf(parquetRow{}))
	options := []parquet.WriterOption{
		schema,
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
	pw := &parquetWriter{file: parquet.NewGenericWriter[any](w, options...), columns: map[string][]parquet.LeafColumn{}}
	for _, field := range schema.Fields() {
		pw.columns[field.Name()] = leaves(schema, field.Name())
	}
	return &Writer{pw}
}

type parquetWriter struct {
	file    *parquet.GenericWriter[any]
	columns map[string][]parquet.LeafColumn
	err     error

	rows   []row
	values []parquet.Value
	// detailed are the rows that have details, and nulls is a run of nulls to put them in.
	detailed []int
	nulls    []parquet.Value

	page   dataPage
	group  struct{ bytes, rows, exchanges int }
	groups []string
}

type dataPage struct {
	bytes   []byte
	values  []parquet.Value
	prompts int // how many of the bytes are of requests
}

func (w *parquetWriter) write(x *Exchange) error {
	w.rows = slices.AppendSeq(w.rows[:0], x.rows())
	if len(w.rows) == 0 {
		return w.err
	}
	w.writeCommonColumns(x)
	w.detailed = w.detailed[:0]
	for i, r := range w.rows {
		if r.details != nil {
			w.detailed = append(w.detailed, i)
		}
	}
	for _, column := range scalarColumns {
		w.writeDetail(column)
	}
	for _, column := range pairsColumns {
		w.writePairs(column)
	}

	w.group.exchanges++
	w.group.rows += len(w.rows)
	for _, r := range w.rows {
		w.group.bytes += len(r.data) + rowOverhead
	}
	clear(w.rows)
	if w.group.bytes >= groupBytes || w.group.exchanges >= groupExchanges {
		w.endGroup()
	}
	return w.err
}

func (w *parquetWriter) writeCommonColumns(x *Exchange) {
	id, start := stringValue(x.ID), parquet.NullValue()
	if !x.Start.IsZero() {
		start = parquet.Int64Value(x.Start.UnixNano())
	}
	w.writeConstant("exchange", id)
	w.writeScalar("seq", func(i int) parquet.Value { return parquet.Int64Value(x.FirstSeq + int64(i)) })
	w.writeScalar("kind", func(i int) parquet.Value { return kindValues[w.rows[i].kind] })
	w.writeConstant("start_unix_ns", start)
	w.writeScalar("offset_ns", func(i int) parquet.Value {
		if offset := w.rows[i].offset; offset.Known {
			return parquet.Int64Value(int64(offset.Duration))
		}
		return parquet.NullValue()
	})
	w.writeData(x)
}

// writeData holds values back until they make a page, whose size depends on what is in it.
func (w *parquetWriter) writeData(x *Exchange) {
	leaf, page := w.columns["data"][0], &w.page
	null := parquet.NullValue().Level(0, 0, leaf.ColumnIndex)
	for _, r := range w.rows {
		v := null
		if r.data != nil {
			page.bytes = append(page.bytes, r.data...)
			v = parquet.ByteArrayValue(page.bytes[len(page.bytes)-len(r.data):]).Level(0, 1, leaf.ColumnIndex)
		}
		page.values = append(page.values, v)
	}
	page.prompts += len(x.Request.Data) + dataSize(x.RequestChunks)
	if replies := len(page.bytes) - page.prompts; replies-page.prompts >= pageBytes || len(page.bytes) >= promptPageBytes {
		w.endPage()
	}
}

func (w *parquetWriter) endPage() {
	if w.err == nil && len(w.page.values) > 0 {
		_, w.err = w.file.ColumnWriters()[w.columns["data"][0].ColumnIndex].WriteRowValues(w.page.values)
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
	for i := range w.rows {
		w.values = append(w.values, levelled(value(i), &leaf))
	}
	w.flushValues(leaf)
}

func (w *parquetWriter) writeConstant(name string, v parquet.Value) {
	leaf := w.columns[name][0]
	w.repeat(levelled(v, &leaf), len(w.rows))
	w.flushValues(leaf)
}

func levelled(v parquet.Value, scalar *parquet.LeafColumn) parquet.Value {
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
	w.nulls = slices.Grow(w.nulls[:0], len(w.rows))[:len(w.rows)]
	for _, i := range w.detailed {
		if v := column.get(w.rows[i].details); !v.IsNull() {
			w.nulls[i] = v.Level(0, leaf.MaxDefinitionLevel, leaf.ColumnIndex)
		}
	}
	if w.err == nil {
		_, w.err = w.file.ColumnWriters()[leaf.ColumnIndex].WriteRowValues(w.nulls)
	}
	for _, i := range w.detailed {
		w.nulls[i] = parquet.NullValue()
	}
}

func (w *parquetWriter) writePairs(column pairsColumn) {
	for side, leaf := range w.columns[column.name] {
		null, written := parquet.NullValue().Level(0, 0, leaf.ColumnIndex), 0
		for _, row := range w.detailed {
			pairs := column.get(w.rows[row].details)
			if pairs == nil {
				continue
			}
			w.repeat(null, row-written)
			written = row + 1
			if len(pairs) == 0 {
				w.values = append(w.values, parquet.NullValue().Level(0, 1, leaf.ColumnIndex))
			}
			for i, pair := range pairs {
				v := stringValue([]string{pair.Name, pair.Value}[side])
				w.values = append(w.values, v.Level(min(i, 1), leaf.MaxDefinitionLevel, leaf.ColumnIndex))
			}
		}
		w.repeat(null, len(w.rows)-written)
		w.flushValues(leaf)
	}
}

func (w *parquetWriter) flushValues(leaf parquet.LeafColumn) {
	if w.err == nil {
		_, w.err = w.file.ColumnWriters()[leaf.ColumnIndex].WriteRowValues(w.values)
	}
	w.values = w.values[:0]
}

func (w *parquetWriter) endGroup() {
	if w.endPage(); w.err != nil || w.group.exchanges == 0 {
		return
	}
	w.err = w.file.Flush()
	w.groups = append(w.groups, fmt.Sprintf("%d:%d", w.group.rows, w.group.exchanges))
	w.group.bytes, w.group.rows, w.group.exchanges = 0, 0, 0
}

func (w *parquetWriter) close() error {
	if w.endGroup(); w.err != nil {
		return w.err
	}
	w.file.SetKeyValueMetadata(groupsKey, strings.Join(w.groups, ","))
	return w.file.Close()
}
