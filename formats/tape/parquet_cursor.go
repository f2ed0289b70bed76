package tape

import (
	"bytes"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
)

// A cursor walks forward through the pages of one leaf column. Reading pages
// rather than rows is what makes a tape fast: values are not copied, and a run
// of nulls is skipped with one count.
//
// A cursor panics on a page that it cannot read, as parquet-go does on some
// corrupt ones; Section.Exchanges turns both into an error.
type cursor struct {
	groups  []parquet.RowGroup // those not yet begun
	column  int
	defined byte // the definition level of a value that is not null
	pages   parquet.Pages
	passed  []parquet.Page // may still be lent to the current exchange
	row     int64          // the row that the next slot starts
	openPage
}

// An openPage is a decoded page, and a place in it.
type openPage struct {
	page        parquet.Page
	definitions []byte
	repetitions []byte
	values      encoding.Values
	dictionary  parquet.Dictionary
	givenAway   bool

	// The values, in the one of these forms that suits the page, if any does.
	indexes  []int32
	integers []int64
	arrays   []byte
	offsets  []uint32

	slots int // the page's values, nulls included
	slot  int // the next of them
	value int // the next that is not null
}

func newCursor(groups []parquet.RowGroup, leaf parquet.LeafColumn) *cursor {
	return &cursor{groups: groups, column: leaf.ColumnIndex, defined: byte(leaf.MaxDefinitionLevel)}
}

// turnPage moves to the next page that has values, and reports whether there is one.
func (c *cursor) turnPage() bool {
	for {
		if c.pages == nil {
			if len(c.groups) == 0 {
				return false
			}
			c.pages = c.groups[0].ColumnChunks()[c.column].Pages()
			c.groups = c.groups[1:]
		}
		page, err := c.pages.ReadPage()
		switch {
		case errors.Is(err, io.EOF):
			_ = c.pages.Close()
			c.pages = nil
		case err != nil:
			panic(err)
		case page.NumValues() > 0:
			c.load(page)
			return true
		}
	}
}

func (c *cursor) mustTurnPage() {
	if !c.turnPage() {
		panic("a column has too few values")
	}
}

func (c *cursor) load(page parquet.Page) {
	if c.page != nil && !c.givenAway {
		c.passed = append(c.passed, c.page)
	}
	c.openPage = openPage{
		page:        page,
		definitions: page.DefinitionLevels(),
		repetitions: page.RepetitionLevels(),
		values:      page.Data(),
		dictionary:  page.Dictionary(),
		slots:       int(page.NumValues()),
	}
	switch {
	case c.dictionary != nil:
		c.indexes = c.values.Int32()
	case c.values.Kind() == encoding.Int64:
		c.integers = c.values.Int64()
	case c.values.Kind() == encoding.ByteArray:
		c.arrays, c.offsets = c.values.ByteArray()
	}
}

// release gives back the pages that the cursor has left behind.
func (c *cursor) release() {
	for _, page := range c.passed {
		parquet.Release(page)
	}
	c.passed = c.passed[:0]
}

// givePagesAway keeps the pages read so far from being reused, and leaves them to the garbage collector.
func (c *cursor) givePagesAway() {
	c.passed = nil
	c.givenAway = true
}

func (c *cursor) close() {
	c.release()
	if c.page != nil && !c.givenAway {
		parquet.Release(c.page)
	}
	if c.pages != nil {
		_ = c.pages.Close()
	}
}

// next consumes one row of a scalar column. It returns the position of its
// value in the page, or -1 for null.
func (c *cursor) next() int {
	if c.slot == c.slots {
		c.mustTurnPage()
	}
	c.slot++
	c.row++
	if c.defined > 0 && c.definitions[c.slot-1] != c.defined {
		return -1
	}
	c.value++
	return c.value - 1
}

// skipValues passes over n rows of the page that are known not to be null.
func (c *cursor) skipValues(n int) {
	c.slot += n
	c.value += n
	c.row += int64(n)
}

