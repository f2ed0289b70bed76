package table

import (
	"cmp"
	"io"
	"maps"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/tokentape/tokentape/analyze/query"
)

type parquetEncoder struct {
	out     *parquet.GenericWriter[any]
	columns []column
	values  parquet.Row
	// leaf is the Parquet column that is written next.
	leaf int
}

func newParquet(w io.Writer, all []column) *parquetEncoder {
	root := orderedGroup{Group: parquet.Group{}}
	options := []parquet.WriterOption{parquet.Compression(&parquet.Zstd)}
	for _, group := range grouped(all) {
		first := group[0]
		node := parquetType(first.Kind)
		if first.group != "" {
			members := orderedGroup{Group: parquet.Group{}}
			for _, c := range group {
				members.add(c.leaf, parquetType(c.Kind))
			}
			node = members
		}
		root.add(cmp.Or(first.group, first.leaf), node)
		if first.IsContent {
			options = append(options, parquet.SkipPageBounds(first.leaf)) // or replies are copied into the footer
		}
	}
	return &parquetEncoder{out: parquet.NewGenericWriter[any](w, append(options, parquet.NewSchema("request", root))...), columns: all}
}

// An orderedGroup keeps its members, all optional, in the order they were added.
type orderedGroup struct {
	parquet.Group
	members []parquet.Field
}

func (g *orderedGroup) add(name string, node parquet.Node) {
	g.Group[name] = parquet.Optional(node)
	g.members = append(g.members, parquet.Group{name: g.Group[name]}.Fields()...)
}

func (g orderedGroup) Fields() []parquet.Field { return g.members }

func parquetType(kind query.Kind) parquet.Node {
	switch kind {
	case query.Integer:
		return parquet.Int(64)
	case query.Number:
		return parquet.Leaf(parquet.DoubleType)
	case query.Bool:
		return parquet.Leaf(parquet.BooleanType)
	case query.Texts:
		return parquet.List(parquet.String())
	case query.Numbers:
		return parquet.List(parquet.Leaf(parquet.DoubleType))
	case query.Labels:
		return parquet.Map(parquet.String(), parquet.String())
	default:
		return parquet.String()
	}
}

func (e *parquetEncoder) write(row *Row) error {
	e.values, e.leaf = e.values[:0], 0
	for i := range e.columns {
		c := &e.columns[i]
		depth := 0 // how many groups around the value are present
		if c.group != "" && c.InGroup(&row.Request) {
			depth = 1
		}
		switch value := c.of(row).(type) {
		case nil:
			e.put(parquet.Value{}, depth)
			if c.Kind == query.Labels {
				e.put(parquet.Value{}, depth)
			}
		case []string:
			putList(e, value, depth+1, text)
		case []float64:
			putList(e, value, depth+1, parquet.DoubleValue)
		case map[string]string:
			keys := slices.Sorted(maps.Keys(value))
			putList(e, keys, depth+1, text)
			putList(e, keys, depth+1, func(key string) parquet.Value { return text(value[key]) })
		default:
			e.put(parquet.ValueOf(value), depth+1)
		}
	}
	_, err := e.out.WriteRows([]parquet.Row{e.values})
	return err
}

func text(s string) parquet.Value { return parquet.ByteArrayValue([]byte(valid(s))) }

func (e *parquetEncoder) put(value parquet.Value, depth int) {
	e.values = append(e.values, value.Level(0, depth, e.leaf))
	e.leaf++
}

func putList[T any](e *parquetEncoder, list []T, depth int, valueOf func(T) parquet.Value) {
	if len(list) == 0 {
		e.put(parquet.Value{}, depth)
		return
	}
	for i, element := range list {
		e.values = append(e.values, valueOf(element).Level(min(i, 1), depth+1, e.leaf))
	}
	e.leaf++
}

func (e *parquetEncoder) flush() error { return e.out.Flush() }
func (e *parquetEncoder) close() error { return e.out.Close() }
