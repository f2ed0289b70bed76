package tape

import (
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// readBufferBytes is the least that is read of a column at a time.
const readBufferBytes = 1 << 14

// A ParquetFile is a Parquet tape whose footer has been read.
type ParquetFile struct {
	file    *parquet.File
	columns map[string][]parquet.LeafColumn
	// unreadable names the tape's columns that have values, in a shape that cannot be read.
	unreadable []string
}

// OpenParquet reads the footer of a Parquet tape. Any file with a tape's
// columns will do, whichever program wrote it.
func OpenParquet(r io.ReaderAt, size int64) (f *ParquetFile, err error) {
	const noFooter = "the Parquet footer is missing or corrupt, as when a copy is cut short (%v); copy the file again"
	defer func() {
		if cause := recover(); cause != nil {
			f, err = nil, damagef(noFooter, describePanic(cause))
		}
	}()
	source := &watchedReader{ReaderAt: r}
	file, err := parquet.OpenFile(source, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(readBufferBytes))
	if err != nil {
		if cause := source.err.Load(); cause != nil {
			return nil, *cause
		}
		return nil, damagef(noFooter, err)
	}
	if text, ok := file.Lookup(versionKey); ok {
		version, err := strconv.Atoi(text)
		if err != nil {
			return nil, fmt.Errorf("the tape has the unknown format version %q; upgrade tokentape", text)
		}
		if err := checkVersion(version); err != nil {
			return nil, err
		}
	}
	f = &ParquetFile{file: file, columns: leavesByName(file.Schema())}
	f.dropUnreadableColumns()
	for _, name := range []string{"exchange", "kind", "data"} {
		if f.columns[name] == nil {
			return nil, fmt.Errorf("%w: this Parquet file has no %q column; keep every column when filtering a tape", ErrNotTape, name)
		}
	}
	return f, nil
}

func (f *ParquetFile) dropUnreadableColumns() {
	for name, leaves := range f.columns {
		if isReadable(name, leaves) {
			continue
		}
		// A tool may give any type to a column in which it saw only nulls.
		if slices.ContainsFunc(leaves, f.hasValues) {
			f.unreadable = append(f.unreadable, name)
		}
		delete(f.columns, name)
	}
	slices.Sort(f.unreadable)
}

func (f *ParquetFile) hasValues(leaf parquet.LeafColumn) bool {
	if leaf.Node.Type().String() == "NULL" {
		return false
	}
	for _, group := range f.file.RowGroups() {
		chunk, ok := group.ColumnChunks()[leaf.ColumnIndex].(*parquet.FileColumnChunk)
		if !ok || chunk.NullCount() < chunk.NumValues() {
			return true
		}
	}
	return false
}

// Segment returns the name that the recorder gave the file, or "".
func (f *ParquetFile) Segment() string {
	segment, _ := f.file.Lookup(segmentKey)
	return segment
}

// Exchanges yields all of the file's exchanges. After damage it goes on with
// the next section.
func (f *ParquetFile) Exchanges() iter.Seq2[*Exchange, error] {
	return func(yield func(*Exchange, error) bool) {
		for _, section := range f.Sections() {
			for x, err := range section.Exchanges() {
				if !yield(x, err) {
					return
				}
			}
		}
	}
}

// A Section is a run of whole exchanges. Sections may be read concurrently.
type Section struct {
	// First is the position in the file of the section's first exchange.
	First int

	file     *ParquetFile
	groups   []rowGroup
	firstRow int64
	// ordered means that tokentape wrote the rows, so they need not be checked for order.
	ordered bool
}

// A rowGroup is parquet-go's, with what ownPages needs if the file's metadata says that tokentape laid it out.
type rowGroup struct {
	parquet.RowGroup
	ownFile   io.ReaderAt
	ownFooter *format.RowGroup
}

func (g rowGroup) pagesOf(leaf parquet.LeafColumn) pageReader {
	if g.ownFooter != nil {
		footer := &g.ownFooter.Columns[leaf.ColumnIndex].MetaData
		if hasOwnPages(footer) {
			return newOwnPages(g.ownFile, leaf, footer)
		}
	}
	return anyPages{g.ColumnChunks()[leaf.ColumnIndex].Pages()}
}

// Sections divides the file: into its row groups if it says that no exchange
// spans two of them, otherwise not at all.
func (f *ParquetFile) Sections() []Section {
	groups := f.file.RowGroups()
	whole := []Section{{file: f}}
	for _, group := range groups {
		whole[0].groups = append(whole[0].groups, rowGroup{RowGroup: group})
	}
	listed, _ := f.file.Lookup(groupsKey)
	entries := strings.Split(listed, ",")
	if len(entries) != len(groups) {
		return whole
	}
	sections := make([]Section, len(groups))
	first, firstRow := 0, int64(0)
	for i, entry := range entries {
		// Some tools copy metadata into a file that they have filtered or regrouped.
		count, matches := strings.CutPrefix(entry, strconv.FormatInt(groups[i].NumRows(), 10)+":")
		exchanges, err := strconv.Atoi(count)
		if !matches || err != nil {
			return whole
		}
		group := rowGroup{RowGroup: groups[i], ownFile: f.file, ownFooter: &f.file.Metadata().RowGroups[i]}
		sections[i] = Section{First: first, file: f, groups: []rowGroup{group}, firstRow: firstRow, ordered: true}
		first += exchanges
		firstRow += groups[i].NumRows()
	}
	return sections
}

// Rows returns the number of rows in the section, a measure of the work to read it.
func (s Section) Rows() (rows int64) {
	for _, group := range s.groups {
		rows += group.NumRows()
	}
	return rows
}

// MayHold reports whether the section may hold the exchange with this id. It
// reads no more than a bloom filter.
func (s Section) MayHold(id string) bool {
	for _, group := range s.groups {
		filter := s.chunk(group, "exchange").BloomFilter()
		if filter == nil {
			return true
		}
		if held, err := filter.Check(parquet.ByteArrayValue([]byte(id))); held || err != nil {
			return true
		}
	}
	return false
}

// Starts returns the earliest and latest start of the section's exchanges, if
// the footer has them.
func (s Section) Starts() (earliest, latest time.Time, ok bool) {
	for i, group := range s.groups {
		chunk, isFileChunk := s.chunk(group, "start_unix_ns").(*parquet.FileColumnChunk)
		if !isFileChunk {
			return time.Time{}, time.Time{}, false
		}
		low, high, bounded := chunk.Bounds()
		if !bounded {
			return time.Time{}, time.Time{}, false
		}
		if t := time.Unix(0, asInt(low)); i == 0 || t.Before(earliest) {
			earliest = t
		}
		if t := time.Unix(0, asInt(high)); i == 0 || t.After(latest) {
			latest = t
		}
	}
	return earliest, latest, len(s.groups) > 0
}

// chunk returns a scalar column of a row group, or nil if the file lacks it.
func (s Section) chunk(group rowGroup, name string) parquet.ColumnChunk {
	if column := s.file.columns[name]; len(column) == 1 {
		return group.ColumnChunks()[column[0].ColumnIndex]
	}
	return nil
}

// allNull reports whether the footer says that a column has no values in the section.
func (s Section) allNull(name string) bool {
	for _, group := range s.groups {
		chunk, ok := s.chunk(group, name).(*parquet.FileColumnChunk)
		if !ok || chunk.NullCount() < group.NumRows() {
			return false
		}
	}
	return true
}
