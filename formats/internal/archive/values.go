package archive

import (
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// millisecondsIn converts the units that tools name. It is 0 for one that is not known.
var millisecondsIn = map[string]float64{"ns": 1e-6, "us": 1e-3, "ms": 1, "s": 1e3, "sec": 1e3}

// scaled returns a number times factor, or nil if it is absent, negative or absurd.
func scaled(value gjson.Result, factor float64) *float64 {
	if value.Type == gjson.String {
		value = gjson.Parse(value.Str)
	}
	if n := value.Num * factor; value.Type == gjson.Number && n >= 0 && n < 1e18 {
		return &n
	}
	return nil
}

// positive is scaled, for the tools that write 0 where they measured nothing.
func positive(value gjson.Result, factor float64) *float64 {
	if n := scaled(value, factor); n != nil && *n > 0 {
		return n
	}
	return nil
}

func count(value gjson.Result) *int64 {
	if n := scaled(value, 1); n != nil {
		return new(int64(*n))
	}
	return nil
}

// countOrZero is for a count that a tool leaves out when it is 0.
func countOrZero(value gjson.Result) float64 {
	if n := scaled(value, 1); n != nil {
		return *n
	}
	return 0
}

// httpStatus returns an error code if it can be an HTTP status, or else 0.
func httpStatus(code gjson.Result) int {
	if n := code.Int(); n >= http.StatusBadRequest && n < 600 {
		return int(n)
	}
	return 0
}

// between returns the milliseconds from one reading of a clock in seconds to another.
func between(start, end gjson.Result) *float64 {
	from, to := positive(start, 1), positive(end, 1)
	if from == nil || to == nil || *to < *from {
		return nil
	}
	return new((*to - *from) * 1e3)
}

func epochSeconds(value gjson.Result) time.Time {
	if s := positive(value, 1); s != nil && *s < math.MaxInt32*2 {
		return time.UnixMicro(int64(math.Round(*s * 1e6)))
	}
	return time.Time{}
}

// nanoseconds reads a clock that has more digits than a float does.
func nanoseconds(value gjson.Result) int64 {
	if !strings.ContainsAny(value.Raw, `"eE`) {
		whole, _, _ := strings.Cut(value.Raw, ".")
		value = gjson.Parse(whole)
	}
	return value.Int()
}

func epochNanoseconds(value gjson.Result) time.Time {
	if ns := nanoseconds(value); ns > 0 {
		return time.Unix(0, ns)
	}
	return time.Time{}
}

// firstOf returns the first of the paths that is not null: tools rename their fields.
func firstOf(record gjson.Result, paths ...string) gjson.Result {
	for _, path := range paths {
		if value := record.Get(path); value.Type != gjson.Null {
			return value
		}
	}
	return gjson.Result{}
}
