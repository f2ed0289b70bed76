package analyze

import (
	"fmt"
	"math"
	"path"
	"strings"

	"github.com/tokentape/tokentape/analyze/repetition"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/printable"
)

// recountSnapshots replaces a count that is of the joined snapshots of a
// cumulative stream. The row's text must already be the last of those.
func (a *Analyzer) recountSnapshots(row *measured.Row, s *snapshots, scrubbed bool) {
	if row.OutputTokens != nil && (!row.Run.CountsJoinedText || !s.seemCountedIn(*row.OutputTokens)) {
		return
	}
	row.OutputTokens = nil
	if t := a.options.Tokenizers; t != nil && !scrubbed {
		t.chooser.Claim(row.Run.Model)
		if tokens, ok := t.count(t.find(row.Run.Model), row.Text); ok {
			row.OutputTokens = &tokens
			row.TokenSource = fromTokenizer
			return
		}
	}
	if a.options.CountEvents {
		row.OutputTokens = new(int64(s.Len()))
		row.TokenSource = fromEvents
	}
}

// seemCountedIn reports whether a count is of all the snapshots, and not the server's count of the last.
// The file does not say, but the two lie far apart.
func (s *snapshots) seemCountedIn(tokens int64) bool {
	// Each snapshot has at least one token more than the one before, but for a few that add nothing.
	n := int64(s.Len())
	if tokens < n*(n+1)/3 {
		return false
	}
	const usualBytesPerToken = 4
	halfwayBytes := math.Sqrt(float64(len(s.Joined)) * float64(len(s.Meant)))
	return float64(tokens)*usualBytesPerToken > halfwayBytes
}

// takeBenchmarkCounts fills in missing counts from a benchmark that saved its own beside the bytes.
func (r *Request) takeBenchmarkCounts(s *stream.Stream) {
	if s.Exchange.Measured == nil {
		return
	}
	row, err := measured.Parse(s.Exchange.Measured)
	if err != nil {
		return
	}
	if r.InputTokens == nil && believable(row.InputTokens) != nil {
		r.InputTokens = row.InputTokens
		r.InputTokenSource = &row.TokenSource
	}
	for _, c := range s.Channels {
		if c.Pattern != repetition.Undecided && c.Pattern != repetition.Deltas {
			return // the tool has counted the repeats
		}
	}
	isEstimate := r.TokenSource != nil && *r.TokenSource == fromEvents
	if (r.OutputTokens == nil || isEstimate) && believable(row.OutputTokens) != nil {
		r.OutputTokens = row.OutputTokens
		r.TokenSource = &row.TokenSource
	}
}

// doubtTokenizer returns what speaks against the tokenizer of a run, or "".
func doubtTokenizer(run *measured.Run, scrubbed, textRepeats bool) string {
	if run.Tokenizer != "" && run.Model != "" && !scrubbed && !namesAgree(run.Tokenizer, run.Model) {
		return fmt.Sprintf("%s ran with the tokenizer %s, which by its name is not that of the model %s", run.Tool, run.Tokenizer, run.Model)
	}
	total, stated := run.Summary["output_tokens"]
	counted := run.RetokenizedTokens
	if !stated || counted == nil || textRepeats || run.Repeats || !countsDiffer(total, float64(*counted), max(run.Requests, int(run.Summary["ok"]))) {
		return ""
	}
	causes := "it is not the model's, or those are the requested lengths"
	if run.More != "" && float64(*counted) > total {
		causes = "it is not the model's, or the server repeated its text"
	}
	return fmt.Sprintf("%s's tokenizer counts %s where its output lengths add up to %s: %s",
		run.Tool, printable.Count(*counted, "token"), printable.Number(int64(total)), causes)
}

// namesAgree allows for paths, owners and suffixes such as "-Instruct" or "-FP8".
func namesAgree(tokenizer, model string) bool {
	plain := strings.NewReplacer(`\`, "/", "_", "-").Replace
	tokenizer = plain(strings.ToLower(tokenizer))
	model = plain(strings.ToLower(model))
	return strings.Contains(tokenizer, path.Base(model)) || strings.Contains(model, path.Base(tokenizer))
}

// countsDiffer allows for all that can part the counts of some replies, since
// benchmarks mostly run with ignore_eos and do not say.
func countsDiffer(server, counted float64, replies int) bool {
	allowed := float64(replies*(stopTokens+reasoningMarkup)) + ignoredEOSShare*server
	return server-counted > allowed || counted-server > float64(replies)+retokenizedShare*server
}
