package replay

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokentape/tokentape/formats/printable"
)

// A difference lists how a request differs from a recorded one.
type difference struct {
	// Distance is about the number of values that differ; it is 0 only if none does.
	Distance float64
	first    []string
	count    int
}

const listed = 3

// Compare tells how r differs from recorded.
func (r request) Compare(recorded request) *difference {
	d := &difference{}
	if r.Route != recorded.Route {
		d.add(1, "the request is %s, recorded %s", r.Route, recorded.Route)
	}
	if sent, was := r.query.Encode(), recorded.query.Encode(); sent != was {
		d.compare("the query", sent, was)
	}
	d.compare("", r.body, recorded.body)
	return d
}

func (d *difference) String() string {
	text := strings.Join(d.first, "; ")
	if d.count > listed {
		text += fmt.Sprintf("; and %d more", d.count-listed)
	}
	return text
}

func (d *difference) add(distance float64, format string, args ...any) {
	d.Distance += distance
	d.count++
	if d.count <= listed {
		d.first = append(d.first, fmt.Sprintf(format, args...))
	}
}

// absent is the value of a member or element that is not there.
type absent struct{}

func (d *difference) compare(path string, sent, recorded any) {
	switch a := sent.(type) {
	case map[string]any:
		if b, ok := recorded.(map[string]any); ok {
			d.compareMembers(path, a, b)
			return
		}
	case []any:
		if b, ok := recorded.([]any); ok {
			for i := range max(len(a), len(b)) {
				d.compare(fmt.Sprintf("%s[%d]", path, i), element(a, i), element(b, i))
			}
			return
		}
	default:
		if sent == recorded {
			return
		}
	}
	d.addValues(path, sent, recorded)
}

func (d *difference) compareMembers(path string, sent, recorded map[string]any) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(sent)), maps.Keys(recorded))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		d.compare(strings.TrimPrefix(path+"."+name, "."), member(sent, name), member(recorded, name))
	}
}

func member(object map[string]any, name string) any {
	if value, ok := object[name]; ok {
		return value
	}
	return absent{}
}

func element(list []any, i int) any {
	if i < len(list) {
		return list[i]
	}
	return absent{}
}

// addValues shows long values from just before the point where they part.
func (d *difference) addValues(path string, sent, recorded any) {
	if path == "" {
		path = "the body"
	}
	a, b := spell(sent), spell(recorded)
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	// Values that start alike are nearer, but count for half a difference at least.
	distance := 1 - float64(same)/float64(2*max(len(a), len(b)))
	const context, shown = 20, 70
	if from := same - context; from > context {
		for from > 0 && !utf8.RuneStart(a[from]) {
			from--
		}
		a, b = "…"+a[from:], "…"+b[from:]
	}
	d.add(distance, "%s is %s, recorded %s", path, printable.Head(a, shown), printable.Head(b, shown))
}

func spell(value any) string {
	switch v := value.(type) {
	case absent:
		return "absent"
	case opaque:
		return fmt.Sprintf("%s with hash %x", printable.Count(v.Size, "byte"), v.Sum[:4])
	}
	var text strings.Builder
	writeJSON(&text, value)
	return strings.TrimSpace(text.String())
}
