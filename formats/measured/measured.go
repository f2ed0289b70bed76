// Package measured is the JSON of a tape's "measured" row: the figures of one
// request from a benchmark that kept no bytes. docs/formats.md specifies it.
// The package is shared between tokentape's folders and is not API.
package measured

import "encoding/json"

// Dialect stands for the dialect of a request that has a Row in place of bytes.
const Dialect = "measured"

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
	// Lacks says what the file cannot support, and why.
	Lacks string `json:"lacks,omitzero"`
}

// Parse reads the data of a measured row.
func Parse(data []byte) (*Row, error) {
	row := new(Row)
	return row, json.Unmarshal(data, row)
}
