package literal

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

var wholeLiterals = []struct {
	text, want string
	notation   Notation
}{
	{`{"a": [1, -2.5e-3, true, null], "b": "\u00e9\ud83d\ude00\/"}`, `{"a":[1,-2.5e-3,true,null],"b":"é😀/"}`, JSON},
	{"{\"a\": 1, // why?\n \"b\": 2 # here\n}", `{"a":1,"b":2}`, EditedJSON},
	{`{'a': None, 'b': [True], 1: (2, 3), 'c': ()}`, `{"a":null,"b":[true],"1":[2,3],"c":[]}`, Python},
	{`{'a': "it's None", 'b': 'say \'x\' "y"\n\xe9\U0001f600\d'}`, `{"a":"it's None","b":"say 'x' \"y\"\né😀\\d"}`, Python},
	{`{"a": 1, **"b": "**"**}`, `{"a":1,"b":"**"}`, EditedJSON},
	{`%{"a" => [%{"b" => nil}]}`, `{"a":[{"b":null}]}`, Python},
	{`{'p': -inf, 'q': nan}`, `{"p":null,"q":null}`, Python},
	{"{'a': 'one '\n      'two', 'b': ('x'\n 'y')}", `{"a":"one two","b":"xy"}`, Python},
	{`b'\xe9\x9b\xa8\r\n'`, `"雨\u000d\n"`, Python},
	{`Chunk(id='c', choices=[Choice(delta=Delta(), index=0)], at=datetime.date(2026, 3, 1))`, `{"id":"c","choices":[{"delta":{},"index":0}],"at":[2026,3,1]}`, Python},
	{"Chunk(\n    id='c',\n    usage=None,\n)", `{"id":"c","usage":null}`, Python},
	{"Chunk(\n│   id='c│',\n│   at=[\n│   │   1\n│   ]\n)", `{"id":"c│","at":[1]}`, Python},
	{`model='m' done=False message=Message(content='a=1 b') n=2`, `{"model":"m","done":false,"message":{"content":"a=1 b"},"n":2}`, Python},
	{`C(a=<Reason.STOP: 'stop'>, b=<Reason.SAFETY: 3>, c=Reason.OTHER)`, `{"a":"stop","b":"SAFETY","c":"OTHER"}`, Python},
	{"Part(text=\"\"\"a\\b\n\"c\"\"\"\")", `{"text":"a\\b\n\"c\""}`, Python},
	{`[<OpenAIObject id=c at 0x7f> JSON: {"a": 1}]`, `[{"a":1}]`, Python},
	{"{ a: 'x\\n' +\n \"it's\" + `'\"`, 'b-c': undefined, at: 2026-03-10T09:14:02.000Z }", `{"a":"x\nit's'\"","b-c":null,"at":"2026-03-10T09:14:02.000Z"}`, JavaScript},
	{`Reply { a: [Object: null prototype] { b: Uint8Array(2) [ 1, 2 ] }, m: Map(1) { 'k' => 1 } }`, `{"a":{"b":[1,2]},"m":{"k":1}}`, JavaScript},
}

func TestWholeLiterals(t *testing.T) {
	for _, test := range wholeLiterals {
		got := Parse(test.text + "\n'next line'")
		if got.JSON() != test.want || got.Notation != test.notation || got.Length != len(test.text) || got.Unclosed || got.HasAbridged() {
			t.Errorf("%s\ngave %s in notation %d, having read %q", test.text, got.JSON(), got.Notation, test.text[:min(got.Length, len(test.text))])
		}
	}
}

var abridgedLiterals = map[string]string{
	`{ delta: [Object], calls: [Array], self: [Circular *1] }`: `{"delta":{},"calls":[],"self":{}}`,
	`{"id": "c", ..., "n": 1}`:                                 `{"id":"c","n":1}`,
	`{... "n": 1 ...}`:                                         `{"n":1}`,
	`{"a": {…}, "b": [...], "c": ...}`:                         `{"a":{},"b":[],"c":null}`,
	"{\"a\": 1,\n // ...\n}":                                   `{"a":1}`,
	`[ 1, 2, ... 98 more items ]`:                              `[1,2]`,
	`{ text: 'abc'... 900 more characters }`:                   `{"text":null}`,
	`C(text='abc'+900)`:                                        `{"text":null}`,
	`C(headers=<dict len=11>, args={<... 2 more items ...>})`:  `{"headers":null,"args":{}}`,
	`{"created": xxx}`:                                         `{"created":null}`,
	`{"created": ***}`:                                         `{"created":null}`,
	`{ choices: Array(1), … }`:                                 `{"choices":[]}`,
	`Choice(...)`:                                              `{}`,
}

func TestWhatIsLeftOutIsMarked(t *testing.T) {
	for text, want := range abridgedLiterals {
		got := Parse(text)
		if got.JSON() != want || got.Length != len(text) || got.Unclosed || !got.HasAbridged() {
			t.Errorf("%s gave %s: %+v", text, got.JSON(), got)
		}
	}
}

func TestAMisfitKeepsWhatCameBefore(t *testing.T) {
	for _, test := range []struct{ read, rest, want string }{
		{`C(id='c', d=D(text='cut he`, "\nC(id='d')", `{"id":"c","d":{}}`},
		{`{"content":`, " token}", `{}`},
		{`__import__('os')`, ".system('x')", `"os"`},
		{`{"a": 1`, "\n\n{\"a\": 2}", `{"a":1}`},
		{`[`, "main] text", `[]`},
		{`level=`, "debug n=1", `{}`},
		{strings.Repeat("[", maxDepth), "[[", strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth)},
	} {
		got := Parse(test.read + test.rest)
		if got.JSON() != test.want || got.Length != len(test.read) {
			t.Errorf("%q gave %s, having read %d bytes", test.read+test.rest, got.JSON(), got.Length)
		}
	}
}

// FuzzParse holds the parser to encoding/json on JSON, and to giving JSON on anything.
func FuzzParse(f *testing.F) {
	for _, test := range wholeLiterals {
		f.Add(test.text)
	}
	for text := range abridgedLiterals {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := Parse(text)
		if got.Length > len(text) || !json.Valid([]byte(got.JSON())) {
			t.Fatalf("read %d of %d bytes, as %s", got.Length, len(text), got.JSON())
		}
		var want, parsed any
		if json.Unmarshal([]byte(text), &want) != nil || !utf8.ValidString(text) || strings.Count(text, "[")+strings.Count(text, "{") > maxDepth {
			return
		}
		if err := json.Unmarshal([]byte(got.JSON()), &parsed); err != nil || got.Unclosed || !reflect.DeepEqual(parsed, want) {
			t.Fatalf("read as %s: %v", got.JSON(), err)
		}
	})
}
