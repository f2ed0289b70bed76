// Package query picks requests apart and picks among them: fields by the names
// that they have in JSON, filters, and groups. It is shared between tokentape's
// folders and is not API.
package query

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze"
)

// A Kind is the type of a field's values.
type Kind int

// The kinds, with the types that [Field.Of] returns.
const (
	Text    Kind = iota // string
	Integer             // int64
	Number              // float64
	Bool                // bool
	Texts               // []string
	Numbers             // []float64
	Labels              // map[string]string
	Other               // whatever the request holds
)

// A Field is one value of a request. Fields are found by reflection, so that
// filters, groups and tables need no lists of their own.
type Field struct {
	// Name is like "ttft_ms", or "server.queue_ms" for a member of a group.
	Name string
	Kind Kind
	// IsContent means that the field is filled in only on request.
	IsContent bool
	// IsLinked means that the field is filled in only once the run's conversations have been linked.
	IsLinked bool

	index []int
	label string
	// derive is set for a field that rows do not have.
	derive func(*analyze.Request) any
}

// BenchmarkField names the field that holds what a benchmark file says of the request's run.
const BenchmarkField = "benchmark"

var linkedFields = []string{"conversation", "turn", "continues", "idle_ms", "cache_break"}

// Fields returns the fields in the order of a JSON row, and those that only tables have.
func Fields() []Field { return slices.Clone(allFields) }

var allFields = fieldsOf(reflect.TypeFor[analyze.Request](), Field{})

func fieldsOf(t reflect.Type, parent Field) (fields []Field) {
	for member := range t.Fields() {
		name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		switch {
		case parent.index != nil: // the next two cases are members of the request itself
		case member.Name == "ITL":
			name = "itl_ms"
		case member.Name == "Benchmark":
			fields = append(fields, Field{Name: BenchmarkField, Kind: Other, index: member.Index})
		}
		if name == "-" || !member.IsExported() {
			continue
		}
		f := Field{Name: parent.Name + name, IsContent: parent.IsContent, IsLinked: parent.IsLinked || slices.Contains(linkedFields, name)}
		f.index = append(append(f.index, parent.index...), member.Index...)
		inner := member.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case member.Anonymous:
			f.IsContent = inner == reflect.TypeFor[analyze.Content]()
			fields = append(fields, fieldsOf(inner, f)...)
		case inner.Kind() == reflect.Struct && parent.Name == "":
			f.Name += "."
			fields = append(fields, fieldsOf(inner, f)...)
		default:
			f.Kind = kindOf(inner)
			fields = append(fields, f)
		}
	}
	return fields
}

func kindOf(t reflect.Type) Kind {
	zero := reflect.Zero(t)
	switch {
	case t.Kind() == reflect.String:
		return Text
	case zero.CanInt():
		return Integer
	case zero.CanFloat():
		return Number
	case t.Kind() == reflect.Bool:
		return Bool
	case t == reflect.TypeFor[[]string]():
		return Texts
	case t == reflect.TypeFor[[]float64]():
		return Numbers
	case t == reflect.TypeFor[map[string]string]():
		return Labels
	default:
		return Other
	}
}

// FieldNamed returns a field that holds one value or a list of words, or one label as "labels.NAME".
func FieldNamed(name string) (Field, error) {
	group, label, _ := strings.Cut(name, ".")
	if (group == "labels" || group == "label") && label != "" {
		return Field{Name: "labels." + label, Kind: Text, label: label}, nil
	}
	if name == failureField.Name {
		return failureField, nil
	}
	for _, f := range allFields {
		// A name may lack its unit, and cache_break stands for its cause.
		if f.Kind <= Texts && slices.Contains([]string{name, name + "_ms", name + "_usd", name + ".cause", name + "_unix_ns"}, f.Name) {
			return f, nil
		}
	}
	return Field{}, fmt.Errorf("requests have no field %q; use one that tokentape requests --format jsonl prints, "+
		"such as ttft_ms, result, server.queue_ms or labels.NAME", name)
}

// failureField is why a request failed, in words that cannot quote a prompt.
var failureField = Field{Name: "failure", Kind: Text, derive: func(r *analyze.Request) any {
	if r.Result != analyze.Failed {
		return nil
	}
	return r.FailureCause()
}}

// ColumnNamed is [FieldNamed], and also takes "labels" for all of them.
func ColumnNamed(name string) (Field, error) {
	for _, f := range allFields {
		if f.Kind == Labels && f.Name == name {
			return f, nil
		}
	}
	return FieldNamed(name)
}

// FieldNames lists what [FieldNamed] takes, apart from labels.
func FieldNames() []string {
	names := []string{failureField.Name}
	for _, f := range allFields {
		if f.Kind <= Texts {
			names = append(names, f.Name)
		}
	}
	return names
}

// Of returns the field's value, or nil if that is unknown.
func (f *Field) Of(r *analyze.Request) any {
	if f.derive != nil {
		return f.derive(r)
	}
	if f.label != "" {
		if value, ok := r.Labels[f.label]; ok {
			return value
		}
		return nil
	}
	v, err := reflect.ValueOf(r).Elem().FieldByIndexErr(f.index)
	v = reflect.Indirect(v)
	if err != nil || !v.IsValid() {
		return nil
	}
	switch f.Kind {
	case Text:
		return v.String()
	case Integer:
		return v.Int()
	default:
		return v.Interface()
	}
}

// InGroup reports whether the request has the group that the field is a member of.
func (f *Field) InGroup(r *analyze.Request) bool {
	_, err := reflect.ValueOf(r).Elem().FieldByIndexErr(f.index)
	return err == nil
}

// Target returns where to store one of [Fields], making room for it.
func (f *Field) Target(r *analyze.Request) reflect.Value {
	v := reflect.ValueOf(r).Elem()
	for _, i := range f.index {
		v = v.Field(i)
		if v.Kind() == reflect.Pointer {
			if v.IsNil() {
				v.Set(reflect.New(v.Type().Elem()))
			}
			v = v.Elem()
		}
	}
	return v
}
