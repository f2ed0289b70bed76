package tape

import "github.com/parquet-go/parquet-go"

// A pairsShape is how a writer laid out the headers or the labels.
type pairsShape uint8

const (
	unreadablePairs pairsShape = iota
	// twoLeaves is a map, or a list of name and value, as tokentape writes them.
	twoLeaves
	// nestedLists is a list of two-string lists, which pandas makes of a map.
	nestedLists
	// fieldPerName is a struct, which pandas makes of Python's dicts.
	fieldPerName
)

func shapeOf(leaves []parquet.LeafColumn) pairsShape {
	switch {
	case len(leaves) == 2 && leaves[0].MaxRepetitionLevel == 1 && leaves[1].MaxRepetitionLevel == 1:
		return twoLeaves
	case len(leaves) == 1 && leaves[0].MaxRepetitionLevel == 2:
		return nestedLists
	case len(leaves) == 0:
		return unreadablePairs
	}
	for _, leaf := range leaves {
		if len(leaf.Path) != 2 || leaf.MaxRepetitionLevel != 0 {
			return unreadablePairs
		}
	}
	return fieldPerName
}

// A pairsReader reads the headers or the labels, with a cursor for each leaf.
type pairsReader struct {
	shape   pairsShape
	leaves  []parquet.LeafColumn
	cursors []*cursor
	// names and values are reused from row to row.
	names, values []string
}

// read returns nil if the row has none, as opposed to an empty list.
func (p *pairsReader) read(row int64) Headers {
	for _, c := range p.cursors {
		c.skipTo(row)
	}
	switch p.shape {
	case twoLeaves:
		return p.readTwoLeaves()
	case nestedLists:
		return p.readNestedLists()
	case fieldPerName:
		return p.readFields()
	default:
		return nil
	}
}

func (p *pairsReader) readTwoLeaves() Headers {
	var present bool
	p.names, present = p.cursors[0].list(p.names[:0])
	p.values, _ = p.cursors[1].list(p.values[:0])
	if !present {
		return nil
	}
	pairs := make(Headers, len(p.names))
	for i := range pairs {
		pairs[i] = Header{p.names[i], p.values[i]}
	}
	return pairs
}

func (p *pairsReader) readNestedLists() Headers {
	flat, present := p.cursors[0].list(nil)
	if !present {
		return nil
	}
	if len(flat)%2 != 0 {
		panic("a list in " + p.leaves[0].Path[0] + " is not a name and a value")
	}
	pairs := make(Headers, len(flat)/2)
	for i := range pairs {
		pairs[i] = Header{flat[2*i], flat[2*i+1]}
	}
	return pairs
}

func (p *pairsReader) readFields() (pairs Headers) {
	for i, c := range p.cursors {
		if at := c.next(); at >= 0 {
			pairs = append(pairs, Header{p.leaves[i].Path[1], c.text(at)})
		}
	}
	return pairs
}
