package explain

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/formats/printable"
)

// A lookup is a command that shows the requests behind some evidence.
type lookup struct {
	starts     span
	conditions []string
	// groupBy asks for a summary of each value of this field instead of a list.
	groupBy string
}

func (e *episode) say(format string, values ...any) {
	e.evidence = append(e.evidence, fmt.Sprintf(format, values...))
}

// sayWaits compares the waits of some requests with the normal. Those that got no output stand beside the rest.
func (e *episode) sayWaits(requests []*request) {
	if len(requests) == 0 {
		return
	}
	n := e.normal()
	streams := those(requests, func(r *request) bool { return r.hasOutput() && r.streamed })
	if len(streams) > 0 {
		e.say("First tokens took a median of %s and up to %s, against %s normally.",
			seconds(median(streams, (*request).wait)), seconds(quantile(streams, 1, (*request).wait)), seconds(n.wait))
	}
	if whole := those(requests, func(r *request) bool { return r.hasOutput() && !r.streamed }); len(whole) > 0 {
		e.say("%s that did not stream took a median of %s, against %s normally.",
			count(len(whole), "request"), seconds(median(whole, (*request).wait)), seconds(n.duration()))
	}
	if unserved := those(requests, func(r *request) bool { return !r.hasOutput() }); len(unserved) > 0 {
		e.say("%s got no output at all in a median of %s.", count(len(unserved), "request"), seconds(median(unserved, (*request).wait)))
	}
}

// show adds the command that lists what arrived while these requests did and meets the conditions. Empty ones are left out.
func (e *episode) show(requests []*request, conditions ...string) {
	if len(requests) == 0 {
		return
	}
	conditions = slices.DeleteFunc(conditions, func(c string) bool { return c == "" })
	e.lookups = append(e.lookups, lookup{starts: startsOf(requests), conditions: conditions})
}

// waitedAsLong is the condition that picks requests which waited as long as these, or got no first token.
func waitedAsLong(requests []*request) string {
	streams := those(requests, func(r *request) bool { return r.hasOutput() && r.streamed })
	if len(streams) == 0 {
		return ""
	}
	condition := fmt.Sprintf("ttft_ms>=%.0f", math.Floor(1000*quantile(streams, 0, (*request).wait)-0.001))
	if len(streams) < len(requests) {
		condition += " or ttft_ms=null"
	}
	return condition
}

// ranAsSlowly is the condition that picks streams as slow as these.
func ranAsSlowly(requests []*request) string {
	if countOf(requests, func(r *request) bool { return r.prompt == unknownCount }) > 0 {
		return "" // without usage there may be no TPOT
	}
	return fmt.Sprintf("tpot_ms>=%.1f", math.Floor(10_000*quantile(requests, 0, (*request).pace)-0.01)/10)
}

// showGroups adds the command that compares the culprit with its peers while these requests arrived.
func (e *episode) showGroups(requests []*request) {
	field := e.culprit[:strings.IndexAny(e.culprit, "=~")]
	e.lookups = append(e.lookups, lookup{starts: startsOf(requests), groupBy: field})
}

// command spells a lookup for a shell. The times are widened to whole milliseconds.
func (e *episode) command(l lookup, suggest run.Suggester) string {
	t := e.fleet.timeline
	const layout = "2006-01-02T15:04:05.000Z07:00"
	// The run's clock is a float, which may be off by a fraction of a microsecond.
	since := t.timeAt(l.starts.from).Add(-time.Microsecond).Truncate(time.Millisecond)
	until := t.timeAt(l.starts.to).Add(time.Microsecond).Truncate(time.Millisecond).Add(time.Millisecond)
	words := []string{"--since", since.Format(layout), "--until", until.Format(layout)}
	conditions := l.conditions
	// A request that got no answer may name the model otherwise, and must not be left out.
	isOfModel := func(r *request) bool { return r.route.model == e.fleet.model }
	if len(t.fleets) > 1 && e.fleet.model != "" && shareOf(arrivals(e.fleet.requests, l.starts), isOfModel) == 1 {
		conditions = append(slices.Clip(conditions), equals("model", e.fleet.model))
	}
	for _, condition := range conditions {
		words = append(words, "--where", condition)
	}
	if l.groupBy != "" {
		return suggest.OnAll("analyze", append(words, "--group-by", l.groupBy)...)
	}
	return suggest.OnAll("requests", words...)
}

func (t *Timeline) timeAt(at float64) time.Time { return time.Unix(0, t.unixNS(at)).UTC() }

func (e *episode) clock(at float64) string { return e.fleet.timeline.timeAt(at).Format("15:04:05.0") }

// seconds words a duration with two or three significant digits.
func seconds(s float64) string {
	switch {
	case s >= 9.95:
		return number(s) + " s"
	case s >= 0.9995:
		return strconv.FormatFloat(s, 'f', 1, 64) + " s"
	case s >= 0.00995:
		return number(s*1000) + " ms"
	default:
		return strconv.FormatFloat(s*1000, 'f', 1, 64) + " ms"
	}
}

func number(value float64) string { return printable.Number(int64(math.Round(value))) }

func count(n int, noun string) string { return printable.Count(n, noun) }

func percent(share float64) string { return number(100*share) + "%" }

// between words a range, or one value where both ends read the same.
func between(low, high string) string {
	if low == high {
		return low
	}
	return low + " to " + high
}
