package html

import (
	"cmp"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/run"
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
	Show           string   `json:"show,omitempty"`
	StartUnixMS    *float64 `json:"start,omitempty"`
	Dialect        string   `json:"dialect"`
	Model          string   `json:"model,omitempty"`
	RequestID      string   `json:"request_id,omitempty"`
	ResponseID     string   `json:"response_id,omitempty"`
	Labels         []string `json:"labels,omitempty"`
	File           string   `json:"file"`
	Path           string   `json:"path,omitempty"`
	RequestedModel string   `json:"requested_model,omitempty"`

	Conversation string   `json:"conversation,omitempty"`
	Turn         *int     `json:"turn,omitempty"`
	CacheBreak   string   `json:"cache_break,omitempty"`
	CacheBreakAt string   `json:"cache_break_at,omitempty"`
	LostTokens   int64    `json:"lost_tokens,omitempty"`
	Cost         *float64 `json:"cost,omitempty"`

	Result       analyze.Result `json:"result"`
	Status       *int           `json:"status,omitempty"`
	Streamed     bool           `json:"streamed,omitempty"`
	Mode         string         `json:"mode"`
	Cause        string         `json:"cause,omitempty"`
	Error        string         `json:"error,omitempty"`
	FinishReason string         `json:"finish,omitempty"`
	Findings     []string       `json:"findings,omitempty"`

	Input       *int64   `json:"input,omitempty"`
	Output      *int64   `json:"output,omitempty"`
	Cached      *int64   `json:"cached,omitempty"`
	TokenSource *string  `json:"token_source,omitempty"`
	TTFB        *float64 `json:"ttfb,omitempty"`
	TTFT        *float64 `json:"ttft,omitempty"`
	TPOT        *float64 `json:"tpot,omitempty"`
	E2E         *float64 `json:"e2e,omitempty"`
	TTFA        *float64 `json:"ttfa,omitempty"`
	Dry         *float64 `json:"dry,omitempty"`
	// Prefill and Total are what the server claims.
	Prefill *float64 `json:"prefill,omitempty"`
	Total   *float64 `json:"total,omitempty"`
}

func rowOf(r *analyze.Request, text bool, suggest run.Suggester) row {
	out := row{
		ID: label(r.Name()), File: printable.Tail(printable.Line(r.File), labelLength), Dialect: r.Dialect,
		Model: optional(r.Model), RequestedModel: optional(r.RequestedModel), Path: optional(r.Path),
		RequestID: optional(r.RequestID), ResponseID: optional(r.ResponseID),
		Result: r.Result, Status: r.Status, Streamed: r.Streamed, Mode: r.Mode, FinishReason: optional(r.FinishReason), Findings: r.Findings,
		Input: r.InputTokens, Output: r.OutputTokens, Cached: r.CachedTokens, TokenSource: r.TokenSource, Cost: r.Cost,
		TTFB: roundedKnown(r.TTFB), TTFT: roundedKnown(r.TTFT), TPOT: roundedKnown(r.TPOT), E2E: roundedKnown(r.E2E),
		Conversation: optional(r.Conversation), Turn: r.Turn,
	}
	if r.File != "-" && len(r.Exchange) <= labelLength {
		out.Show = suggest.Show(r)
		if r.Continues != nil {
			out.Show = suggest.ShowAsTurn(r)
		}
	}
	if b := r.CacheBreak; b != nil {
		out.CacheBreak = label(b.Cause)
		out.CacheBreakAt = optional(b.At)
		out.LostTokens = b.Tokens
	}
	if r.Audio != nil {
		out.TTFA = roundedKnown(r.Audio.TTFA)
		out.Dry = roundedKnown(r.Audio.Dry)
	}
	if r.StartUnixNS != nil {
		out.StartUnixMS = new(float64(*r.StartUnixNS/1e3) / 1e3)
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
