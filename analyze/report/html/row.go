package html

import (
	"cmp"
	"fmt"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/report"
	"github.com/tokentape/tokentape/formats/printable"
)

const (
	maxLabels   = 12
	labelLength = 120
)

// A row is a request in the table. What is unknown is left out.
type row struct {
	ID string `json:"id"`
	// Show is the command that shows all of it, if the input can be read again.
	Show        string   `json:"show,omitempty"`
	StartUnixMS *float64 `json:"start,omitempty"`
	Dialect     string   `json:"dialect"`
	Model       string   `json:"model,omitempty"`
	RequestID   string   `json:"request_id,omitempty"`
	ResponseID  string   `json:"response_id,omitempty"`
	Labels      []string `json:"labels,omitempty"`

	Result       analyze.Result `json:"result"`
	Cause        string         `json:"cause,omitempty"`
	Error        string         `json:"error,omitempty"`
	FinishReason string         `json:"finish,omitempty"`
	Findings     []string       `json:"findings,omitempty"`

	Input       *int64   `json:"input,omitempty"`
	Output      *int64   `json:"output,omitempty"`
	TokenSource *string  `json:"token_source,omitempty"`
	TTFB        *float64 `json:"ttfb,omitempty"`
	TTFT        *float64 `json:"ttft,omitempty"`
	TPOT        *float64 `json:"tpot,omitempty"`
	E2E         *float64 `json:"e2e,omitempty"`
	// Prefill and Total are what the server claims.
	Prefill *float64 `json:"prefill,omitempty"`
	Total   *float64 `json:"total,omitempty"`
}

func rowOf(r *analyze.Request, text bool) row {
	out := row{
		ID: label(r.Exchange), Dialect: r.Dialect, Model: optional(r.Model), RequestID: optional(r.RequestID), ResponseID: optional(r.ResponseID),
		Result: r.Result, FinishReason: optional(r.FinishReason), Findings: r.Findings,
		Input: r.InputTokens, Output: r.OutputTokens, TokenSource: r.TokenSource,
		TTFB: roundedKnown(r.TTFB), TTFT: roundedKnown(r.TTFT), TPOT: roundedKnown(r.TPOT), E2E: roundedKnown(r.E2E),
	}
	if r.Inference != nil {
		out.ID += fmt.Sprint("#", *r.Inference)
	}
	if r.File != "-" && len(r.Exchange) <= labelLength {
		out.Show = report.ShowCommand(r)
	}
	if r.StartUnixNS != nil {
		out.StartUnixMS = new(rounded(float64(*r.StartUnixNS) / 1e6))
	}
	for _, name := range sortedKeys(r.Labels)[:min(len(r.Labels), maxLabels)] {
		out.Labels = append(out.Labels, label(name+"="+r.Labels[name]))
	}
	if r.Result == analyze.Failed {
		out.Cause = r.FailureCause()
	}
	if text && r.Error != nil {
		out.Error = passage(*r.Error, messageLength)
	}
	if s := r.Server; s != nil && !s.SumsChoices {
		out.Prefill, out.Total = roundedKnown(s.Prefill), roundedKnown(s.Total)
		if s.Total == nil && s.Prefill != nil && s.Decode != nil {
			out.Total = new(rounded(*s.Prefill + *s.Decode))
		}
	}
	return out
}

// label makes a name from a tape short, and its invisible characters visible.
func label(name string) string { return printable.Line(printable.Head(name, labelLength)) }

func optional(name *string) string { return label(*cmp.Or(name, new(""))) }

// passage is like label, for text that may have several lines.
func passage(text string, limit int) string { return printable.Lines(printable.Head(text, limit)) }
