package dialect

import (
	"encoding/base64"
	"regexp"
	"strings"

	"github.com/tokentape/tokentape/formats/jsonview"
)

var bedrock = &Dialect{
	Name:              "bedrock",
	MaySummarise:      true,
	CachesOnlyMarked:  true,
	HasReasonForCalls: true,
	KeepsStopString:   true,
	recognises: func(event value) bool {
		return event.Has("stopReason") && event.Get("output").Has("message") ||
			event.Has("messageStart") || event.Has("contentBlockDelta") || event.Has(invocationMetrics) ||
			event.Has("generation_token_count") || event.Has("inputTextTokenCount") && !event.Has("embedding")
	},
	serves: func(r *Request) bool {
		return strings.Contains(r.Path, "/model/") && bedrockPath.MatchString(r.Path) && !strings.Contains(r.Path, "embed")
	},
	isOther:    isBedrockMediaOrScores,
	newDecoder: func() decoder { return new(bedrockDecoder).decode },
}

// isBedrockMediaOrScores knows the replies of the image, embedding and reranking models, which Invoke serves too.
func isBedrockMediaOrScores(reply value) bool {
	for _, key := range [...]string{"images", "artifacts", "embedding", "embeddings", "embeddingsByType"} {
		if reply.Get(key).Exists() {
			return true
		}
	}
	return reply.Get("results").First().Has("relevance_score")
}

var bedrockPath = regexp.MustCompile(`/model/.+/(converse|converse-stream|invoke|invoke-with-response-stream)$`)

// otherAWSPath matches SageMaker and Bedrock's agents, which have the same frames around other payloads.
var otherAWSPath = regexp.MustCompile(`^/(endpoints|agents|flows)/|/retrieveAndGenerateStream$`)

const invocationMetrics = "amazon-bedrock-invocationMetrics"

// A bedrockDecoder reads Converse, and for Invoke the event of whichever model is wrapped.
type bedrockDecoder struct {
	converse converseDecoder
	wrapped  decoder
	inner    jsonview.Doc
	// hasUsage means that the model gave counts, which outrank Bedrock's.
	hasUsage bool
}

func (d *bedrockDecoder) decode(event value, out *facts) {
	if encoded := event.Get("bytes"); encoded.HasText() {
		data, err := base64.StdEncoding.AppendDecode(nil, encoded.Bytes())
		if err == nil {
			err = d.inner.Parse(data)
		}
		if err != nil {
			out.say(Malformed, "its bytes are not JSON in base64: %v", err)
			return
		}
		event = d.inner.Root()
		out.commonFailure(event)
	} else if d.converse.decode(string(out.name), event, out) {
		return
	}
	d.model(event, out)
	out.steady = false
	if metrics := event.Get(invocationMetrics); metrics.Exists() {
		if !d.hasUsage {
			out.count(Input, metrics.Get("inputTokenCount"))
			out.count(Output, metrics.Get("outputTokenCount"))
			out.add(Fact{Kind: Count, Counter: Total}) // the model's total is not of these counts
		}
		out.timings(&Timings{Source: "bedrock", TTFT: figure(metrics.Get("firstByteLatency"), 1), Total: figure(metrics.Get("invocationLatency"), 1)})
	}
}

// model reads an event or a whole reply in the format of the model that was invoked.
func (d *bedrockDecoder) model(event value, out *facts) {
	if d.wrapped == nil {
		d.recogniseWrapped(event, out)
	}
	if d.wrapped != nil {
		d.wrapped(event, out)
		return
	}
	if event.Get("output").Has("message") {
		d.converse.whole(event, out)
		return
	}
	// Nova wraps Converse's events, each under its name.
	for _, member := range event.Members() {
		if d.converse.decode(string(member.Key()), member, out) {
			d.hasUsage = d.hasUsage || member.Has("usage")
			return
		}
	}
	decodeBedrockText(event, out)
}

func (d *bedrockDecoder) recogniseWrapped(event value, out *facts) {
	for _, wrapped := range [...]*Dialect{anthropic, openaiChat, openaiCompletions, cohere} {
		if !wrapped.recognises(event) {
			continue
		}
		d.wrapped = wrapped.newDecoder()
		d.hasUsage = wrapped == anthropic
		out.ending = wrapped.ending
		if out.ending.Terminator == Done {
			out.ending.Terminator = "" // Bedrock does not pass it on
		}
		return
	}
}

// decodeBedrockText reads Titan, Llama, Mistral, and the older Claude and Command models.
func decodeBedrockText(event value, out *facts) {
	reply := event.Get("results").Or(event.Get("outputs")).Or(event.Get("generations")).First().Or(event)
	out.piece(Channel{}, reply.Get("outputText").Or(reply.Get("generation")).Or(reply.Get("completion")).Or(reply.Get("text")))
	out.finish(Channel{}, reply.Get("completionReason").Or(reply.Get("stop_reason")).Or(reply.Get("finish_reason")))
	out.count(Input, event.Get("inputTextTokenCount").Or(event.Get("prompt_token_count")))
	out.count(Output, reply.Get("totalOutputTextTokenCount").Or(reply.Get("tokenCount")).Or(reply.Get("generation_token_count")))
}
