package explain

import (
	"fmt"
	"time"
)

// Verdict sums an explanation up in one sentence.
func (x *Explanation) Verdict() string {
	switch {
	case len(x.Episodes) > 0:
		return fmt.Sprintf("%s in %s. Times are UTC.", count(len(x.Episodes), "episode"), count(x.Requests, "request"))
	case x.Requests == 0:
		return "There are no timed requests to explain."
	case x.Judged == 0:
		return "Too little to tell."
	case len(x.Notes) > 0:
		return fmt.Sprintf("No episode of slowness in %s, but read on.", count(x.Requests, "request"))
	default:
		return fmt.Sprintf("Nothing unusual in %s.", count(x.Requests, "request"))
	}
}

// When words the time of an episode, in UTC.
func (e *Episode) When() string {
	start := time.Unix(0, e.StartUnixNS).UTC()
	end := time.Unix(0, e.EndUnixNS).UTC().Add(time.Second - 1)
	if start.Format(time.DateOnly) == end.Format(time.DateOnly) {
		return start.Format(time.DateTime) + " to " + end.Format(time.TimeOnly)
	}
	return start.Format(time.DateTime) + " to " + end.Format(time.DateTime)
}

// Harm words what an episode cost.
func (e *Episode) Harm() string {
	if e.Affected == 0 {
		return "the requests asked about were not delayed, but helped to cause it"
	}
	harm := fmt.Sprintf("%s waited %s longer", count(e.Affected, "request"), seconds(e.Added))
	if e.Affected > 1 {
		harm += " in all"
	}
	if e.Unserved > 0 {
		harm += fmt.Sprintf(", and %s failed or gave up", number(float64(e.Unserved)))
	}
	return harm
}

// Headline words when a request came and how long it took.
func (s *Story) Headline() string {
	start := time.Unix(0, s.StartUnixNS).UTC().Format("2006-01-02 15:04:05.000 UTC")
	return fmt.Sprintf("%s came at %s and took %s", s.Exchange, start, seconds(s.Total))
}
