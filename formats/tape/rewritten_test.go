package tape_test

import (
	"bytes"
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/tokentape/tokentape/formats/tape"
)

// withLabels reads a tape whose labels another program wrote as the type L.
func withLabels[L any](t *testing.T, labels L) ([]*tape.Exchange, error) {
	t.Helper()
	type row struct {
		Exchange string `parquet:"exchange"`
		Kind     string `parquet:"kind"`
		Data     []byte `parquet:"data"`
		Labels   L      `parquet:"labels,optional"`
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, []row{{Exchange: "a", Kind: "request", Labels: labels}, {Exchange: "b", Kind: "request"}}); err != nil {
		t.Fatal(err)
	}
	return drain(openParquet(t, file.Bytes()).Exchanges())
}

func TestLabelsAsPandasWritesThemBack(t *testing.T) {
	check := func(got []*tape.Exchange, err error) {
		t.Helper()
		if err != nil || len(got) != 2 {
			t.Fatalf("%d exchanges, error %v", len(got), err)
		}
		if !maps.Equal(got[0].Request.Labels, map[string]string{"tenant": "acme", "zone": "b"}) || len(got[1].Request.Labels) > 0 {
			t.Errorf("labels = %v and %v", got[0].Request.Labels, got[1].Request.Labels)
		}
	}
	type pair struct {
		Items []string `parquet:"element"`
	}
	type lists struct {
		Pairs []pair `parquet:"list"`
	}
	check(withLabels(t, &lists{[]pair{{[]string{"tenant", "acme"}}, {[]string{"zone", "b"}}}}))
	type fields struct {
		Tenant *string `parquet:"tenant"`
		Unset  *string `parquet:"unset"`
		Zone   *string `parquet:"zone"`
	}
	check(withLabels(t, &fields{Tenant: new("acme"), Zone: new("b")}))
}

func TestColumnOfAnotherTypeIsReported(t *testing.T) {
	got, err := withLabels(t, "tenant=acme")
	if len(got) != 2 || !errors.Is(err, tape.ErrDamaged) || !strings.Contains(err.Error(), "labels: another program changed") {
		t.Errorf("%d exchanges, error %v", len(got), err)
	}
}

func TestTextRowsAsOtherToolsRewriteThem(t *testing.T) {
	const want = `{"exchange":"a","kind":"request","start_unix_ns":1798194745589865130,"data":"{NaN}"}` + "\n"
	for _, text := range []string{
		strings.Replace(want, "1798194745589865130", `"1798194745589865130"`, 1),
		strings.Replace(want, "130", `130.0,"status":NaN,"error":null`, 1),
		"[" + want + "]",
		strings.NewReplacer(`{"e`, "{\r\n  \"e", ",", ",\r\n  ").Replace(want),
	} {
		if got := encode(t, tape.NewTextWriter, collect(t, tape.ReadText(strings.NewReader(text)))); string(got) != want {
			t.Errorf("%s\nwas read as\n%s", text, got)
		}
	}
}

func TestBadTextRowsAreExplained(t *testing.T) {
	for member, want := range map[string]string{
		`"offset_ns":1.5`:    `line 1: "offset_ns" is 1.5, which is not a whole number`,
		`"offset_ns":1e9999`: "not a whole number in range",
		`"data":7`:           `"data" must be a string`,
		`"headers":{}`:       `"headers" must be a list`,
	} {
		_, err := drain(tape.ReadText(strings.NewReader(`{"exchange":"a","kind":"chunk",` + member + "}")))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v", member, err)
		}
	}
}

func TestCorruptByteIsNotExplainedInGosWords(t *testing.T) {
	file := frozenFile(t, "v1.parquet")
	file[2094] = 0
	_, err := drain(tape.Read(folderOf(t, map[string][]byte{"a": file})))
	if !errors.Is(err, tape.ErrDamaged) || strings.Contains(err.Error(), "runtime error") {
		t.Errorf("error = %v", err)
	}
}