// skipTo passes over the rows before row.
func (c *cursor) skipTo(row int64) {
	for c.row < row {
		if c.slot == c.slots {
			c.mustTurnPage()
		}
		end := c.slot + int(min(row-c.row, int64(c.slots-c.slot)))
		if c.repetitions != nil {
			c.row += int64(bytes.Count(c.repetitions[c.slot:end], []byte{0}))
		} else {
			c.row += int64(end - c.slot)
		}
		if c.defined > 0 {
			c.value += bytes.Count(c.definitions[c.slot:end], []byte{c.defined})
		} else {
			c.value += end - c.slot
		}
		c.slot = end
	}
	for c.repetitions != nil && c.inList() {
		c.nextElement()
	}
}

// inList reports whether the next slot continues the list of the last row.
func (c *cursor) inList() bool {
	return (c.slot < c.slots || c.turnPage()) && c.repetitions[c.slot] != 0
}

// nextElement consumes a slot that does not start a row.
func (c *cursor) nextElement() int {
	c.row--
	return c.next()
}

// list appends the strings of the next row. They are absent when the row has
// no list, as opposed to an empty one.
func (c *cursor) list(to []string) (elements []string, present bool) {
	i := c.next()
	const emptyList = 1 // the definition level above that of a null list
	if level := c.definitions[c.slot-1]; level <= emptyList && level != c.defined {
		return to, level == emptyList
	}
	for {
		to = append(to, string(c.bytes(i)))
		if !c.inList() {
			return to, true
		}
		i = c.nextElement()
	}
}

// bytes lends the i'th value of the page. Null is nil.
func (c *cursor) bytes(i int) []byte {
	switch {
	case i < 0:
		return nil
	case c.arrays != nil:
		return c.arrays[c.offsets[i]:c.offsets[i+1]:c.offsets[i+1]]
	}
	v := c.at(i)
	if v.Kind() != parquet.ByteArray {
		return []byte(v.String())
	}
	if data := v.ByteArray(); len(data) > 0 {
		return data
	}
	return []byte{}
}

func (c *cursor) integer(i int) int64 {
	if c.integers != nil {
		return c.integers[i]
	}
	return asInt(c.at(i))
}

func (c *cursor) at(i int) parquet.Value {
	if c.dictionary != nil {
		return c.dictionary.Index(c.indexes[i])
	}
	switch c.values.Kind() {
	case encoding.Boolean:
		return parquet.BooleanValue(c.values.Boolean()[i/8]>>(i%8)&1 != 0)
	case encoding.Int32:
		return parquet.Int32Value(c.values.Int32()[i])
	case encoding.Int64:
		return parquet.Int64Value(c.integers[i])
	case encoding.Float:
		return parquet.FloatValue(c.values.Float()[i])
	case encoding.Double:
		return parquet.DoubleValue(c.values.Double()[i])
	case encoding.ByteArray:
		return parquet.ByteArrayValue(c.arrays[c.offsets[i]:c.offsets[i+1]])
	default:
		panic("a column has the unexpected type " + c.values.Kind().String())
	}
}

// repeats reports, cheaply and only where it is sure, that the i'th value of
// the page equals the one before it.
func (c *cursor) repeats(i int) bool {
	return i > 0 && c.indexes != nil && c.indexes[i] == c.indexes[i-1]
}

// repeatsAhead returns how many of the next rows, up to limit, surely have the value just read.
func (c *cursor) repeatsAhead(limit int) int {
	if c.indexes == nil || c.defined > 0 {
		return 0
	}
	last := c.indexes[c.value-1]
	ahead := c.indexes[c.value:min(c.value+limit, c.slots)]
	for n, index := range ahead {
		if index != last {
			return n
		}
	}
	return len(ahead)
}

// valuesAhead returns how many of the next rows, up to limit, are in the page and not null.
func (c *cursor) valuesAhead(limit int) int {
	n := min(limit, c.slots-c.slot)
	if c.defined > 0 {
		if null := bytes.IndexByte(c.definitions[c.slot:c.slot+n], 0); null >= 0 {
			return null
		}
	}
	return n
}
