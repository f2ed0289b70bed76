package printable

import "testing"

func TestSpelling(t *testing.T) {
	for _, c := range [][2]string{
		{Line("a\x1b[2J\n光\xff\u009b\u202e"), `a\x1b[2J\n光\xff\u009b\u202e`},
		{Lines("a\r\n\tb"), "a\\r\n\tb"},
		{Quote(`say "\n"`), `"say \"\\n\""`},
		{Head("光光光", 2), "光光…"},
		{Tail("光光光", 3), "光光光"},
		{Argument("tapes/a.parquet"), "tapes/a.parquet"},
		{Argument("a$(b)'c"), `'a$(b)'\''c'`},
		{Argument("a\n'"), `$'a\x0a\x27'`},
		{Count(1234567, "row"), "1,234,567 rows"},
		{Number(-123), "-123"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}
