package query

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/tokentape/tokentape/analyze"
)

// noStart stands for an unknown start, and sorts last.
const noStart = math.MaxInt64

// An appearance is where a named stage is first seen.
type appearance struct {
	name string
	// start is the earliest of its requests.
	start int64
	file  string
	// position counts the stages seen before it.
	position int
}

func newAppearance(name string, first *analyze.Request, position int) appearance {
	return appearance{name: name, start: noStart, file: first.File, position: position}
}

func (a *appearance) note(r *analyze.Request) {
	if r.StartUnixNS != nil {
		a.start = min(a.start, *r.StartUnixNS)
	}
}

// inOrderOfTime returns the keys of some stages by start. Without start times, those
// in one file are in the order of their runs. Those in several go by name, with numbers by size.
func inOrderOfTime(stages map[string]*appearance) []string {
	files := map[string]bool{}
	for _, stage := range stages {
		files[stage.file] = true
	}
	return slices.SortedFunc(maps.Keys(stages), func(keyA, keyB string) int {
		a, b := stages[keyA], stages[keyB]
		byName := 0
		if len(files) > 1 {
			byName = CompareNames(a.name, b.name)
		}
		return cmp.Or(cmp.Compare(a.start, b.start), byName, cmp.Compare(a.position, b.position))
	})
}

var wordOrNumber = regexp.MustCompile(`\d+(\.\d+)?|\D+`)

// CompareNames sorts the numbers in names by size, so that "rate-2" comes before "rate-10".
func CompareNames(a, b string) int {
	return slices.CompareFunc(wordOrNumber.FindAllString(a, -1), wordOrNumber.FindAllString(b, -1), func(x, y string) int {
		return cmp.Or(cmp.Compare(sizeOf(x), sizeOf(y)), cmp.Compare(x, y))
	})
}

// sizeOf puts words after numbers.
func sizeOf(part string) float64 {
	if number, err := strconv.ParseFloat(part, 64); err == nil {
		return number
	}
	return math.Inf(1)
}
