package table

import (
	"cmp"
	"io"
	"maps"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/tokentape/tokentape/analyze/query"
)

// An arrowEncoder writes the IPC stream format, in types that Spark accepts.
type arrowEncoder struct {
	out    *ipc.Writer
	batch  *array.RecordBuilder
	groups [][]column
}

func newArrow(w io.Writer, all []column) *arrowEncoder {
	groups := grouped(all)
	var fields []arrow.Field
	for _, group := range groups {
		var members []arrow.Field
		for _, c := range group {
			members = append(members, arrow.Field{Name: c.leaf, Type: arrowType(c.Kind), Nullable: true})
		}
		if name := group[0].group; name != "" {
			members = []arrow.Field{{Name: name, Type: arrow.StructOf(members...), Nullable: true}}
		}
		fields = append(fields, members...)
	}
	schema := arrow.NewSchema(fields, nil)
	return &arrowEncoder{ipc.NewWriter(w, ipc.WithSchema(schema)), array.NewRecordBuilder(memory.DefaultAllocator, schema), groups}
}

func arrowType(kind query.Kind) arrow.DataType {
	switch kind {
	case query.Integer:
		return arrow.PrimitiveTypes.Int64
	case query.Number:
		return arrow.PrimitiveTypes.Float64
	case query.Bool:
		return arrow.FixedWidthTypes.Boolean
	case query.Texts:
		return arrow.ListOf(arrow.BinaryTypes.String)
	case query.Numbers:
		return arrow.ListOf(arrow.PrimitiveTypes.Float64)
	case query.Labels:
		return arrow.MapOf(arrow.BinaryTypes.String, arrow.BinaryTypes.String)
	default:
		return arrow.BinaryTypes.String
	}
}

func (e *arrowEncoder) write(row *Row) error {
	for i, group := range e.groups {
		members, isGroup := e.batch.Field(i).(*array.StructBuilder)
		switch {
		case !isGroup:
			appendArrow(e.batch.Field(i), group[0].of(row))
		case !group[0].InGroup(&row.Request):
			members.AppendNull()
		default:
			members.Append(true)
			for j := range group {
				appendArrow(members.FieldBuilder(j), group[j].of(row))
			}
		}
	}
	return nil
}

func appendArrow(to array.Builder, value any) {
	switch value := value.(type) {
	case string:
		to.(*array.StringBuilder).Append(value)
	case int64:
		to.(*array.Int64Builder).Append(value)
	case float64:
		to.(*array.Float64Builder).Append(value)
	case bool:
		to.(*array.BooleanBuilder).Append(value)
	case []string:
		list := to.(*array.ListBuilder)
		list.Append(true)
		list.ValueBuilder().(*array.StringBuilder).AppendValues(value, nil)
	case []float64:
		list := to.(*array.ListBuilder)
		list.Append(true)
		list.ValueBuilder().(*array.Float64Builder).AppendValues(value, nil)
	case map[string]string:
		entries := to.(*array.MapBuilder)
		entries.Append(true)
		for _, key := range slices.Sorted(maps.Keys(value)) {
			appendArrow(entries.KeyBuilder(), valid(key))
			appendArrow(entries.ItemBuilder(), valid(value[key]))
		}
	default:
		to.AppendNull()
	}
}

func (e *arrowEncoder) flush() error {
	if e.batch.Field(0).Len() == 0 {
		return nil
	}
	batch := e.batch.NewRecord()
	defer batch.Release()
	return e.out.Write(batch)
}

func (e *arrowEncoder) close() error { return cmp.Or(e.flush(), e.out.Close()) }
