package tape

import (
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
)

// bytes lends the i'th value of the page. Null is nil.
func (c *cursor) bytes(i int) []byte {
	switch {
	case i < 0:
		return nil
	case c.offsets == nil:
		return []byte(c.at(i).String())
	case c.arrays == nil:
		return []byte{}
	default:
		return c.arrays[c.offsets[i]:c.offsets[i+1]:c.offsets[i+1]]
	}
}

// text returns the i'th value of the page as a string to keep.
func (c *cursor) text(i int) string { return c.strings.of(c.bytes(i)) }

func (c *cursor) float(i int) float64 { return asFloat(c.at(i)) }

func (c *cursor) boolean(i int) bool { return c.at(i).Boolean() }

func (c *cursor) integer(i int) int64 {
	if c.integers != nil {
		return c.integers[i]
	}
	return asInt(c.at(i))
}

func (c *cursor) at(i int) parquet.Value {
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

// asInt accepts the wider types that other tools turn nullable integers into.
func asInt(v parquet.Value) int64 {
	switch v.Kind() {
	case parquet.Int32:
		return int64(v.Int32())
	case parquet.Float, parquet.Double:
		return int64(asFloat(v))
	default:
		return v.Int64()
	}
}

func asFloat(v parquet.Value) float64 {
	switch v.Kind() {
	case parquet.Float:
		return float64(v.Float())
	case parquet.Double:
		return v.Double()
	default:
		return float64(asInt(v))
	}
}

// recentStrings spares an allocation for a string that comes in exchange after exchange, as most headers do.
type recentStrings [256]string

func (r *recentStrings) of(text []byte) string {
	if len(text) == 0 {
		return ""
	}
	// The hash need only be quick: a collision costs an allocation.
	hash := 31*len(text) + 7*int(text[0]) + int(text[len(text)-1])
	slot := &r[hash%len(r)]
	if *slot != string(text) {
		*slot = string(text)
	}
	return *slot
}
