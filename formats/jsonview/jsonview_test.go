package jsonview

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

// dump spells out every key, kind and content below v.
func dump(v Value) string {
	var text strings.Builder
	text.WriteString(v.Kind().String())
	switch v.Kind() {
	case String:
		fmt.Fprintf(&text, "%q", v.Text())
	case Array:
		for _, element := range v.Elements() {
			text.WriteString("[" + dump(element) + "]")
		}
	case Object:
		for _, member := range v.Members() {
			fmt.Fprintf(&text, "{%s:%s}", member.Key(), dump(member))
		}
	default:
		text.WriteString(string(v.Raw()))
	}
	return text.String()
}

var samples = []string{
	`{"a":"x","n":5,"o":{"k":[1,true,null]}}`, `{"a":"\ud83d\ude00\n\ud83d","n":55,"o":{"k":[-1.5e3,true,null]  } } `,
	`{"a":"","n":05}`, `{"a":"光","n":NaN}`, "{\"a\":\"\xff\"}", `[1,]`, `{"a" 1}`, `"a\x"`, `{"\u0061":{}}`, ``, `"\u00e9"`,
}

func FuzzParseAgreesWithTheStandardLibrary(f *testing.F) {
	for _, s := range samples {
		f.Add([]byte(s))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var d Doc
		err := d.Parse(data)
		if strict := err == nil && d.Defect() == ""; strict != (json.Valid(data) && utf8.Valid(data)) && !errors.Is(err, ErrTooDeep) {
			t.Fatalf("strict = %v (%v, %q)", strict, err, d.Defect())
		}
		var want string
		if d.Root().Kind() == String && d.Defect() == "" && (json.Unmarshal(data, &want) != nil || d.Root().Text() != want) {
			t.Errorf("text = %q, want %q", d.Root().Text(), want)
		}
	})
}

func FuzzMatchAgreesWithParse(f *testing.F) {
	for _, s := range samples {
		f.Add([]byte(samples[0]), []byte(s), []byte(samples[1]))
	}
	f.Fuzz(func(t *testing.T, first, second, third []byte) {
		var matched, parsed Doc
		_ = matched.Parse(first)
		matched.Freeze()
		for _, next := range [][]byte{second, third} {
			if !matched.Match(next) {
				return
			}
			if err := parsed.Parse(next); err != nil || parsed.Defect() != "" || dump(parsed.Root()) != dump(matched.Root()) {
				t.Fatalf("matched %s\nparsed %s (%v)", dump(matched.Root()), dump(parsed.Root()), err)
			}
		}
	})
}

func TestOnlyUnreadValuesMayChange(t *testing.T) {
	for next, want := range map[string]bool{
		`{"type":"a","text":"y\n","n":100   }`: true,
		`{"type":"b","text":"x","n":1}`:        false,
		`{"type":"a","text":"","n":1}`:         false,
		`{"type":"a","text":null,"n":1}`:       false,
		`{"type":"a","text":"x","n":1,"m":2}`:  false,
	} {
		var d Doc
		if err := d.Parse([]byte(`{"type":"a","text":"x","n":1}`)); err != nil || !d.Root().Get("type").Is("a") {
			t.Fatal(err)
		}
		text := d.Root().Get("text")
		if !text.HasText() {
			t.Fatal("no text")
		}
		d.Freeze()
		if got := d.Match([]byte(next)); got != want || got && text.Text() != "y\n" {
			t.Errorf("Match(%s) = %v", next, got)
		}
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	var d Doc
	if err := d.Parse([]byte(strings.Repeat("[", 1<<20))); !errors.Is(err, ErrTooDeep) {
		t.Errorf("error = %v", err)
	}
}

func FuzzAppendQuotedAgreesWithParse(f *testing.F) {
	for _, text := range []string{"a", "seven b", "eight by", "fifteen bytes..", "sixteen bytes...", "seventeen bytes..", `a\n`, `a"b`, "é", "\xff", "a\tb", ""} {
		f.Add(`"`+text+`"`, `},"finish_reason":null}`)
		f.Add(`"`+text+`x`, `"},"finish_reason":null}`)
		f.Add(`"`+text+`"`, "")
	}
	f.Fuzz(func(t *testing.T, quoted, following string) {
		var doc Doc
		isOneString := doc.Parse([]byte(quoted)) == nil && doc.Defect() == "" && len(doc.Root().Peek()) == len(quoted)
		want := "so far"
		wantText := isOneString && doc.Root().HasText()
		if wantText {
			want += doc.Root().Text()
		}
		got, isText := AppendQuoted(append(make([]byte, 0, 64), "so far"...), []byte(quoted + following)[:len(quoted)])
		if string(got) != want || isText != wantText {
			t.Errorf("got %q, %v; want %q, %v", got, isText, want, wantText)
		}
	})
}
