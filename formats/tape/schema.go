package tape

import (
	"maps"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go"
)

// Keys of the Parquet file metadata.
const (
	versionKey = "tokentape.version"
	segmentKey = "tokentape.segment"
	// groupsKey lists "rows:exchanges" for each row group. With it, a reader knows
	// that no exchange spans two groups, and can number exchanges without reading them.
	groupsKey = "tokentape.groups"
)

// parquetRow only declares the schema: columns are written and read directly.
// Optional scalars are pointers, or parquet-go takes zero for null.
type parquetRow struct {
	Exchange      string            `parquet:"exchange,dict"`
	Seq           int64             `parquet:"seq,delta"`
	Kind          string            `parquet:"kind,dict"`
	StartUnixNS   *int64            `parquet:"start_unix_ns,optional,dict"`
	OffsetNS      *int64            `parquet:"offset_ns,optional"`
	Data          []byte            `parquet:"data,optional"`
	Protocol      *string           `parquet:"protocol,optional"`
	Method        *string           `parquet:"method,optional"`
	Target        *string           `parquet:"target,optional"`
	URL           *string           `parquet:"url,optional"`
	Headers       []parquetHeader   `parquet:"headers,optional,list"`
	Labels        map[string]string `parquet:"labels,optional"`
	Source        *string           `parquet:"source,optional"`
	Host          *string           `parquet:"host,optional"`
	Recorder      *string           `parquet:"recorder,optional"`
	Fidelity      *string           `parquet:"fidelity,optional"`
	Scrubbed      *bool             `parquet:"scrubbed,optional"`
	SampleRate    *float64          `parquet:"sample_rate,optional"`
	Part          *int32            `parquet:"part,optional"`
	Status        *int32            `parquet:"status,optional"`
	SentNS        *int64            `parquet:"sent_ns,optional"`
	BlockedNS     *int64            `parquet:"blocked_ns,optional"`
	Outcome       *string           `parquet:"outcome,optional"`
	Error         *string           `parquet:"error,optional"`
	LostExchanges *int64            `parquet:"lost_exchanges,optional"`
	LostBytes     *int64            `parquet:"lost_bytes,optional"`
}

var (
	tapeSchema  = sync.OnceValue(func() *parquet.Schema { return parquet.NewSchema("tape", parquet.SchemaOf(parquetRow{})) })
	tapeColumns = sync.OnceValue(func() map[string][]parquet.LeafColumn { return leavesByName(tapeSchema()) })
)

type parquetHeader struct {
	Name  string `parquet:"name"`
	Value string `parquet:"value"`
}

// A scalarColumn moves one of a row's details to and from Parquet.
type scalarColumn struct {
	name string
	on   []kind
	get  func(*details) parquet.Value
	set  setDetail
}

// A setDetail takes a detail from the value at a position in the cursor's page.
type setDetail func(d *details, c *cursor, at int)

var (
	onRequest = []kind{kindRequest}
	onEnd     = []kind{kindEnd}
	onLoss    = []kind{kindLoss}
)

var scalarColumns = []scalarColumn{
	stringColumn("protocol", onRequest, func(d *details) *string { return &d.Protocol }),
	stringColumn("method", onRequest, func(d *details) *string { return &d.Method }),
	stringColumn("target", onRequest, func(d *details) *string { return &d.Target }),
	stringColumn("url", onRequest, func(d *details) *string { return &d.URL }),
	stringColumn("source", onRequest, func(d *details) *string { return &d.Source }),
	stringColumn("host", onRequest, func(d *details) *string { return &d.Host }),
	stringColumn("recorder", onRequest, func(d *details) *string { return &d.Recorder }),
	stringColumn("fidelity", onRequest, func(d *details) *string { return &d.Fidelity }),
	stringColumn("outcome", onEnd, func(d *details) *string { return &d.Outcome }),
	stringColumn("error", []kind{kindEnd, kindLoss}, func(d *details) *string { return &d.Error }),
	int64Column("sent_ns", onEnd, func(d *details) **int64 { return &d.SentNS }),
	int64Column("blocked_ns", onEnd, func(d *details) **int64 { return &d.BlockedNS }),
	int64Column("lost_exchanges", onLoss, func(d *details) **int64 { return &d.LostExchanges }),
	int64Column("lost_bytes", onLoss, func(d *details) **int64 { return &d.LostBytes }),
	pointerColumn("scrubbed", onRequest, func(d *details) **bool { return &d.Scrubbed }, parquet.BooleanValue, (*cursor).boolean),
	pointerColumn("sample_rate", onRequest, func(d *details) **float64 { return &d.SampleRate }, parquet.DoubleValue, (*cursor).float),
	pointerColumn("part", onRequest, func(d *details) **int32 { return &d.Part }, parquet.Int32Value,
		func(c *cursor, at int) int32 { return int32(c.integer(at)) }),
	{
		name: "status", on: []kind{kindResponse},
		get: func(d *details) parquet.Value {
			if d.Status == 0 {
				return parquet.NullValue()
			}
			return parquet.Int32Value(int32(d.Status))
		},
		set: func(d *details, c *cursor, at int) { d.Status = int(c.integer(at)) },
	},
}

