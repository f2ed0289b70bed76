package report

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze/compare"
	"github.com/tokentape/tokentape/analyze/repetition"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/kserve"
	"github.com/tokentape/tokentape/formats/printable"
)

// Diff writes whether two exchanges carry the same output, finish reason, usage and mode, and reports whether
// they do. Numbers agree if they are within tolerance times the larger, or within tolerance of each other.
func Diff(w io.Writer, style Style, a, b *Exchange, tolerance float64) (same bool) {
	fmt.Fprintf(w, "A  %s\nB  %s\n\n", a.title(), b.title())
	d := differ{viewer: viewer{w: w, style: style}, tolerance: tolerance}
	if len(a.generations) != len(b.generations) {
		d.report("inferences", fmt.Sprintf("A has %d and B has %d; pick one of each as EXCHANGE#N", len(a.generations), len(b.generations)))
		return false
	}
	for i := range a.generations {
		d.generations(a.generations[i], b.generations[i])
	}
	switch {
	case d.differences > 0:
		fmt.Fprintln(w, "\nThe outputs differ.")
	case d.compared == 0:
		fmt.Fprintln(w, "Neither has any text or tensors to compare.")
	default:
		fmt.Fprintln(w, "\nThe outputs are the same.")
	}
	return d.differences == 0
}

func (x *Exchange) title() string {
	g := x.generations[0]
	return printable.Line(fmt.Sprintf("%s in %s (%s, %s)", g.Exchange, g.File, g.Dialect, g.Result))
}

type differ struct {
	viewer
	tolerance             float64
	compared, differences int
}

// report notes one thing compared. An empty difference means that it is the same.
func (d *differ) report(name, difference string) {
	d.compared++
	if difference == "" {
		fmt.Fprintf(d.w, "same     %s\n", name)
		return
	}
	d.differences++
	fmt.Fprintf(d.w, "%s  %s: %s\n", d.style.level("error", "differs"), name, difference)
}

func (d *differ) generations(a, b generation) {
	if a.Result != b.Result {
		d.report("result", fmt.Sprintf("%s against %s", a.Result, b.Result))
	}
	// Different inputs explain different outputs, but are not themselves the question.
	if parts := compare.AskOf(a.stream).PartsChangedIn(compare.AskOf(b.stream)); parts != nil {
		fmt.Fprintf(d.w, "note     the requests are not the same: %s\n", strings.ReplaceAll(strings.Join(parts, ", "), "_", " "))
	}
	if x, y := a.stream.Input, b.stream.Input; x != nil && y != nil {
		for i := range x.Tensors {
			if other := y.Tensor(x.Tensors[i].Name); other != nil {
				if difference := d.tensors([]*kserve.Tensor{&x.Tensors[i]}, []*kserve.Tensor{other}); difference != "" {
					fmt.Fprintf(d.w, "note     input %s is not the same: %s\n", printable.Line(other.Name), difference)
				}
			}
		}
	}
	d.text("reasoning", a.Reasoning, b.Reasoning)
	d.text("text", a.Text, b.Text)
	d.text("refusal", a.Refusal, b.Refusal)
	for i := range max(len(a.ToolCalls), len(b.ToolCalls)) {
		name := fmt.Sprint("tool call ", i)
		if i >= min(len(a.ToolCalls), len(b.ToolCalls)) {
			d.report(name, "only one of them has it")
		} else if x, y := a.ToolCalls[i], b.ToolCalls[i]; x.Name == y.Name && repetition.SameJSON([]byte(x.Arguments), []byte(y.Arguments)) {
			d.report(name, "")
		} else {
			d.text(name, x.Name+" "+x.Arguments, y.Name+" "+y.Arguments)
		}
	}
	d.otherChoices(a.stream, b.stream)
	for _, aspect := range compare.ReplyOf(a.Request, a.stream).Aspects(compare.ReplyOf(b.Request, b.stream)) {
		d.report(strings.ReplaceAll(aspect.Name, "_", " "), printable.Line(aspect.Difference))
	}

	var names []string
	byName := [2]map[string][]*kserve.Tensor{{}, {}}
	for side, g := range [...]generation{a, b} {
		for _, t := range g.stream.Tensors {
			byName[side][t.Name] = append(byName[side][t.Name], t.Tensor)
			// Text was compared joined, however it was cut into messages.
			if t.Name != "text_output" && !slices.Contains(names, t.Name) {
				names = append(names, t.Name)
			}
		}
	}
	for _, name := range names {
		d.report("tensor "+printable.Line(name), d.tensors(byName[0][name], byName[1][name]))
	}
}

// otherChoices compares each choice but the first as one text, its reasoning and arguments included.
func (d *differ) otherChoices(a, b *stream.Stream) {
	texts := map[int32][2]string{}
	for side, s := range [...]*stream.Stream{a, b} {
		for _, c := range s.Channels {
			if c.Choice != 0 {
				both := texts[c.Choice]
				both[side] += c.Call.Name + string(c.Meant)
				texts[c.Choice] = both
			}
		}
	}
	for _, choice := range slices.Sorted(maps.Keys(texts)) {
		d.text(fmt.Sprint("choice ", choice), texts[choice][0], texts[choice][1])
	}
}

func (d *differ) text(name, a, b string) {
	if a == b {
		if a != "" {
			d.report(name, "")
		}
		return
	}
	x, y := []rune(a), []rune(b)
	at := 0
	for at < len(x) && at < len(y) && x[at] == y[at] {
		at++
	}
	from := func(text []rune) string { return printable.Quote(printable.Head(string(text[at:]), 40)) }
	d.report(name, fmt.Sprintf("from character %d, %s against %s", at, from(x), from(y)))
}

// tensors compares the tensors of one name, message by message.
func (d *differ) tensors(as, bs []*kserve.Tensor) (difference string) {
	if len(as) != len(bs) {
		return fmt.Sprintf("A has it in %s and B in %d", printable.Count(len(as), "message"), len(bs))
	}
	for i, a := range as {
		b := bs[i]
		if a.Datatype != b.Datatype || !slices.Equal(a.Shape, b.Shape) || a.Len() != b.Len() {
			return printable.Line(fmt.Sprintf("%s %v with %d values against %s %v with %d", a.Datatype, a.Shape, a.Len(), b.Datatype, b.Shape, b.Len()))
		}
		first, differing := 0, 0
		for j := a.Len() - 1; j >= 0; j-- {
			if !d.close(a.At(j), b.At(j)) {
				first, differing = j, differing+1
			}
		}
		if differing > 0 {
			return fmt.Sprintf("%d of %d values, first at %d: %s against %s", differing, a.Len(), first, d.tensorValue(a, first), d.tensorValue(b, first))
		}
	}
	return ""
}

func (d *differ) close(a, b any) bool {
	x, isFloat := a.(float64)
	y, _ := b.(float64)
	if !isFloat || a == b || math.IsInf(x, 0) || math.IsInf(y, 0) {
		return a == b
	}
	return math.IsNaN(x) && math.IsNaN(y) || math.Abs(x-y) <= d.tolerance*max(1, math.Abs(x), math.Abs(y))
}
