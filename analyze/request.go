package analyze

import (
	"fmt"

	"github.com/tokentape/tokentape/analyze/repetition"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/tape"
)

// A Request is one analysed generation. Times are in milliseconds from its start.
type Request struct {
	File string `json:"file"`
	// Index is the exchange's position in its file.
	Index    int    `json:"index"`
	Exchange string `json:"exchange"`
	// Inference is the position on a gRPC stream or a WebSocket, which may carry several.
	Inference   *int   `json:"inference"`
	StartUnixNS *int64 `json:"start_unix_ns"`
	// Dialect is [UnknownDialect] for an exchange that is not a generation.
	Dialect    string            `json:"dialect"`
	Model      *string           `json:"model"`
	URL        *string           `json:"url"`
	Path       *string           `json:"path"`
	Labels     map[string]string `json:"labels"`
	ResponseID *string           `json:"response_id"`
	RequestID  *string           `json:"request_id"`
	SampleRate *float64          `json:"sample_rate"`
	// RequestedModel is the one that the client named. Model is the server's name for it, if the server gave one.
	RequestedModel *string `json:"requested_model"`
	// ServiceTier is the class of service that the server says it gave, such as "flex".
	ServiceTier *string `json:"service_tier"`

	Result Result `json:"result"`
	Status *int   `json:"status"`
	// Error says why the result is not OK.
	Error    *string `json:"error"`
	Streamed bool    `json:"streamed"`
	// FinishReason is choice 0's, as the server spelled it.
	FinishReason *string `json:"finish_reason"`
	// Mode is how the text came: "delta", "cumulative", "mixed" or "undecided".
	Mode string `json:"mode"`

	// InputTokens is the whole prompt, cached or not. OutputTokens is all that
	// was generated, reasoning and every choice included.
	InputTokens     *int64 `json:"input_tokens"`
	OutputTokens    *int64 `json:"output_tokens"`
	CachedTokens    *int64 `json:"cached_tokens"`
	ReasoningTokens *int64 `json:"reasoning_tokens"`
	// TokenSource is where OutputTokens came from: "usage", "stream", "tokenizer" or "events".
	TokenSource *string `json:"token_source"`
	// InputTokenSource is where InputTokens came from: "usage" or "tokenizer".
	InputTokenSource *string `json:"input_token_source"`
	// Recount is nil unless a tokenizer was named for the model and can be compared with the server.
	Recount *Recount `json:"-"`
	// Reported are the server's last counts, with nothing added.
	Reported Reported `json:"reported"`

	TTFB *float64 `json:"ttfb_ms"`
	TTFT *float64 `json:"ttft_ms"`
	TTFO *float64 `json:"ttfo_ms"`
	TPOT *float64 `json:"tpot_ms"`
	// TPOTBasis is "output", or "visible" where hidden reasoning was left out, or
	// "e2e" for a source that has no time of last output.
	TPOTBasis *string  `json:"tpot_basis"`
	E2E       *float64 `json:"e2e_ms"`
	// Wait is TTFT less the prefill time that the server claims: the queue and the network.
	Wait *float64 `json:"wait_ms"`
	// ITL holds the gaps between consecutive output events of each choice.
	ITL []float64 `json:"-"`
	// Audio is nil unless the answer was spoken, on a WebSocket.
	Audio *Audio `json:"audio"`
	// Server is what the server said of its own speed.
	Server *ServerTimings `json:"server"`

	// These five are filled in by [Conversations], for a turn of a chat. Conversation names its
	// first turn, and Continues the turn before this one. Idle is the time since that ended.
	Conversation *string     `json:"conversation"`
	Turn         *int        `json:"turn"`
	Continues    *string     `json:"continues"`
	Idle         *float64    `json:"idle_ms"`
	CacheBreak   *CacheBreak `json:"cache_break"`
	// Cost is in US dollars, and is filled in by [Prices.Apply].
	Cost *float64 `json:"cost_usd"`

	// Benchmark is set where a benchmark's figures stand in for the bytes. The dialect is then "measured".
	Benchmark *Benchmark `json:"-"`

	// Findings are the ids of the checks that the request failed, the most serious first.
	Findings []string `json:"findings"`
	// Evidence has an entry for each finding, if [Options] asked for it.
	Evidence []Evidence `json:"-"`
	// Content is nil unless [Options] asked for it.
	*Content
}

// Name returns the exchange's id, and after "#" which of its inferences this is, if it has several.
func (r *Request) Name() string {
	if r.Inference == nil {
		return r.Exchange
	}
	return fmt.Sprint(r.Exchange, "#", *r.Inference)
}

// WentBadly reports whether the request failed, or its client gave up.
func (r *Request) WentBadly() bool { return r.Result == Failed || r.Result == Cancelled }

// UnknownDialect is the dialect of health checks, model lists and the like.
const UnknownDialect = "unknown"

// A Result is how a request ended.
type Result string

