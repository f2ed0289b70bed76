package tape

import (
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
)

// A cursor walks forward through the pages of one leaf column. Reading pages
// rather than rows is what makes a tape fast: values are not copied, and a run
// of nulls is skipped in one step.
//
// A cursor panics on a page that it cannot read, as parquet-go does on some
// corrupt ones; Section.Exchanges turns both into an error.
type cursor struct {
	groups  []rowGroup // those not yet begun
	leaf    parquet.LeafColumn
	defined int32 // the definition level of a value that is not null
	pages   pageReader
	passed  []func() // these release pages that may still be lent to the current exchange
	row     int64    // the row that the next slot starts
	strings *recentStrings
	openPage
}

// An openPage is a place in a page.
type openPage struct {
	slotsLeft                         int32
	definitions, repetitions, indexes runReader
	isIndexed                         bool
	// value is the position of the next value that is not null, unless the page is indexed.
	value  int
	values encoding.Values
	// The values again, in the one of these forms that suits them, if any does.
	integers []int64
	arrays   []byte
	offsets  []uint32
	// release is nil if the page has been given away.
	release func()
}

func newCursor(groups []rowGroup, leaf parquet.LeafColumn, strings *recentStrings) *cursor {
	return &cursor{groups: groups, leaf: leaf, defined: int32(leaf.MaxDefinitionLevel), strings: strings}
}

// turnPage moves to the next page that has values, and reports whether there is one.
func (c *cursor) turnPage() bool {
	for {
		if c.pages == nil {
			if len(c.groups) == 0 {
				return false
			}
			c.pages = c.groups[0].pagesOf(c.leaf)
			c.groups = c.groups[1:]
		}
		next, err := c.pages.read()
		switch {
		case errors.Is(err, io.EOF):
			c.pages.close()
			c.pages = nil
		case err != nil:
			panic(err)
		case next.slots > 0:
			c.load(next)
			return true
		}
	}
}

func (c *cursor) mustHaveSlot() {
	if c.slotsLeft == 0 && !c.turnPage() {
		panic("a column has too few values")
	}
}

func (c *cursor) load(p page) {
	c.leavePage()
	c.openPage = openPage{
		slotsLeft:   p.slots,
		definitions: runReader{later: p.definitions},
		repetitions: runReader{later: p.repetitions},
		indexes:     runReader{later: p.indexes},
		isIndexed:   p.isIndexed,
		values:      p.values,
		release:     p.release,
	}
	// Clipped, a position past the end panics and cannot read what an earlier page left there.
	switch p.values.Kind() {
	case encoding.Int64:
		c.integers = slices.Clip(p.values.Int64())
	case encoding.ByteArray:
		c.arrays, c.offsets = p.values.ByteArray()
		c.offsets = slices.Clip(c.offsets)
	}
}

func (c *cursor) leavePage() {
	if c.release != nil {
		c.passed = append(c.passed, c.release)
	}
}

// releasePassed gives back the pages that the cursor has left behind.
func (c *cursor) releasePassed() {
	for _, release := range c.passed {
		release()
	}
	clear(c.passed)
	c.passed = c.passed[:0]
}

// givePagesAway keeps the pages read so far from being reused, and leaves them to the garbage collector.
func (c *cursor) givePagesAway() {
	c.passed = nil
	c.release = nil
}

func (c *cursor) close() {
	c.leavePage()
	c.releasePassed()
	if c.pages != nil {
		c.pages.close()
	}
}

// next consumes one row of a scalar column. It returns the position of its
// value among the page's values, or -1 for null.
func (c *cursor) next() int {
	c.mustHaveSlot()
	c.slotsLeft--
	c.row++
	c.repetitions.next()
	switch {
	case c.definitions.next() != c.defined:
		return -1
	case c.isIndexed:
		return int(uint32(c.indexes.next())) // so that a corrupt index cannot pass for null
	default:
		c.value++
		return c.value - 1
	}
}

// skipSlots passes over n slots that have the same levels.
func (c *cursor) skipSlots(n int32) {
	if c.repetitions.peek().value == 0 {
		c.row += int64(n)
	}
	isDefined := c.definitions.peek().value == c.defined
	c.slotsLeft -= n
	c.repetitions.skip(n)
	c.definitions.skip(n)
	if isDefined && c.isIndexed {
		c.indexes.skip(n)
	} else if isDefined {
		c.value += int(n)
	}
}

// skipTo passes over the rows before row.
func (c *cursor) skipTo(row int64) {
	for c.row < row || c.inList() {
		c.mustHaveSlot()
		repetition := c.repetitions.peek()
		n := min(repetition.length, c.definitions.peek().length)
		if repetition.value == 0 { // each slot starts a row
			n = int32(min(int64(n), row-c.row))
		}
		c.skipSlots(n)
	}
}

// inList reports whether the next slot continues the list of the last row.
func (c *cursor) inList() bool {
	return c.leaf.MaxRepetitionLevel > 0 && (c.slotsLeft > 0 || c.turnPage()) && c.repetitions.peek().value != 0
}

// list appends the strings of the next row. They are absent when the row has
// no list, as opposed to an empty one.
func (c *cursor) list(to []string) (elements []string, present bool) {
	i := c.next()
	const emptyList = 1 // the definition level above that of a null list
	if level := c.definitions.last(); level <= emptyList && level != c.defined {
		return to, level == emptyList
	}
	for {
		to = append(to, c.text(i))
		if !c.inList() {
			return to, true
		}
		c.row-- // the next slot starts no row
		i = c.next()
	}
}

// valuesAhead returns how many more rows of the page surely follow the value just read without a null.
func (c *cursor) valuesAhead() int32 {
	if c.definitions.last() != c.defined {
		return 0
	}
	return c.definitions.repeatsOfLast()
}

// repeatsAhead returns how many more rows surely have the value just read.
func (c *cursor) repeatsAhead() int32 { return min(c.indexes.repeatsOfLast(), c.valuesAhead()) }
