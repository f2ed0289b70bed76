package tape

import (
	"fmt"
	"io"
	"iter"
	"slices"
	"time"
)

// Exchanges yields the section's exchanges. Damage ends the section.
func (s Section) Exchanges() iter.Seq2[*Exchange, error] {
	return func(yield func(*Exchange, error) bool) {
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
			if !yield(&r.x, nil) {
				return
			}
		}
	}
}

// A sectionReader assembles exchanges from columns. A cursor is nil where the
// file lacks the column, or has only nulls in it.
type sectionReader struct {
	section Section
	cursors []*cursor

	exchange, seq, kind, start, offset, data *cursor

	scalars []*cursor    // as in scalarColumns
	pairs   [][2]*cursor // as in pairsColumns
	strings [2][]string

	// The id and kind of the row at position row are read ahead of its other columns.
	row, rows int64
	id        string
	rowKind   kind
	idChanged bool

	x       Exchange
	details details
	seen    recentIDs
}

func newSectionReader(s Section) *sectionReader {
	r := &sectionReader{section: s, rows: s.Rows(), row: -1}
	open := func(name string, leaves, repetition int) (cursors [2]*cursor) {
		if column := s.file.columns[name]; len(column) == leaves && column[0].MaxRepetitionLevel == repetition {
			for i, leaf := range column {
				cursors[i] = newCursor(s.groups, leaf)
				r.cursors = append(r.cursors, cursors[i])
			}
		}
		return cursors
	}
	scalar := func(name string) *cursor { return open(name, 1, 0)[0] }
	r.exchange, r.seq, r.kind = scalar("exchange"), scalar("seq"), scalar("kind")
	r.start, r.offset, r.data = scalar("start_unix_ns"), scalar("offset_ns"), scalar("data")
	for _, column := range scalarColumns {
		var c *cursor
		if !s.allNull(column.name) {
			c = scalar(column.name)
		}
		r.scalars = append(r.scalars, c)
	}
	for _, column := range pairsColumns {
		r.pairs = append(r.pairs, open(column.name, 2, 1))
	}
	return r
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
				r.where(), cause, r.section.firstRow+r.rows-1)
		}
	}()
	for _, c := range r.cursors {
		c.release()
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
	r.x.FirstSeq, _ = r.integer(r.seq)
	lastSeq := r.x.FirstSeq
	for {
		r.addRow()
		if r.rowKind == kindChunk && r.section.ordered {
			r.addChunkRun()
		}
		r.advance()
		if r.row >= r.rows || r.idChanged || r.rowKind == kindRequest {
			return nil
		}
		if r.section.ordered {
			continue
		}
		if seq, ok := r.integer(r.seq); ok {
			if seq < lastSeq {
				return shuffled(r.where(), r.id)
			}
			lastSeq = seq
		}
	}
}

func (r *sectionReader) advance() {
	if r.row++; r.row >= r.rows {
		return
	}
	r.idChanged = false
	if i := r.exchange.next(); !r.exchange.repeats(i) {
		if id := r.exchange.bytes(i); string(id) != r.id {
			r.id, r.idChanged = string(id), true
		}
	}
	if i := r.kind.next(); !r.kind.repeats(i) {
		r.rowKind = parseKind(string(r.kind.bytes(i)))
	}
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
		r.details, next.details = details{}, &r.details
		r.readDetails(next.details)
	}
	r.x.add(next)
}

// addChunkRun adds, in one go, the timed chunks that follow the current one
// within the pages at hand. Most of a tape's rows are read here.
func (r *sectionReader) addChunkRun() {
	if r.offset == nil || r.offset.integers == nil || r.data.arrays == nil {
		return
	}
	n := r.data.valuesAhead(r.offset.valuesAhead(r.exchange.repeatsAhead(r.kind.repeatsAhead(r.kind.slots))))
	offsets, ends := r.offset.integers[r.offset.value:][:n], r.data.offsets[r.data.value:][:n+1]
	chunks, order, data := extend(&r.x.Chunks, n), extend(&r.x.order, n), r.data.arrays
	for i, ns := range offsets {
		c := &chunks[i]
		c.Offset.Duration, c.Offset.Known, c.Data, order[i] = time.Duration(ns), true, data[ends[i]:ends[i+1]:ends[i+1]], kindChunk
	}
	for _, c := range [...]*cursor{r.exchange, r.kind, r.offset, r.data} {
		c.slot, c.value, c.row = c.slot+n, c.value+n, c.row+int64(n)
	}
	r.row += int64(n)
}

// extend lengthens a slice by n elements, which it returns for the caller to fill.
func extend[T any](slice *[]T, n int) []T {
	length := len(*slice)
	*slice = slices.Grow(*slice, n)[:length+n]
	return (*slice)[length:]
}

func (r *sectionReader) readDetails(d *details) {
	for i := range scalarColumns {
		column, c := &scalarColumns[i], r.scalars[i]
		if c == nil || !slices.Contains(column.on, r.rowKind) {
			continue
		}
		if at := r.seek(c); at >= 0 {
			column.set(d, c.at(at))
		}
	}
	for i, column := range pairsColumns {
		if r.pairs[i][0] != nil {
			column.set(d, r.readPairs(r.pairs[i]))
		}
	}
}

func (r *sectionReader) readPairs(cursors [2]*cursor) Headers {
	var present bool
	for side, c := range cursors {
		c.skipTo(r.row)
		r.strings[side], present = c.list(r.strings[side][:0])
	}
	if !present {
		return nil
	}
	pairs := make(Headers, len(r.strings[0]))
	for i := range pairs {
		pairs[i] = Header{r.strings[0][i], r.strings[1][i]}
	}
	return pairs
}
