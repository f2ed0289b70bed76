package tape

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// rowHead is a line of the text form, but for its data.
type rowHead struct {
	Version     int    `json:"version,omitzero"`
	Exchange    string `json:"exchange"`
	Kind        string `json:"kind"`
	StartUnixNS *int64 `json:"start_unix_ns,omitzero"`
	OffsetNS    *int64 `json:"offset_ns,omitzero"`
	details            // flattened
}

// A parsedRow is a line of the text form, as it is read.
type parsedRow struct {
	rowHead
	Data    textBytes `json:"data"`
	DataB64 []byte    `json:"data_b64"`
}

func (p *parsedRow) row() row {
	r := row{kind: parseKind(p.Kind), offset: offsetOf(p.OffsetNS), data: p.DataB64, details: &p.details}
	if p.Data != nil {
		r.data = p.Data
	}
	return r
}

// textBytes is a JSON string, decoded with no copy in between.
type textBytes []byte

func (b *textBytes) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	value, err := d.ReadValue()
	switch {
	case err != nil || value.Kind() == 'n':
		return err
	case value.Kind() != '"':
		return errWrongType
	}
	// Its only complaint can be half a surrogate pair, which becomes U+FFFD.
	*b, _ = jsontext.AppendUnquote(make([]byte, 0, len(value)-len(`""`)), value)
	return nil
}

var errWrongType = errors.New("wrong type")

var rowOptions = json.JoinOptions(
	jsontext.AllowDuplicateNames(true),
	jsontext.AllowInvalidUTF8(true),
	json.MatchCaseInsensitiveNames(true),
	json.WithUnmarshalers(json.JoinUnmarshalers(
		json.UnmarshalFromFunc(readInteger[int64]),
		json.UnmarshalFromFunc(readInteger[int32]),
		json.UnmarshalFromFunc(readInteger[int]),
		json.UnmarshalFromFunc(readBool),
	)),
)

// parseTextRow returns as much of the row as precedes an error.
func parseTextRow(text []byte) (*parsedRow, error) {
	in := new(parsedRow)
	err := json.Unmarshal(text, in, rowOptions)
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		return in, explainValue(semantic)
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return in, fmt.Errorf("bad JSON at byte %d: %w", syntax.ByteOffset+1, syntax.Err)
	}
	if err == nil && !utf8.Valid(text) {
		err = errors.New("the line is not UTF-8")
	}
	return in, err
}

func explainValue(err *json.SemanticError) error {
	key := strings.TrimPrefix(string(err.JSONPointer), "/")
	if key == "" {
		return errors.New("a row must be a JSON object")
	}
	if bad, ok := errors.AsType[notWhole](err); ok {
		return fmt.Errorf("%.60q is %.40s, which is not a whole number in range", key, string(bad))
	}
	wanted := "a string"
	switch goType := err.GoType; {
	case goType == nil || goType == reflect.TypeFor[textBytes]():
	case goType == reflect.TypeFor[[]byte]():
		wanted = "a string in base64"
	case goType.Kind() == reflect.Bool:
		wanted = "true or false"
	case goType.Kind() == reflect.Float64:
		wanted = "a number"
	case goType.Kind() == reflect.Slice:
		wanted = "a list"
	case goType.Kind() == reflect.Map || goType.Kind() == reflect.Struct:
		wanted = "an object"
	}
	return fmt.Errorf("%.60q must be %s", key, wanted)
}

// notWhole is a JSON value that stands where an integer should.
type notWhole string

func (n notWhole) Error() string { return string(n) + " is not a whole number" }

// readInteger also takes what other tools make of an integer. JavaScript keeps
// a large one in quotes, and pandas turns a column with nulls into floats.
func readInteger[N int | int32 | int64](d *jsontext.Decoder, to *N) error {
	value, err := d.ReadValue()
	if err != nil || value.Kind() == 'n' {
		return err
	}
	n, ok := parseWhole(strings.Trim(string(value), `"`))
	if !ok || int64(N(n)) != n {
		return notWhole(value)
	}
	*to = N(n)
	return nil
}

// parseWhole keeps every digit of "1798194745589865130.0", as a float64 would not.
func parseWhole(text string) (int64, bool) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, true
	}
	// This also keeps a vast exponent from the exact arithmetic below.
	rough, err := strconv.ParseFloat(text, 64)
	if err != nil || len(text) > 64 || !(math.Abs(rough) < 1e19) {
		return 0, false
	}
	if rough == 0 {
		return 0, true
	}
	exact, ok := new(big.Rat).SetString(text)
	if !ok || !exact.IsInt() || !exact.Num().IsInt64() {
		return 0, false
	}
	return exact.Num().Int64(), true
}

// readBool also takes 0 and 1, which pandas makes of a column with nulls.
func readBool(d *jsontext.Decoder, to *bool) error {
	value, err := d.ReadValue()
	if err != nil {
		return err
	}
	switch string(value) {
	case "true", "1", "1.0":
		*to = true
	case "false", "0", "0.0":
		*to = false
	default:
		return errWrongType
	}
	return nil
}
