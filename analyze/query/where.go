package query

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/conversation"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/measured"
)

// An Expression holds if all the conditions of any one alternative do.
type Expression [][]condition

type condition struct {
	field Field
	// test is given a value that is known, or nil.
	test    func(value any) bool
	negated bool
	// text is the condition as it was written.
	text string
}

var conditionSyntax = regexp.MustCompile(
	`(?s)^\s*([^\s=!<>~]+)\s*(==|!=|<=|>=|!~|=~|=|<|>|~)\s*("[^"]*"|'[^']*'|.*?)(?:\s*$|\s+((?i:and|or)|&&|\|\|)\s+)`)

// ParseExpression reads conditions like ttft_ms>5000, joined by "and" and "or".
func ParseExpression(text string) (Expression, error) {
	e := Expression{nil}
	for {
		m := conditionSyntax.FindStringSubmatch(text)
		if m == nil {
			return nil, errors.New("write FIELD, one of = != < <= > >= ~ !~, and a value, in quotes for the shell: 'ttft_ms>5000'")
		}
		name, operator, value, conjunction := m[1], m[2], m[3], m[4]
		c, err := newCondition(name, operator, value)
		if err != nil {
			return nil, err
		}
		c.text = name + operator + value
		e[len(e)-1] = append(e[len(e)-1], c)
		text = text[len(m[0]):]
		switch strings.ToLower(conjunction) {
		case "":
			return e, nil
		case "or", "||":
			e = append(e, nil)
		}
	}
}

func newCondition(name, operator, value string) (c condition, err error) {
	c.field, err = FieldNamed(name)
	if err != nil {
		return c, err
	}
	c.negated = operator[0] == '!'
	if len(operator) == 2 && (c.negated || operator[0] == '=') {
		operator = operator[1:] // "!=" and "==" become "=", and "!~" and "=~" become "~"
	}
	quoted := len(value) >= 2 && (value[0] == '"' || value[0] == '\'') && value[len(value)-1] == value[0]
	switch {
	case quoted:
		value = value[1 : len(value)-1]
	case value == "":
		// An unset shell variable must not turn labels.tenant!=$NAME into a filter that keeps everything.
		return c, fmt.Errorf(`%s is compared with nothing; give a value, null, or "" for the empty text`, name)
	case operator == "=" && strings.Contains(value, ","):
		// Nor must labels.tenant!=a,b, which looks like a list.
		return c, fmt.Errorf(`%q has a comma; join conditions with "and" or "or", or put the value in quotes`, value)
	case value == "null" && operator == "=":
		c.test = func(v any) bool { return v == nil }
		return c, nil
	}
	c.test, err = newTest(c.field, operator, value)
	return c, err
}

func newTest(f Field, operator, value string) (func(any) bool, error) {
	switch {
	case operator == "~":
		expression, err := regexp.Compile(value)
		return func(v any) bool { return v != nil && expression.MatchString(fmt.Sprint(v)) }, err
	case f.Kind == Bool:
		want, err := strconv.ParseBool(value)
		if err != nil || operator != "=" {
			return nil, fmt.Errorf("%s is true or false; write %[1]s=true or %[1]s=false", f.Name)
		}
		return func(v any) bool { return v == want }, nil
	case operator == "=" && (f.Kind == Text || f.Kind == Texts):
		if words := Vocabulary(f.Name); words != nil && !slices.Contains(words, value) {
			return nil, fmt.Errorf("%s is never %q; use one of %s", f.Name, value, strings.Join(words, ", "))
		}
		return func(v any) bool { return v == value }, nil
	}
	compare, err := comparison(f, value)
	return func(v any) bool {
		order, ok := compare(v)
		relation := [...]string{"<", "=", ">"}[order+1]
		return ok && strings.Contains(operator, relation)
	}, err
}

// Vocabulary lists all that a field can be, if that is known, to catch misspellings and to complete them.
func Vocabulary(name string) (words []string) {
	switch name {
	case "result":
		return []string{string(analyze.OK), string(analyze.Failed), string(analyze.Cancelled), string(analyze.Interrupted), string(analyze.Open)}
	case "findings":
		for _, c := range analyze.Checks() {
			words = append(words, c.ID)
		}
	case "cache_break.cause":
		return conversation.Causes()
	case "dialect":
		return append(dialect.Names(), analyze.UnknownDialect, measured.Dialect)
	}
	return words
}

// comparison returns a function that orders a value against the number in text, if it is a number too.
func comparison(f Field, text string) (func(any) (int, bool), error) {
	number, err := strconv.ParseFloat(text, 64)
	if strings.HasSuffix(f.Name, "_ms") {
		number, err = parseMilliseconds(text)
	}
	if err != nil || math.IsNaN(number) {
		return nil, fmt.Errorf("%s is compared with %q, which is not a number", f.Name, text)
	}
	whole, notWhole := strconv.ParseInt(text, 10, 64)
	return func(v any) (int, bool) {
		switch v := v.(type) {
		case int64:
			if notWhole == nil {
				return cmp.Compare(v, whole), true // a float cannot hold a time in nanoseconds
			}
			return cmp.Compare(float64(v), number), true
		case float64:
			return cmp.Compare(v, number), true
		case string:
			parsed, err := strconv.ParseFloat(v, 64)
			return cmp.Compare(parsed, number), err == nil && !math.IsNaN(parsed)
		default:
			return 0, false
		}
	}, nil
}

func (e Expression) holds(r *analyze.Request) bool {
	fails := func(c condition) bool { return c.passes(r) == c.negated }
	for _, alternative := range e {
		if !slices.ContainsFunc(alternative, fails) {
			return true
		}
	}
	return false
}

// passes tests each word of a list, and takes an empty list as null.
func (c *condition) passes(r *analyze.Request) bool {
	value := c.field.Of(r)
	words, isList := value.([]string)
	switch {
	case !isList:
		return c.test(value)
	case len(words) == 0:
		return c.test(nil)
	default:
		return slices.ContainsFunc(words, func(word string) bool { return c.test(word) })
	}
}

func (e Expression) fields() (fields []Field) {
	for _, c := range slices.Concat(e...) {
		fields = append(fields, c.field)
	}
	return fields
}
