package definitions

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/printable"
)

// A Difference is a figure that a tool's rules put over 1% from tokentape's, or a count of results that they change.
type Difference struct {
	// Figure is its name in a summary, as "output_tokens" or "tpot_ms.p50".
	Figure    string   `json:"figure"`
	Tool      *float64 `json:"tool"`
	Tokentape *float64 `json:"tokentape"`
	Reason    string   `json:"reason"`
}

// departures follows where a tool's view of requests departs from tokentape's.
type departures struct {
	own analyze.Summarizer
	// forgiven are ok only to the tool, and refused only to tokentape.
	forgiven, refused int64
	// refusal is the tool's error for the first of the refused.
	refusal string
	// miscounted counts ok requests by why their output counts differ.
	miscounted map[string]int64
}

func (d *departures) add(r, own *analyze.Request) {
	plain := *own
	plain.Findings = nil
	d.own.Add(&plain)
	switch {
	case r.Result == analyze.OK && own.Result != analyze.OK:
		d.forgiven++
	case r.Result != analyze.OK && own.Result == analyze.OK:
		d.refused++
		if d.refusal == "" && r.Error != nil {
			d.refusal = *r.Error
		}
	case r.Result != analyze.OK:
	case differs(asFloat(r.OutputTokens), asFloat(own.OutputTokens)) || r.OutputTokens == nil && repeatsText(own):
		if d.miscounted == nil {
			d.miscounted = map[string]int64{}
		}
		d.miscounted[whyCountsDiffer(r, own)]++
	}
}

var repetitionFindings = []string{
	"cumulative-text", "cumulative-reasoning", "mixed-mode", "repeated-final-text", "overlapping-text", "duplicate-event",
}

func repeatsText(r *analyze.Request) bool {
	return slices.ContainsFunc(r.Findings, func(id string) bool { return slices.Contains(repetitionFindings, id) })
}

func whyCountsDiffer(r, own *analyze.Request) string {
	source := ""
	if r.TokenSource != nil {
		source = *r.TokenSource
	}
	repeats := repeatsText(own)
	switch {
	case source == fromRequest:
		return "it takes the requested length for the count"
	case repeats && source == "":
		return "it counts the text that the server repeats; pass --tokenizer for that count"
	case repeats:
		return "it counts the text that the server repeats"
	case source == fromTokenizer || source == measured.FromBenchmark:
		return "it counts the text with its own tokenizer"
	case source == fromUsage:
		return "it takes the server's last count as it stands"
	default:
		return "it counts events"
	}
}

// resultsReason says why the ok requests are not the same ones, or is "".
func (d *departures) resultsReason() string {
	var reasons []string
	if d.forgiven > 0 {
		reasons = append(reasons, "it takes "+printable.Count(d.forgiven, "broken stream")+" for ok")
	}
	if d.refused > 0 {
		reasons = append(reasons, "it fails "+printable.Count(d.refused, "whole one")+": "+d.refusal)
	}
	return strings.Join(reasons, "; ")
}

func (d *departures) countsReason() string {
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(d.miscounted)) {
		reasons = append(reasons, "in "+printable.Count(d.miscounted[reason], "request")+" "+reason)
	}
	return strings.Join(reasons, "; ")
}

// differences compares the figures by a tool's rules with tokentape's.
func (d *departures) differences(tool *Tool, theirs *analyze.Summary) []Difference {
	ours := d.own.Summary()
	differences := []Difference{}
	otherRequests := ""
	if reason := d.resultsReason(); reason != "" {
		differences = append(differences, Difference{"ok", asFloat(&theirs.Requests.OK), asFloat(&ours.Requests.OK), reason})
		otherRequests = "its ok requests differ"
	}
	otherCounts := ""
	if differs(asFloat(theirs.OutputTokens), asFloat(ours.OutputTokens)) && d.miscounted != nil {
		otherCounts = "its token counts differ"
	}
	add := func(figure string, theirs, ours *float64, reasons ...string) {
		if differs(theirs, ours) {
			differences = append(differences, Difference{figure, theirs, ours, cmp.Or(joinReasons(reasons...), tool.Rules)})
		}
	}
	if theirs.OutputTokens == nil && ours.OutputTokens == nil && d.miscounted != nil {
		differences = append(differences, Difference{Figure: "output_tokens", Reason: d.countsReason()})
	}
	rules := tool.reasons
	add("output_tokens", asFloat(theirs.OutputTokens), asFloat(ours.OutputTokens), d.countsReason(), otherRequests)
	add("request_throughput", theirs.RequestThroughput, ours.RequestThroughput, rules["duration_s"], otherRequests)
	add("output_throughput", theirs.OutputThroughput, ours.OutputThroughput, otherCounts, rules["output_throughput"], rules["duration_s"], otherRequests)
	add("ttft_ms.p50", theirs.TTFT.P50, ours.TTFT.P50, rules["ttft_ms"], otherRequests)
	add("tpot_ms.p50", theirs.TPOT.P50, ours.TPOT.P50, otherCounts, rules["tpot_ms"], otherRequests)
	add("itl_ms.p50", theirs.ITL.P50, ours.ITL.P50, rules["itl_ms"], otherRequests)
	add("e2e_ms.p50", theirs.E2E.P50, ours.E2E.P50, rules["e2e_ms"], otherRequests)
	return differences
}

// peakDifference compares a peak of concurrency by whole seconds with the exact one.
func peakDifference(theirs, ours *int64) []Difference {
	if theirs == nil || !differs(asFloat(theirs), asFloat(ours)) {
		return nil
	}
	return []Difference{{"concurrency.peak", asFloat(theirs), asFloat(ours), "it counts the ok requests that touch one whole second"}}
}

// joinReasons leaves out those that are "".
func joinReasons(reasons ...string) string {
	return strings.Join(slices.DeleteFunc(reasons, func(reason string) bool { return reason == "" }), "; ")
}

func differs(a, b *float64) bool {
	if a == nil || b == nil {
		return a != b
	}
	return math.Abs(*a-*b) > 0.01*math.Abs(*b)
}

func asFloat(n *int64) *float64 {
	if n == nil {
		return nil
	}
	return new(float64(*n))
}