func stringColumn(name string, on []kind, field func(*details) *string) scalarColumn {
	return scalarColumn{
		name: name, on: on,
		get: func(d *details) parquet.Value {
			if *field(d) == "" {
				return parquet.NullValue()
			}
			return stringValue(*field(d))
		},
		set: func(d *details, c *cursor, at int) { *field(d) = c.text(at) },
	}
}

func int64Column(name string, on []kind, field func(*details) **int64) scalarColumn {
	return pointerColumn(name, on, field, parquet.Int64Value, (*cursor).integer)
}

func pointerColumn[T any](name string, on []kind, field func(*details) **T, encode func(T) parquet.Value, decode func(*cursor, int) T) scalarColumn {
	return scalarColumn{
		name: name, on: on,
		get: func(d *details) parquet.Value {
			if *field(d) == nil {
				return parquet.NullValue()
			}
			return encode(**field(d))
		},
		set: func(d *details, c *cursor, at int) { *field(d) = new(decode(c, at)) },
	}
}

// A pairsColumn moves the headers or the labels to and from Parquet.
type pairsColumn struct {
	name string
	get  func(*details) Headers
	set  func(*details, Headers)
}

var pairsColumns = []pairsColumn{
	{"headers", func(d *details) Headers { return d.Headers }, func(d *details, h Headers) { d.Headers = h }},
	{"labels", labelPairs, setLabels},
}

func labelPairs(d *details) Headers {
	if d.Labels == nil {
		return nil
	}
	pairs := make(Headers, 0, len(d.Labels))
	for _, name := range slices.Sorted(maps.Keys(d.Labels)) {
		pairs = append(pairs, Header{name, d.Labels[name]})
	}
	return pairs
}

func setLabels(d *details, pairs Headers) {
	if pairs == nil {
		return
	}
	d.Labels = make(map[string]string, len(pairs))
	for _, pair := range pairs {
		d.Labels[pair.Name] = pair.Value
	}
}

// leavesByName returns the leaf columns under each top-level column, whatever
// a writer named the levels between. Of a pair, the name comes first.
func leavesByName(schema *parquet.Schema) map[string][]parquet.LeafColumn {
	columns := map[string][]parquet.LeafColumn{}
	for _, path := range schema.Columns() {
		leaf, _ := schema.Lookup(path...)
		leaf.Path = path // Lookup gives only its last name
		columns[path[0]] = append(columns[path[0]], leaf)
	}
	for _, leaves := range columns {
		if first := leaves[0].Path; len(leaves) == 2 && first[len(first)-1] == "value" {
			slices.Reverse(leaves)
		}
	}
	return columns
}

// isReadable reports whether a file's column can be read as the tape's column of that name.
func isReadable(name string, leaves []parquet.LeafColumn) bool {
	ours := tapeColumns()[name]
	switch {
	case len(ours) == 0:
		return true // a column of someone's own is ignored
	case len(ours) == 2:
		return shapeOf(leaves) != unreadablePairs
	case len(leaves) != 1 || len(leaves[0].Path) != 1 || leaves[0].MaxRepetitionLevel != 0:
		return false
	}
	switch leaves[0].Node.Type().Kind() {
	case parquet.ByteArray:
		return ours[0].Node.Type().Kind() == parquet.ByteArray
	case parquet.Int96, parquet.FixedLenByteArray:
		return false
	default:
		return true
	}
}

// stringValue keeps string columns UTF-8, which DuckDB insists on. Header
// values may be Latin-1.
func stringValue(s string) parquet.Value { return parquet.ByteArrayValue([]byte(validUTF8(s))) }

// validUTF8 replaces each bad byte, as the text form's JSON encoder does.
func validUTF8(s string) string {
	for i := range len(s) {
		if s[i] >= 0x80 {
			return string([]rune(s))
		}
	}
	return s
}
