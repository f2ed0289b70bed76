package tape

import (
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"time"
)

// Exchanges yields the section's exchanges. Damage ends the section.
func (s Section) Exchanges() iter.Seq2[*Exchange, error] {
	return func(yield func(*Exchange, error) bool) {
		if s.firstRow == 0 && len(s.file.unreadable) > 0 && !yield(nil, unreadableColumns(s.file.unreadable)) {
			return
		}
		r := newSectionReader(s)
		defer r.close()
		for {
			err := r.readExchange()
			if err == io.EOF { //nolint:errorlint // readExchange never wraps it
				return
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(r.result(), nil) {
				return
			}
		}
	}
}

func unreadableColumns(names []string) error {
	return damagef("%s: another program changed the column's type, so it was not read; "+
		`keep the types of a tape's columns, in pandas with dtype_backend="pyarrow"`, strings.Join(names, ", "))
}

// A sectionReader assembles exchanges from columns. A cursor is nil where the
// file lacks the column, or has only nulls in it.
type sectionReader struct {
	section Section
	cursors []*cursor

	exchange, seq, kind, start, offset, data *cursor

	// scalars has, for each kind of row, the columns that the file has of it.
	scalars [kindUnknown][]scalarReader
	pairs   []pairsReader // as in pairsColumns

	// The id and kind of the row at position row are read ahead of its other columns.
	row, rows int64
	id        string
	rowKind   kind
	idChanged bool

	x       Exchange
	details details
	seen    recentIDs
	strings recentStrings
}

// A scalarReader reads one of a row's details.
type scalarReader struct {
	cursor *cursor
	set    setDetail
}

func newSectionReader(s Section) *sectionReader {
	r := &sectionReader{section: s, rows: s.Rows(), row: -1}
	r.exchange = r.openScalar("exchange")
	r.seq = r.openScalar("seq")
	r.kind = r.openScalar("kind")
	r.start = r.openScalar("start_unix_ns")
	r.offset = r.openScalar("offset_ns")
	r.data = r.openScalar("data")
	for _, column := range scalarColumns {
		if s.allNull(column.name) {
			continue
		}
		reader := scalarReader{cursor: r.openScalar(column.name), set: column.set}
		for _, k := range column.on {
			r.scalars[k] = append(r.scalars[k], reader)
		}
	}
	for _, column := range pairsColumns {
		leaves := s.file.columns[column.name]
		r.pairs = append(r.pairs, pairsReader{shape: shapeOf(leaves), leaves: leaves, cursors: r.open(column.name)})
	}
	return r
}

// open returns a cursor for each leaf of a column.
func (r *sectionReader) open(name string) (cursors []*cursor) {
	for _, leaf := range r.section.file.columns[name] {
		cursors = append(cursors, newCursor(r.section.groups, leaf, &r.strings))
	}
	r.cursors = append(r.cursors, cursors...)
	return cursors
}

func (r *sectionReader) openScalar(name string) *cursor {
	if cursors := r.open(name); cursors != nil {
		return cursors[0]
	}
	return nil
}

func (r *sectionReader) close() {
	for _, c := range r.cursors {
		c.close()
	}
}

func (r *sectionReader) where() string {
	return fmt.Sprint("row ", r.section.firstRow+max(r.row, 0))
}

// readExchange fills r.x, or returns io.EOF.
func (r *sectionReader) readExchange() (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = damagef("%s: unreadable Parquet data (%v), so rows up to %d were skipped; copy the file again",
				r.where(), describePanic(cause), r.section.firstRow+r.rows-1)
		}
	}()
	for _, c := range r.cursors {
		c.releasePassed()
	}
	if r.row < 0 {
		r.advance()
	}
	for r.row < r.rows && r.rowKind == kindUnknown {
		r.advance()
	}
	if r.row >= r.rows {
		return io.EOF
	}
	if !r.section.ordered && r.seen.resumed(r.id) && r.rowKind != kindRequest {
		return shuffled(r.where(), r.id)
	}

	r.x.reset(r.id)
	if start, ok := r.integer(r.start); ok {
		r.x.Start = time.Unix(0, start)
	}
	r.addRow()
	// Only a later part, or an exchange that lost its start, begins past 0. So most sections never decode the column.
	if !r.section.ordered || r.rowKind != kindRequest || r.x.part() > 0 {
		r.x.FirstSeq, _ = r.integer(r.seq)
	}
	lastSeq := r.x.FirstSeq
	for {
		if r.rowKind == kindChunk && r.section.ordered {
			r.addChunkRun()
		}
		r.advance()
		if r.row >= r.rows || r.idChanged || r.rowKind == kindRequest {
			return nil
		}
		if !r.section.ordered {
			seq, known := r.integer(r.seq)
			if known && seq < lastSeq {
				return shuffled(r.where(), r.id)
			}
			lastSeq = max(lastSeq, seq)
		}
		r.addRow()
	}
}

