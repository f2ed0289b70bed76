package query

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// ParseTime reads an instant: a date with or without a time and a zone, Unix
// seconds, or how long before now. Without a zone it is in that of now.
func ParseTime(text string, now time.Time) (time.Time, error) {
	if ago, err := ParseDuration(strings.TrimPrefix(text, "-")); err == nil {
		return now.Add(-ago), nil
	}
	// Smaller numbers are more likely a year, or a duration without its unit.
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds >= 1e8 && seconds < 9e9 {
		return time.UnixMicro(int64(seconds * 1e6)), nil
	}
	for _, clock := range []string{"T15:04:05", "T15:04", ""} {
		for _, zone := range []string{"", "Z07:00", "Z0700"} {
			if t, err := time.ParseInLocation(time.DateOnly+clock+zone, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
				return t, nil
			}
		}
	}
	return time.Time{}, errors.New("give a time like 2026-03-01, '2026-03-01 14:30' or 2026-03-01T14:30:00Z, or an age like 90m or 7d")
}

// ParseDuration is [time.ParseDuration], with days too.
func ParseDuration(text string) (time.Duration, error) {
	if days, ok := strings.CutSuffix(text, "d"); ok {
		if d, err := time.ParseDuration(days + "h"); err == nil && d.Abs() < 100_000*time.Hour {
			return 24 * d, nil
		}
	}
	return time.ParseDuration(text)
}
