package analyze

import (
	"bytes"
	"maps"
	"slices"
	"testing"

	"github.com/tokentape/tokentape/analyze/internal/streamtest"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/tape"
)

// fuzzDialect requires that no body panics, that every result can be written as
// JSON, and that the shortcut changes nothing.
func fuzzDialect(f *testing.F, name string) {
	const smallEnough = 6000
	recogniser := newAnalyzer(f, Options{})
	exchanges := fixtureExchanges(f)
	for _, x := range append(dialectSamples(), slices.Collect(maps.Values(exchanges))...) {
		if recogniser.Requests(x)[0].Dialect == name {
			body := x.Body()
			f.Add(x.RequestBody()[:min(len(x.RequestBody()), smallEnough)], body[:min(len(body), smallEnough)])
		}
	}
	analyzer := newAnalyzer(f, Options{Dialect: name, Text: true, Evidence: true})
	checker := streamtest.NewShortcutChecker(dialect.Named(name))
	f.Fuzz(func(t *testing.T, request, body []byte) {
		var chunks []string
		for event := range bytes.SplitAfterSeq(body, []byte("\n\n")[:1+len(request)%2]) {
			chunks = append(chunks, string(event))
		}
		x := recorded("/ModelStreamInfer", string(request), chunks...)
		x.End.Outcome = []tape.Outcome{tape.Complete, tape.Complete, tape.ClientClosed}[len(request)%3]
		asJSON(t, analyzer.Requests(x))
		checker.Compare(t, x)
	})
}

func FuzzOpenAIChat(f *testing.F)         { fuzzDialect(f, "openai-chat") }
func FuzzOpenAICompletions(f *testing.F)  { fuzzDialect(f, "openai-completions") }
func FuzzOpenAIResponses(f *testing.F)    { fuzzDialect(f, "openai-responses") }
func FuzzAnthropic(f *testing.F)          { fuzzDialect(f, "anthropic") }
func FuzzGemini(f *testing.F)             { fuzzDialect(f, "gemini") }
func FuzzGeminiInteractions(f *testing.F) { fuzzDialect(f, "gemini-interactions") }
func FuzzBedrock(f *testing.F)            { fuzzDialect(f, "bedrock") }
func FuzzCohere(f *testing.F)             { fuzzDialect(f, "cohere") }
func FuzzOllama(f *testing.F)             { fuzzDialect(f, "ollama") }
func FuzzLlamacpp(f *testing.F)           { fuzzDialect(f, "llamacpp") }
func FuzzTGI(f *testing.F)                { fuzzDialect(f, "tgi") }
func FuzzSGLang(f *testing.F)             { fuzzDialect(f, "sglang") }
func FuzzVLLMGenerate(f *testing.F)       { fuzzDialect(f, "vllm-generate") }
func FuzzDashScope(f *testing.F)          { fuzzDialect(f, "dashscope") }
func FuzzTritonGenerate(f *testing.F)     { fuzzDialect(f, "triton-generate") }
func FuzzKServeREST(f *testing.F)         { fuzzDialect(f, "kserve-rest") }
func FuzzKServeGRPC(f *testing.F)         { fuzzDialect(f, "kserve-grpc") }
