package compare

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Gate is a change that should fail a build.
type Gate struct {
	text   string
	figure figure
	// The change must lie above the limit, or else below it.
	above, inPercent bool
	limit            float64
}

// An Outcome is what a gate made of a comparison.
type Outcome struct {
	Gate string `json:"gate"`
	// Group is nil for the comparison of all requests.
	Group *string `json:"group"`
	// Status is Passed, Failed or Unjudged.
	Status string `json:"status"`
	Reason string `json:"reason"`
}

// The statuses of an outcome.
const (
	Passed   = "passed"
	Failed   = "failed"
	Unjudged = "unjudged" // a side lacks the figure
)

const newFindings = "new-findings"

var gateSyntax = regexp.MustCompile(`^([a-z2_]+?)(?:_ms)?(?:\.([\w.]+))?([<>])=?([+-]?)(\d+\.?\d*|\.\d+)(%|ms)?$`)

// ParseGate reads a gate like "ttft.p99>+10%", "output_throughput<-5%" or "new-findings".
func ParseGate(text string) (Gate, error) {
	if text == newFindings {
		return Gate{text: text}, nil
	}
	m := gateSyntax.FindStringSubmatch(strings.ReplaceAll(text, " ", ""))
	if m == nil {
		return Gate{}, errors.New("write a figure and a change, in quotes for the shell: 'ttft.p99>+10%', 'e2e.mean>+50ms', 'output_throughput<-5%'; or " + newFindings)
	}
	name, statistic, above, sign, unit := m[1], m[2], m[3] == ">", m[4], m[6]
	f, err := figureNamed(name, statistic)
	limit, _ := strconv.ParseFloat(sign+m[5], 64)
	switch {
	case err != nil:
		return Gate{}, err
	case sign == "" && limit != 0 && (unit != "%" || !above), limit < 0 && above, limit > 0 && !above:
		return Gate{}, fmt.Errorf("the limit is a change from A, not a level; write >+%s for a rise or <-%[1]s for a fall", m[5]+unit)
	case unit == "ms" && f.unit != "ms":
		return Gate{}, fmt.Errorf("%s is in %s, not ms", f.name, f.unit)
	}
	return Gate{text, f, above, unit == "%" && f.unit != "%", limit}, nil
}

func figureNamed(name, statistic string) (figure, error) {
	if i := slices.IndexFunc(totals, func(f figure) bool { return f.name == name }); i >= 0 && statistic == "" {
		return totals[i], nil
	}
	i := slices.IndexFunc(metrics, func(m metric) bool { return m.name == name || m.name+"l" == name })
	if i < 0 {
		return figure{}, fmt.Errorf("there is no figure %q; use ttft, tpot, itl, e2e, ttfb or ttfo with a statistic, or request_throughput, output_throughput, error_rate or cancel_rate", name)
	}
	digits, isPercentile := strings.CutPrefix(strings.Replace(statistic, "median", "p50", 1), "p")
	percent, err := strconv.ParseFloat(digits, 64)
	switch {
	case statistic == "mean":
		return metrics[i].statistic(nil), nil
	case isPercentile && err == nil && percent <= 100:
		return metrics[i].statistic(&percent), nil
	default:
		return figure{}, fmt.Errorf("%s needs a statistic, as in %[1]s.mean, %[1]s.p50 or %[1]s.p99.9", name)
	}
}

func (g Gate) judgeAll(result *Result) []Outcome {
	status, reason := g.judge(&result.Comparison)
	outcomes := []Outcome{{g.text, nil, status, reason}}
	for _, group := range result.Groups {
		if status, reason := g.judge(&group.Comparison); status == Failed && group.A.Requests.Total > 0 {
			outcomes = append(outcomes, Outcome{g.text, &group.Name, status, reason})
		}
	}
	return outcomes
}

func (g Gate) judge(c *Comparison) (status, reason string) {
	if g.text == newFindings && c.hasStatedSide() {
		return Unjudged, "a summary has no findings"
	}
	if g.text == newFindings {
		return judgeFindings(c.Findings)
	}
	change := c.Change(g.figure.name)
	if change != nil && change.WithUnfinished != nil {
		status, reason = g.judgeWithUnfinished(change)
		if status == Failed || change.Difference != nil {
			return status, reason
		}
	}
	if change == nil || change.Difference == nil {
		return Unjudged, "a side has no " + g.figure.name
	}
	if c.hasStatedSide() {
		return g.judgeStated(change)
	}
	return g.judgeAmount(*change.A, change.Difference, change.Percent, change.Verdict)
}

// judgeWithUnfinished judges a latency that failed or cancelled requests have moved.
func (g Gate) judgeWithUnfinished(change *Change) (status, reason string) {
	all := change.WithUnfinished
	overdue := fmt.Sprintf("%.1f%% of B's requests failed or gave up after waiting longer than A's %s, against %.1f%% of A's",
		all.OverdueB, change.Name, all.OverdueA)
	status, reason = g.judgeAmount(all.A, all.Difference, all.Percent, change.Verdict)
	if status == Passed && g.above && all.moreOverdue && all.cutsOffA {
		// One time-out caps the figure on both sides, so only the shares can show the harm.
		return Failed, overdue
	}
	if all.BAtLeast && !all.AAtLeast {
		reason = "at least " + reason
	}
	reason = "with failed and cancelled requests, " + reason
	if all.OverdueB > all.OverdueA {
		reason += "; " + overdue
	}
	return status, reason
}

func (g Gate) judgeAmount(base float64, difference, percent *Amount, verdict Verdict) (status, reason string) {
	limit := g.limit
	reason = fmt.Sprintf("%+.4g %s", difference.Value, strings.Replace(g.figure.unit, "%", "points", 1))
	if g.inPercent {
		limit *= base / 100
		if percent != nil {
			reason = fmt.Sprintf("%+.1f%%", percent.Value)
		}
	}
	switch {
	case g.above && difference.Value <= limit || !g.above && difference.Value >= limit:
		return Passed, reason + " is within the limit"
	case verdict == Unknown:
		return Passed, reason + " is beyond the limit, but there are too few requests to tell it from noise"
	case verdict == Unproven:
		return Passed, reason + " is beyond the limit, but may be noise"
	case difference.Low == nil || *difference.Low <= 0 && *difference.High >= 0:
		return Failed, reason + " is beyond the limit"
	default:
		return Failed, reason + " is beyond the limit, and its interval excludes no change"
	}
}

func judgeFindings(findings []Finding) (status, reason string) {
	var appeared []string
	for _, f := range findings {
		if f.Status == Appeared && f.Level != "note" {
			appeared = append(appeared, f.ID)
		}
	}
	if appeared == nil {
		return Passed, "no error or warning appeared"
	}
	return Failed, strings.Join(appeared, ", ") + " appeared"
}

// Outcome returns the first outcome that has the status, or nil.
func (r *Result) Outcome(status string) *Outcome {
	if i := slices.IndexFunc(r.Gates, func(o Outcome) bool { return o.Status == status }); i >= 0 {
		return &r.Gates[i]
	}
	return nil
}
