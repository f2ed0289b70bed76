package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/stats"
)

// A side is stated if its files have summaries and no requests. Its figures are
// then those that the files state, and nothing can be said of their noise.
func (s *side) isStated() bool { return len(s.stated) > 0 && s.seen == 0 }

func (s *side) addStated(run *analyze.BenchmarkRun) {
	s.pooled.AddSummaryOnlyRun(run)
	s.stated = append(s.stated, run)
}

// checkStated fails unless each of the side's runs so far was one summary.
func (s *side) checkStated(runNames []string) error {
	name := runNames[len(runNames)-1]
	switch {
	case len(s.stated) > len(runNames):
		return fmt.Errorf("%s: it has several summaries and no requests, and percentiles cannot be pooled; name one file, or choose one with --where labels.stage=NAME", name)
	case len(s.stated) < len(runNames):
		return fmt.Errorf("%s: there are no requests to compare; check the path, and any filters and --skip", name)
	}
	return nil
}

// estimateOf returns a figure of the side, and how many samples it rests on.
func (s *side) estimateOf(f figure) (*stats.Estimate, int64) {
	if !s.isStated() {
		return f.estimate(s)
	}
	var sum float64
	var samples int64
	for _, run := range s.stated {
		value, ok := run.Stated[strings.Replace(f.name, ".", "_ms.", 1)]
		if !ok {
			return nil, 0
		}
		sum += value
		samples += int64(run.Stated["ok"])
	}
	return &stats.Estimate{Value: sum / float64(len(s.stated))}, samples
}

// statedShare is the share of requests with a result. Its total is 0 unless every summary states that.
func (s *side) statedShare(result analyze.Result) share {
	var count, total int64
	for _, run := range s.stated {
		stated, ok := run.Stated[string(result)]
		if !ok || run.StatedRequests == nil {
			return share{}
		}
		count += int64(stated)
		total += *run.StatedRequests
	}
	return s.shareOf(count, total, nil)
}

// hasSuccess reports whether any request was ok.
func (s *side) hasSuccess() bool {
	return s.summary.Requests.OK > 0 || slices.ContainsFunc(s.stated, func(run *analyze.BenchmarkRun) bool { return run.Stated["ok"] > 0 })
}

// judgeStated goes by the limit alone, or else a gate on summaries could never fail.
func (g Gate) judgeStated(change *Change) (status, reason string) {
	status, reason = g.judgeAmount(*change.A, change.Difference, change.Percent, Worse)
	if status == Failed {
		reason += " as stated; a summary cannot show whether that is noise"
	}
	return status, reason
}

// hasStatedSide reports whether a side has summaries and no requests.
func (c *Comparison) hasStatedSide() bool {
	isStated := func(s *analyze.Summary) bool { return s.Requests.Total == 0 && len(s.Benchmarks) > 0 }
	return isStated(&c.A) || isStated(&c.B)
}

// statedWarnings lists what makes a comparison with a stated side weak or unfair.
func statedWarnings(a, b *side) []string {
	all := []string{"A summary has no requests, so its figures are as its tool stated them, with no intervals and no findings."}
	if len(a.stated) > 1 || len(b.stated) > 1 {
		all = append(all, "For several summaries, a figure is the mean of what they state.")
	}
	var models, loads [2][]string
	for i, s := range [...]*side{a, b} {
		models[i] = slices.Clone(s.models)
		for _, run := range s.summary.Benchmarks {
			if run.Model != nil {
				models[i] = append(models[i], *run.Model)
			}
			if run.Load != nil {
				loads[i] = append(loads[i], *run.Load)
			}
			if run.Warning != nil {
				all = append(all, "AB"[i:i+1]+": "+*run.Warning+".")
			}
		}
	}
	all = append(all,
		differ("The models differ", distinct(models[0]), distinct(models[1])),
		differ("The loads differ", distinct(loads[0]), distinct(loads[1])),
		differ("Different tools took the times, each by its own rules", a.tools(), b.tools()))
	return slices.DeleteFunc(all, func(text string) bool { return text == "" })
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// leftOutSummaries warns of summaries beside a side's requests, or is "".
func (s *side) leftOutSummaries(name string) string {
	if len(s.stated) == 0 {
		return ""
	}
	return name + " also has files with only a summary, which are in none of its figures."
}