// The results. Only OK requests enter latency figures.
const (
	OK          Result = "ok"
	Failed      Result = "failed"      // an error status, an error in the stream, or a cut stream
	Cancelled   Result = "cancelled"   // the client left before the end
	Interrupted Result = "interrupted" // the recording is incomplete
	Open        Result = "open"        // it is still being recorded
)

// Reported are token counts as a server spelled them.
type Reported struct {
	InputTokens  *int64 `json:"input_tokens"`
	OutputTokens *int64 `json:"output_tokens"`
	// CacheWriteTokens were written to the prompt cache. Anthropic and Bedrock count them beside InputTokens, and OpenAI within.
	CacheWriteTokens *int64 `json:"cache_write_tokens"`
	// LongCacheWriteTokens are those of them that stay cached for an hour.
	LongCacheWriteTokens *int64 `json:"cache_write_1h_tokens"`
	// ToolInputTokens are what Gemini's own tools gave the model to read. They are billed as input, and are not in InputTokens.
	ToolInputTokens *int64 `json:"tool_input_tokens"`
}

// ServerTimings are a server's claims, in milliseconds, tokens and tokens per second.
type ServerTimings struct {
	// Source is the kind of server whose figures they are.
	Source string `json:"source"`

	Queue   *float64 `json:"queue_ms"`
	Load    *float64 `json:"load_ms"`
	Prefill *float64 `json:"prefill_ms"`
	Decode  *float64 `json:"decode_ms"`
	Total   *float64 `json:"total_ms"`
	// TTFT and TPOT are as stated, by the server's own definitions.
	TTFT *float64 `json:"stated_ttft_ms"`
	TPOT *float64 `json:"stated_tpot_ms"`

	PrefillTokens *float64 `json:"prefill_tokens"`
	CachedTokens  *float64 `json:"cached_tokens"`
	DecodeTokens  *float64 `json:"decode_tokens"`
	// DecodeSteps is how many intervals Decode spans, where that is known.
	DecodeSteps *float64 `json:"decode_steps"`

	PrefillRate     *float64 `json:"prefill_tokens_per_s"`
	DecodeRate      *float64 `json:"decode_tokens_per_s"`
	PrefillPerToken *float64 `json:"prefill_per_token_ms"`
	DraftTokens     *float64 `json:"draft_tokens"`
	DraftAccepted   *float64 `json:"draft_accepted"`
	GrammarInit     *float64 `json:"grammar_init_ms"`
	GrammarPerToken *float64 `json:"grammar_per_token_ms"`

	// SumsChoices means that the times are added up over several choices.
	SumsChoices bool `json:"sums_choices"`
}

var requestIDHeaders = []string{"x-request-id", "request-id", "x-amzn-requestid", "apim-request-id", "x-correlation-id", "x-client-request-id"}

// describe fills in all but the tokens, times and findings.
func (r *Request) describe(s *stream.Stream) {
	x := s.Exchange
	*r = Request{
		Exchange: x.ID, Inference: s.Inference, Dialect: s.Dialect.Name, Model: nonZero(s.Model), URL: nonZero(x.Request.URL),
		Labels: x.Request.Labels, ResponseID: nonZero(s.ResponseID), RequestID: nonZero(requestID(x)), SampleRate: x.Request.SampleRate,
		Result: Result(s.Result), Status: nonZero(x.Response.Status), Error: nonZero(s.Error), Streamed: s.Streamed,
		FinishReason: nonZero(s.Choice(0).Reason), Mode: modeOf(s), Server: (*ServerTimings)(s.Timings), Findings: []string{},
	}
	r.Path = nonZero(s.Request.Path)
	r.RequestedModel = nonZero(s.Request.Model())
	r.ServiceTier = nonZero(s.ServiceTier)
	if r.Labels == nil {
		r.Labels = map[string]string{}
	}
	if !x.Start.IsZero() {
		r.StartUnixNS = new(x.Start.Add(s.Origin).UnixNano())
	}
}

func requestID(x *tape.Exchange) string {
	for _, headers := range [...]tape.Headers{x.Response.Headers, x.Request.Headers} {
		for _, name := range requestIDHeaders {
			if id := headers.Get(name); id != "" && id != tape.Redacted {
				return id
			}
		}
	}
	return ""
}

// modeOf goes by the text if that decides, and otherwise by the reasoning and arguments.
func modeOf(s *stream.Stream) string {
	for _, onlyText := range [...]bool{true, false} {
		var deltas, snapshots bool
		for _, c := range s.Channels {
			if c.Pattern != repetition.Undecided && (c.Type == dialect.Text || !onlyText) {
				deltas = deltas || c.Pattern != repetition.Cumulative
				snapshots = snapshots || c.Pattern == repetition.Cumulative || c.Pattern == repetition.Mixed
			}
		}
		switch {
		case deltas && snapshots:
			return "mixed"
		case snapshots:
			return "cumulative"
		case deltas:
			return "delta"
		}
	}
	return "undecided"
}

func nonZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return new(value)
}

func ifKnown[T any](value T, known bool) *T {
	if !known {
		return nil
	}
	return new(value)
}
