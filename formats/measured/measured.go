// Package measured is the JSON of a tape's "measured" row: the figures of one
// request from a benchmark that kept no bytes. docs/benchmark-tools.md specifies it.
// The package is shared between tokentape's folders and is not API.
package measured

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/tape"
)

// Dialect stands for the dialect of a request that has a Row in place of bytes.
const Dialect = "measured"

// StageLabel is the label that names the stage of a sweep that a request belongs to.
const StageLabel = "stage"

// Statistics are those of a latency that a run's summary may state.
var Statistics = []string{"mean", "p50", "p90", "p95", "p99"}

// StandsAlone reports whether an exchange has a Row in place of bytes. Beside
// bytes, a Row holds only the token counts of the tool that saved them.
func StandsAlone(x *tape.Exchange) bool { return x.Measured != nil && len(x.Chunks) == 0 }

// IsSummaryOnly reports whether an exchange stands for a run's summary, and for no request.
func IsSummaryOnly(x *tape.Exchange) bool {
	return StandsAlone(x) && gjson.GetBytes(x.Measured, "result").Str == SummaryOnly
}

// A Row is one request. Times are in milliseconds since its start, and whatever
// the file does not tell is left out.
type Row struct {
	Result string `json:"result"`
	Error  string `json:"error,omitzero"`
	// ArrivalMS is the start, counted from the run's first, where there is no wall clock.
	ArrivalMS *float64 `json:"arrival_ms,omitzero"`

	TTFTMS       *float64  `json:"ttft_ms,omitzero"`
	TTFOMS       *float64  `json:"ttfo_ms,omitzero"`
	LastOutputMS *float64  `json:"last_output_ms,omitzero"`
	E2EMS        *float64  `json:"e2e_ms,omitzero"`
	ITLMS        []float64 `json:"itl_ms,omitzero"`
	// Events is how many events had output, where the gaps between them were not kept.
	Events int `json:"events,omitzero"`

	InputTokens  *int64 `json:"input_tokens,omitzero"`
	OutputTokens *int64 `json:"output_tokens,omitzero"`
	TokenSource  string `json:"token_source,omitzero"`
	// TokenizerTokens is the tool's own count of the output, where OutputTokens is the server's.
	TokenizerTokens *int64 `json:"tokenizer_tokens,omitzero"`
	// PrefixBlocks are a Mooncake trace's hash_ids.
	PrefixBlocks []int64 `json:"prefix_blocks,omitzero"`

	ResponseID string `json:"response_id,omitzero"`
	Text       string `json:"text,omitzero"`
	Reasoning  string `json:"reasoning,omitzero"`

	// StatedTPOTMS is what the file offers as this request's time per token.
	StatedTPOTMS *float64 `json:"stated_tpot_ms,omitzero"`

	// Run is repeated in every row, so that any selection of rows explains itself.
	Run Run `json:"run"`
}

// The results of a row.
const (
	OK        = "ok"
	Failed    = "failed"
	Cancelled = "cancelled"
	// SummaryOnly marks a row that is no request. It carries a Run of which no requests were kept.
	SummaryOnly = "summary"
)

// The sources of a row's token counts.
const (
	FromUsage     = "usage"
	FromTokenizer = "tokenizer"
	// FromBenchmark means that the file does not say how its tool counted.
	FromBenchmark = "benchmark"
)

// A Run is what a file says of a whole run, or of one stage of a sweep.
type Run struct {
	// ID tells the runs in one tape apart.
	ID        string `json:"id"`
	Tool      string `json:"tool"`
	Stage     string `json:"stage,omitzero"`
	Model     string `json:"model,omitzero"`
	Tokenizer string `json:"tokenizer,omitzero"`
	// Load names the run after its settings, as "rate-4", where Stage is empty because its file has only one run.
	Load string `json:"load,omitzero"`
	// RequestRate is the number of requests a second that the tool was told to send.
	RequestRate *float64 `json:"request_rate,omitzero"`
	// Clients is the most requests that the tool was told to have in flight.
	Clients int `json:"clients,omitzero"`
	// AllAtOnce means that it was told neither.
	AllAtOnce bool `json:"all_at_once,omitzero"`
	// Requests is how many the summary covers. The duration and the summary
	// can be compared with the rows only when they are all there.
	Requests  int      `json:"requests,omitzero"`
	DurationS *float64 `json:"duration_s,omitzero"`
	// Summary has the file's own figures under tokentape's names: "ttft_ms.p50", "ok".
	Summary map[string]float64 `json:"summary,omitzero"`
	// Reasons say, by metric, why the file's figures may differ from tokentape's.
	Reasons map[string]string `json:"reasons,omitzero"`
	// RetokenizedTokens is the tool's count of all output, beside the rows' counts.
	RetokenizedTokens *int64 `json:"retokenized_tokens,omitzero"`
	// Repeats means that RetokenizedTokens is inflated, since some texts are [Row.Snapshots].
	Repeats bool `json:"repeats,omitzero"`
	// CountsJoinedText means that, where the server sent no count, a row's is that of its Text.
	CountsJoinedText bool `json:"counts_joined_text,omitzero"`
	// Lacks says what the file cannot support, and why.
	Lacks string `json:"lacks,omitzero"`
	// More says which file of the tool has the requests, where this one has only a summary.
	More string `json:"more,omitzero"`
}

// Parse reads the data of a measured row.
func Parse(data []byte) (*Row, error) {
	row := new(Row)
	return row, json.Unmarshal(data, row)
}