// result lends the exchange that was read, or gives it away if it is a part.
// A large part takes its pages with it, which spares a copy.
func (r *sectionReader) result() *Exchange {
	switch {
	case !r.x.InParts():
		return &r.x
	case dataSize(r.x.Chunks) < promptPageBytes:
		return r.x.Clone()
	}
	r.data.givePagesAway()
	return r.x.detach()
}

func (r *sectionReader) advance() {
	r.row++
	if r.row >= r.rows {
		return
	}
	r.idChanged = false
	id := r.exchange.bytes(r.exchange.next())
	if string(id) != r.id {
		r.id = string(id)
		r.idChanged = true
	}
	r.rowKind = parseKind(string(r.kind.bytes(r.kind.next())))
}

// seek reads the current row of a column, and returns the position of its value or -1.
func (r *sectionReader) seek(c *cursor) int {
	if c == nil {
		return -1
	}
	if c.row < r.row {
		c.skipTo(r.row)
	}
	return c.next()
}

func (r *sectionReader) integer(c *cursor) (int64, bool) {
	if i := r.seek(c); i >= 0 {
		return c.integer(i), true
	}
	return 0, false
}

func (r *sectionReader) addRow() {
	ns, known := r.integer(r.offset)
	next := row{kind: r.rowKind, offset: Offset{time.Duration(ns), known}, data: r.data.bytes(r.seek(r.data))}
	if next.kind.hasDetails() {
		r.details = details{}
		next.details = &r.details
		r.readDetails(next.details)
	}
	r.x.add(next)
}

// addChunkRun adds, in one go, the timed chunks that follow the current one
// within the pages at hand. Most of a tape's rows are read here.
func (r *sectionReader) addChunkRun() {
	if r.offset == nil || r.offset.integers == nil || r.data.arrays == nil || r.offset.isIndexed || r.data.isIndexed {
		return
	}
	n := int(min(r.kind.repeatsAhead(), r.exchange.repeatsAhead(), r.offset.valuesAhead(), r.data.valuesAhead()))
	if n == 0 {
		return
	}
	offsets := r.offset.integers[r.offset.value:][:n]
	bounds := r.data.offsets[r.data.value:][:n+1]
	data := r.data.arrays
	r.reserveChunks(n)
	chunks := extend(&r.x.Chunks, n)
	order := extend(&r.x.order, n)
	for i, ns := range offsets {
		c := &chunks[i] // filling it in place is quicker than copying it in
		c.Offset.Duration = time.Duration(ns)
		c.Offset.Known = true
		c.Data = data[bounds[i]:bounds[i+1]:bounds[i+1]]
		order[i] = kindChunk
	}
	for _, c := range [...]*cursor{r.exchange, r.kind, r.offset, r.data} {
		c.skipSlots(int32(n))
	}
	r.row += int64(n)
}

// reserveChunks grows a long stream's chunks in few steps, as append's many
// would leave four times their size in garbage. The rows that remain bound it.
func (r *sectionReader) reserveChunks(n int) {
	const many = 1 << 14
	have := len(r.x.Chunks)
	if have >= many && have+n > cap(r.x.Chunks) {
		r.x.Chunks = slices.Grow(r.x.Chunks, int(min(max(r.rows-r.row, 0), 15*int64(have))))
	}
}

// extend lengthens a slice by n elements, which it returns for the caller to fill.
func extend[T any](slice *[]T, n int) []T {
	length := len(*slice)
	*slice = slices.Grow(*slice, n)[:length+n]
	return (*slice)[length:]
}

func (r *sectionReader) readDetails(d *details) {
	for _, scalar := range r.scalars[r.rowKind] {
		if at := r.seek(scalar.cursor); at >= 0 {
			scalar.set(d, scalar.cursor, at)
		}
	}
	for i, column := range pairsColumns {
		column.set(d, r.pairs[i].read(r.row))
	}
}
