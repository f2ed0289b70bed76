package report

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/tape"
)

// OTLP's JSON is not protobuf's: ids are hexadecimal and enums are numbers. So the few types are spelled out here.
type otlpSpan struct {
	TraceID      string          `json:"traceId"`
	SpanID       string          `json:"spanId"`
	ParentSpanID string          `json:"parentSpanId,omitempty"`
	Name         string          `json:"name"`
	Kind         int             `json:"kind"`
	Start        int64           `json:"startTimeUnixNano,string"`
	End          int64           `json:"endTimeUnixNano,string"`
	Attributes   []otlpAttribute `json:"attributes"`
	Status       otlpStatus      `json:"status,omitzero"`
}

type otlpStatus struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

type otlpAttribute struct {
	Key   string `json:"key"`
	Value object `json:"value"`
}

type object = map[string]any

const (
	clientSpan  = 3
	errorStatus = 2
	// spansPerLine keeps a line well under the 1 MiB that the collector's file receiver takes, unless it has long texts.
	spansPerLine = 100
)

// RequestsOTLP writes a span for each request, as lines that each can be posted to /v1/traces.
func RequestsOTLP(ctx context.Context, w io.Writer, source run.Source) error {
	encoder := newEncoder(w)
	var batch []otlpSpan
	flush := func() error {
		if len(batch) == 0 {
			return nil
		}
		err := encoder.Encode(tracesOf(batch))
		batch = batch[:0]
		return err
	}
	untimed := 0
	keep := func(g analyze.Generation) askedFacts { return askedFactsOf(stream.Of(g), source.Analyze.Text) }
	for item, err := range run.Map(ctx, source, keep) {
		r := item.Request
		switch {
		case err != nil:
			return err
		case r == nil || r.Dialect == analyze.UnknownDialect:
		case !hasPlaceInTime(r):
			untimed++
		default:
			batch = append(batch, otlpSpanOf(r, item.Kept))
		}
		if len(batch) == spansPerLine || source.Analyze.Text {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	noteUntimed(source, untimed)
	return flush()
}

func hasPlaceInTime(r *analyze.Request) bool { return r.StartUnixNS != nil && r.E2E != nil }

func noteUntimed(source run.Source, requests int) {
	if requests > 0 && source.Input.Notify != nil {
		source.Input.Notify(input.Notice{Text: "left out, for lack of a start or an end in time: " + printable.Count(requests, "request")})
	}
}

// tracesOf names a service of its own, so that tokens are not counted twice if the client has GenAI spans too.
func tracesOf(spans []otlpSpan) object {
	resource := object{"attributes": []otlpAttribute{{"service.name", otlpValue("tokentape")}}}
	scope := object{"scope": object{"name": "tokentape", "version": tape.Release()}, "spans": spans}
	return object{"resourceSpans": []object{{"resource": resource, "scopeSpans": []object{scope}}}}
}

func otlpSpanOf(r *analyze.Request, asked askedFacts) otlpSpan {
	// The ids come from the request, so that exporting it again gives the same span.
	sum := sha256.Sum256(fmt.Append(nil, r.Name(), " ", *r.StartUnixNS))
	span := otlpSpan{
		TraceID:    hex.EncodeToString(sum[:16]),
		SpanID:     hex.EncodeToString(sum[16:24]),
		Name:       strings.TrimSpace(operationOf(r) + " " + valueOrZero(askedModel(r))),
		Kind:       clientSpan,
		Start:      *r.StartUnixNS,
		End:        *r.StartUnixNS + int64(max(*r.E2E, 0)*1e6),
		Attributes: genAIAttributes(r, asked),
	}
	if trace, parent := parseTraceparent(asked.traceparent); trace != "" {
		span.TraceID = trace
		span.ParentSpanID = parent
	}
	if r.WentBadly() {
		span.Status = otlpStatus{errorStatus, endingOf(r)}
	}
	return span
}

// endingOf is the cause of a failure, and otherwise the result. Unlike the server's message, it cannot quote a prompt.
func endingOf(r *analyze.Request) string {
	if r.Result == analyze.Failed {
		return r.FailureCause()
	}
	return string(r.Result)
}

var traceparentForm = regexp.MustCompile(`^([0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}(-.*)?$`)

// parseTraceparent returns empty ids for a header that W3C Trace Context says to ignore.
func parseTraceparent(header string) (trace, parent string) {
	match := traceparentForm.FindStringSubmatch(strings.TrimSpace(header))
	if match == nil {
		return "", ""
	}
	version, trace, parent, rest := match[1], match[2], match[3], match[4]
	if version == "ff" || version == "00" && rest != "" || strings.Trim(trace, "0") == "" || strings.Trim(parent, "0") == "" {
		return "", ""
	}
	return trace, parent
}

// otlpValue returns nil for a value that is unknown or empty.
func otlpValue(value any) object {
	switch value := value.(type) {
	case string:
		if value != "" {
			return object{"stringValue": value}
		}
	case *string:
		return otlpValue(valueOrZero(value))
	case bool:
		return object{"boolValue": value}
	case *int64:
		if value != nil {
			return object{"intValue": strconv.FormatInt(*value, 10)}
		}
	case *float64:
		if value != nil {
			return object{"doubleValue": *value}
		}
	case []string:
		var values []object
		for _, word := range value {
			values = append(values, object{"stringValue": word})
		}
		if values != nil {
			return object{"arrayValue": object{"values": values}}
		}
	}
	return nil
}

func valueOrZero[T any](value *T) (zero T) {
	if value == nil {
		return zero
	}
	return *value
}
