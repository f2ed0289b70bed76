package table

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/tokentape/tokentape/analyze/query"
	"github.com/tokentape/tokentape/formats/tape"
)

// A File is a Parquet table of requests, whichever program wrote it.
type File struct {
	file *parquet.File
	// leaves has an entry for each Parquet column: nil for one that is ignored.
	leaves []*leaf
}

type leaf struct {
	column
	// present is the definition level of a value that is not null.
	present int
}

// Open returns nil if the Parquet file is something else, and an error if it is a table that cannot be used.
func Open(r io.ReaderAt, size int64) (*File, error) {
	file, err := parquet.OpenFile(r, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, err
	}
	f := &File{file: file}
	known := columns(true)
	for _, path := range file.Schema().Columns() {
		name := strings.Join(path, ".") + "."
		i := slices.IndexFunc(known, func(c column) bool { return strings.HasPrefix(name, c.Name+".") })
		f.leaves = append(f.leaves, nil)
		if i >= 0 {
			found, _ := file.Schema().Lookup(path...)
			f.leaves[len(f.leaves)-1] = &leaf{known[i], found.MaxDefinitionLevel}
		}
	}
	if !f.Has("dialect") || !f.Has("result") {
		return nil, nil
	}
	for _, name := range []string{"start_unix_ns", "input_tokens", "output_tokens", "token_source", "ttft_ms", "tpot_ms", "e2e_ms", "itl_ms", "findings"} {
		if !f.Has(name) {
			return nil, fmt.Errorf("this table of requests has no %q column; keep every column when filtering one", name)
		}
	}
	return f, nil
}

// Has reports whether the table has the column.
func (f *File) Has(name string) bool {
	return slices.ContainsFunc(f.leaves, func(l *leaf) bool { return l != nil && l.Name == name })
}

// Rows yields every row. After damage it goes on with the next row group.
func (f *File) Rows() iter.Seq2[*Row, error] {
	return func(yield func(*Row, error) bool) {
		for i, group := range f.file.RowGroups() {
			reader := groupReader{File: f, group: group}
			if !reader.yieldAll(i, yield) {
				return
			}
		}
	}
}

type groupReader struct {
	*File
	group  parquet.RowGroup
	rows   parquet.Rows
	values [1]parquet.Row
}

func (g *groupReader) yieldAll(index int, yield func(*Row, error) bool) bool {
	defer func() {
		if g.rows != nil {
			_ = g.rows.Close()
		}
	}()
	for range g.group.NumRows() {
		row, err := g.next()
		if err != nil {
			return yield(nil, fmt.Errorf("row group %d is %w (%w); write the table again with tokentape requests", index, tape.ErrDamaged, err))
		}
		if !yield(row, nil) {
			return false
		}
	}
	return true
}

// maxLosses is far more notes than a recorder writes between two requests.
const maxLosses = 1 << 20

func (g *groupReader) next() (row *Row, err error) {
	defer func() {
		if cause := recover(); cause != nil { // parquet-go panics on some corrupt pages
			err = fmt.Errorf("%v", cause)
		}
	}()
	if g.rows == nil {
		g.rows = g.group.Rows()
	}
	if n, err := g.rows.ReadRows(g.values[:]); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	} else if n == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	row = &Row{}
	row.Labels, row.Findings = map[string]string{}, []string{}
	var keys []parquet.Value
	for i, values := range g.values[0].Range {
		switch l := g.leaves[i]; {
		case l == nil:
		case l.Kind == query.Labels && keys == nil:
			keys = values
		default:
			err = errors.Join(err, l.store(row, values, keys))
		}
	}
	if row.Losses < 0 || row.Losses > maxLosses {
		return nil, fmt.Errorf("a row has %d losses", row.Losses)
	}
	return row, err
}

// store puts a column's values in the row. keys are those of the labels.
func (l *leaf) store(row *Row, values, keys []parquet.Value) error {
	if l.Kind == query.Numbers {
		list := make([]float64, 0, len(values))
		for _, v := range values {
			if n, ok := number(v); ok && v.DefinitionLevel() == l.present {
				list = append(list, n)
			}
		}
		if len(list) > 0 {
			l.Target(&row.Request).Set(reflect.ValueOf(list))
		}
		return nil
	}
	for i, v := range values {
		switch {
		case v.DefinitionLevel() < l.present:
		case l.Name == lossesColumn:
			row.Losses = integer(v)
		case l.Name == lostColumn:
			row.LostExchanges = integer(v)
		case l.Kind == query.Labels:
			l.Target(&row.Request).SetMapIndex(reflect.ValueOf(keys[i].String()), reflect.ValueOf(v.String()))
		default:
			if err := l.set(row, v); err != nil {
				return fmt.Errorf("column %s: %w", l.Name, err)
			}
		}
	}
	return nil
}

func (l *leaf) set(row *Row, v parquet.Value) error {
	n, isNumber := number(v)
	isNumeric := l.Kind == query.Integer || l.Kind == query.Number
	if isNumeric && !isNumber {
		if v.Kind() == parquet.ByteArray {
			return errors.New("text stands where a number should")
		}
		return nil // pandas writes NaN for null
	}
	target := l.Target(&row.Request)
	switch l.Kind {
	case query.Text:
		target.SetString(v.String())
	case query.Integer:
		target.SetInt(integer(v))
	case query.Number:
		target.SetFloat(n)
	case query.Bool:
		target.SetBool(v.Boolean())
	case query.Texts:
		target.Set(reflect.Append(target, reflect.ValueOf(v.String())))
	default:
		return json.Unmarshal(v.ByteArray(), target.Addr().Interface())
	}
	return nil
}

// number takes any numeric type, since other programs narrow and widen them.
func number(v parquet.Value) (n float64, isFinite bool) {
	switch v.Kind() {
	case parquet.Double:
		n = v.Double()
	case parquet.Float:
		n = float64(v.Float())
	case parquet.Int64:
		n = float64(v.Int64())
	case parquet.Int32:
		n = float64(v.Int32())
	default:
		return 0, false
	}
	return n, !math.IsNaN(n) && !math.IsInf(n, 0)
}

func integer(v parquet.Value) int64 {
	if v.Kind() == parquet.Int64 {
		return v.Int64()
	}
	n, _ := number(v)
	return int64(n)
}
