//go:build peers

package peers

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

func decodedSpans(t *testing.T, args ...string) (spans []ptrace.Span) {
	decoder := ptrace.JSONUnmarshaler{DisallowUnknownFields: true}
	for line := range strings.Lines(clitest.OK(t, append([]string{"requests", "--format", "otlp"}, args...)...)) {
		traces, err := decoder.UnmarshalTraces([]byte(line))
		if err != nil {
			t.Fatal(err)
		}
		for _, span := range traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
			// The decoder takes these as they come.
			if span.TraceID().IsEmpty() || span.SpanID().IsEmpty() || span.EndTimestamp() < span.StartTimestamp() || span.Kind() != ptrace.SpanKindClient {
				t.Errorf("span %s is unsound", span.Name())
			}
			spans = append(spans, span)
		}
	}
	return spans
}

func TestPeerOpenTelemetryDecodesTheSpans(t *testing.T) {
	const trace, parent = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	dir := t.TempDir()
	recorder := clitest.Start(t, "record", "--upstream", moodyServer(t), "--listen", "127.0.0.1:0", "--out", dir)
	askModel(t, recorder.URL, "fine", "traceparent", "00-"+trace+"-"+parent+"-01")
	askModel(t, recorder.URL, "fails", "traceparent", "00-"+strings.Repeat("0", 32)+"-"+parent+"-01")
	recorder.Stop(os.Interrupt)

	spans := decodedSpans(t, dir)
	good, bad := spans[0], spans[1]
	said := good.Attributes().AsRaw()
	if good.Name() != "chat fine" || good.TraceID().String() != trace || good.ParentSpanID().String() != parent ||
		said["gen_ai.usage.output_tokens"] != int64(11) || said["gen_ai.provider.name"] != "openai" || said["gen_ai.output.messages"] != nil {
		t.Errorf("%s in %s under %s: %v", good.Name(), good.TraceID(), good.ParentSpanID(), said)
	}
	if bad.Status().Code() != ptrace.StatusCodeError || !bad.ParentSpanID().IsEmpty() || bad.Attributes().AsRaw()["error.type"] != "502" {
		t.Errorf("%v under %s: %v", bad.Status().Code(), bad.ParentSpanID(), bad.Attributes().AsRaw())
	}
	servers, _ := filepath.Glob(clitest.Fixture("servers/*-*.jsonl"))
	if all := decodedSpans(t, append(servers, clitest.Fixture("incidents"), "--text")...); len(all) < 250 {
		t.Errorf("%d spans", len(all))
	}
}
