package query

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tokentape/tokentape/analyze"
)

// An Order sorts requests by some fields. Unknown values come last in either direction.
type Order []sortField

type sortField struct {
	Field
	descending bool
}

// Add takes in the argument of a --sort: fields with commas between them, each with a - in front for the greatest first.
func (o *Order) Add(list string) error {
	for word := range strings.SplitSeq(list, ",") {
		name, descending := strings.CutPrefix(strings.TrimSpace(word), "-")
		field, err := FieldNamed(strings.TrimPrefix(name, "+"))
		if err != nil {
			return err
		}
		if field.IsContent {
			return fmt.Errorf("requests cannot be sorted by their %s; use a figure or a name", field.Name)
		}
		*o = append(*o, sortField{field, descending})
	}
	return nil
}

// Fields returns those that the order looks at.
func (o Order) Fields() (fields []Field) {
	for _, f := range o {
		fields = append(fields, f.Field)
	}
	return fields
}

// Key returns what [Order.Compare] needs of a request. It has nil for an unknown value.
func (o Order) Key(r *analyze.Request) []any {
	key := make([]any, len(o))
	for i := range o {
		switch v := o[i].Of(r).(type) {
		case int64, float64:
			key[i] = v
		default:
			if sortable := valueOf(v); sortable.known {
				key[i] = sortable
			}
		}
	}
	return key
}

// Compare orders two keys.
func (o Order) Compare(a, b []any) int {
	for i := range o {
		var order int
		switch {
		case a[i] == nil && b[i] == nil:
		case a[i] == nil:
			order = 1
		case b[i] == nil:
			order = -1
		case o[i].descending:
			order = compareKnown(b[i], a[i])
		default:
			order = compareKnown(a[i], b[i])
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

func compareKnown(a, b any) int {
	switch x := a.(type) {
	case int64:
		return cmp.Compare(x, b.(int64))
	case float64:
		return cmp.Compare(x, b.(float64))
	default:
		return a.(value).compare(b.(value))
	}
}
