package input

import (
	"errors"
	"iter"

	"github.com/tokentape/tokentape/formats/store"
	"github.com/tokentape/tokentape/formats/tape"
)

// A TableReader returns the rows of a Parquet file that is not a tape, or nil if it does not know the file either.
type TableReader func(store.File) (iter.Seq2[any, error], error)

// sections offers a file that was refused as a tape to the reader, if there is one.
func (read TableReader) sections(file store.File, refusal error) ([]*section, error) {
	if read == nil || !errors.Is(refusal, tape.ErrNotTape) {
		return nil, refusal
	}
	rows, err := read(file)
	if rows == nil && err == nil {
		return nil, refusal
	}
	s := &section{}
	s.exchanges = func(yield func(*tape.Exchange, error) bool) {
		blank := &tape.Exchange{}
		for row, err := range rows {
			if s.row = row; !yield(blank, err) {
				return
			}
		}
	}
	return []*section{s}, err
}
