package tape

import (
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
)

// A page is the decoded values of one column, for a stretch of rows. Each row takes a slot, or one
// for each element of its list. A slot's definition level says how much of it is not null, and its
// repetition level is 0 if it starts a row. The rows ["a", "b"], null and [] of a list are:
//
//	repetitions  0  1  0  0
//	definitions  2  2  0  1
//	values       a  b
type page struct {
	// slots counts the values, nulls included.
	slots int32
	// There is a level of each kind for every slot, even where the column can only have level 0.
	definitions, repetitions []run
	// If isIndexed is set, the values are a dictionary, and each slot that is not null has an index into it.
	isIndexed bool
	indexes   []run
	values    encoding.Values
	// release lets the page's memory be used again.
	release func()
}

// A pageReader reads one column of one row group.
type pageReader interface {
	// read returns io.EOF after the last page. A page may have no slots.
	read() (page, error)
	close()
}

// anyPages reads what any program wrote, through parquet-go.
type anyPages struct{ pages parquet.Pages }

func (r anyPages) read() (page, error) {
	decoded, err := r.pages.ReadPage()
	if err != nil {
		return page{}, err
	}
	slots := int32(decoded.NumValues())
	p := page{
		slots:       slots,
		definitions: levelRuns(decoded.DefinitionLevels(), slots),
		repetitions: levelRuns(decoded.RepetitionLevels(), slots),
		values:      decoded.Data(),
		release:     func() { parquet.Release(decoded) },
	}
	if dictionary := decoded.Dictionary(); dictionary != nil {
		p.isIndexed = true
		p.indexes = runsOf(p.values.Int32())
		p.values = dictionary.Page().Data()
	}
	return p, nil
}

func (r anyPages) close() { _ = r.pages.Close() }

func levelRuns(levels []byte, slots int32) []run {
	if len(levels) == 0 {
		return []run{{0, slots}}
	}
	return runsOf(levels)
}
