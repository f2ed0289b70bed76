package analyze

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tokentape/tokentape/analyze/internal/streamtest"
	"github.com/tokentape/tokentape/formats/tape"
)

const (
	create      = `> {"type":"response.create"}`
	session     = `< {"type":"session.created","session":{"object":"realtime.session","model":"voice"}}`
	speechEnds  = `< {"type":"input_audio_buffer.speech_stopped"}`
	vagueError  = `< {"type":"error","error":{"type":"invalid_request_error","message":"no","event_id":null}}`
	setup       = `> {"setup":{"model":"models/live"}}`
	liveAsk     = `> {"clientContent":{"turnComplete":true}}`
	liveCall    = `< {"toolCall":{"functionCalls":[{"id":"c","name":"f","args":{}}]}}`
	liveResult  = `> {"toolResponse":{"functionResponses":[{"id":"c"}]}}`
	liveVoice   = `< {"voiceActivity":{"type":"ACTIVITY_END"}}`
	generated   = `< {"serverContent":{"generationComplete":true}}`
	interrupted = `< {"serverContent":{"interrupted":true}}`
	turnEnds    = `< {"serverContent":{"turnComplete":true}}`
	bye         = `> close 1000`
)

func created(id string) string { return `< {"type":"response.created","response":{"id":"` + id + `"}}` }

const saysHi = `< {"type":"response.output_text.delta","response_id":"a","delta":"Hi"}`

func done(id string) string {
	return `< {"type":"response.done","response":{"id":"` + id + `","status":"completed"}}`
}

func liveSays(text string) string {
	return `< {"serverContent":{"modelTurn":{"parts":[{"text":"` + text + `"}]}}}`
}

// speaks is an event with that many bytes of audio.
func speaks(id string, size int) string {
	return `< {"type":"response.output_audio.delta","response_id":"` + id + `","delta":"` + base64.StdEncoding.EncodeToString(make([]byte, size)) + `"}`
}

// turns describes each request as its result, TTFT, text and faults.
func turns(t *testing.T, x *tape.Exchange) string {
	var rows []string
	for _, r := range newAnalyzer(t, Options{Text: true, Evidence: true}).Requests(x) {
		row := fmt.Sprint(r.Result, " ", asJSON(t, r.TTFT), " ", r.Text, " ", faults(r))
		if r.Dialect == UnknownDialect {
			row = UnknownDialect
		}
		rows = append(rows, strings.Join(strings.Fields(row), " "))
	}
	return strings.Join(rows, "; ")
}

func TestSocketsAreSplitIntoGenerations(t *testing.T) {
	const ask = `> {"type":"response.create","model":"m"}`
	const failure = `< {"type":"error","error":{"message":"no"}}`
	const failedResponse = `< {"type":"response.failed","response":{"id":"a","status":"failed"}}`
	for name, c := range map[string]struct {
		lines []string
		want  string
	}{
		"nothing was asked":          {[]string{session, bye}, "unknown"},
		"the key is refused":         {[]string{setup, `< close 1008`}, "failed null stream-error"},
		"an error ends the session":  {[]string{session, failure}, "failed null stream-error"},
		"closed when idle":           {[]string{session, create, created("a"), saysHi, done("a"), failure, `< close 1011`}, "ok 20 Hi"},
		"no answer at all":           {[]string{session, create}, "failed null truncated-stream"},
		"an error in place":          {[]string{session, create, vagueError, create, created("a"), saysHi, done("a")}, "failed null stream-error; ok 20 Hi"},
		"an error about another":     {[]string{session, create, vagueError, created("a"), saysHi, done("a")}, "ok 30 Hi"},
		"an error, and then speech":  {[]string{session, create, vagueError, speechEnds, created("a"), saysHi, done("a")}, "failed null stream-error; ok 20 Hi"},
		"a response that none asked": {[]string{session, created("a"), saysHi, done("a")}, "ok null Hi"},
		"a message that is not JSON": {[]string{session, create, created("a"), `< {"ty`, saysHi, done("a")}, "ok 30 Hi malformed-event"},
		"speech beside a side request": {
			[]string{session, `> {"type":"response.create","response":{"conversation":"none","metadata":{"a":"b"}}}`, speechEnds, created("a"), saysHi, done("a"), bye},
			"cancelled null; ok 20 Hi",
		},

		"response.failed after an error": {[]string{ask, ask, created("a"), failure, failedResponse, bye}, "failed null stream-error; cancelled null"},
		"a response that never ends":     {[]string{ask, created("a"), ask, created("b"), bye}, "failed null truncated-stream; cancelled null"},

		"two results, one answer":       {[]string{setup, liveAsk, liveCall, liveCall, liveResult, liveResult, liveSays("Hi"), turnEnds}, "ok 10; ok 10 Hi"},
		"two questions, one answer":     {[]string{setup, liveAsk, liveAsk, liveSays("Hi"), turnEnds, liveAsk, liveSays("Ho"), turnEnds}, "ok 20 Hi; ok 10 Ho"},
		"two questions, two answers":    {[]string{setup, liveAsk, liveAsk, liveSays("Hi"), turnEnds, liveSays("Ho"), turnEnds}, "ok 20 Hi; ok 30 Ho"},
		"interrupted before any output": {[]string{setup, liveAsk, liveAsk, interrupted, turnEnds, liveSays("Hi"), turnEnds}, "cancelled null; ok 30 Hi"},
		"interrupted in playback":       {[]string{setup, liveAsk, liveSays("Hi"), generated, interrupted, turnEnds}, "ok 10 Hi"},
		"the client leaves in playback": {[]string{setup, liveAsk, liveSays("Hi"), generated, bye}, "ok 10 Hi"},
		"a pause in speech":             {[]string{setup, liveVoice, liveVoice, liveSays("Hi"), turnEnds}, "ok 10 Hi"},
		"both sides say that it ended":  {[]string{setup, `> {"realtimeInput":{"activityEnd":{}}}`, liveVoice, liveSays("Hi"), turnEnds}, "ok 20 Hi"},
		"an empty turn":                 {[]string{setup, liveAsk, turnEnds}, "ok null empty-output"},
	} {
		if got := turns(t, streamtest.Socket("/gateway", c.lines...)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestSocketThatWasNotReadToItsEndIsNotHealthy(t *testing.T) {
	first := []string{setup, liveAsk, liveSays("Hi"), turnEnds}
	second := slices.Concat(first, []string{liveAsk, liveSays("Ho")})
	for want, c := range map[string]struct {
		lines []string
		spoil func(*tape.Exchange)
	}{
		"ok 10 Hi; interrupted null":  {second, func(x *tape.Exchange) { x.Losses = []tape.Loss{{Offset: tape.At(45 * time.Millisecond)}} }},
		"ok 10 Hi; interrupted 10 Ho": {second, func(x *tape.Exchange) { x.End.Outcome = tape.Interrupted }},
		"ok 10 Hi; cancelled 10 Ho":   {second, func(x *tape.Exchange) { x.End.Outcome = tape.ClientClosed }},
		"ok 10 Hi; open 10 Ho":        {second, func(x *tape.Exchange) { x.Open = true }},
		"ok 10 Hi; failed null malformed-event": {first, func(x *tape.Exchange) {
			x.Chunks = append(x.Chunks, tape.Chunk{Offset: x.End.Offset, Data: []byte("HTTP/1.1 502")})
		}},
		"failed null": {nil, func(x *tape.Exchange) { x.Response = tape.Response{Status: 429} }},
	} {
		x := streamtest.Socket("/ws/google.BidiGenerateContent", c.lines...)
		c.spoil(x)
		if got := turns(t, x); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestPlaybackRunsDryWhenAudioComesLate(t *testing.T) {
	const other = `< {"type":"rate_limits.updated"}`
	for format, want := range map[string]string{
		`{"type":"audio/pcm","rate":24000}`: `{"ttfa_ms":30,"length_ms":45,"dry_ms":10}`,
		`"pcm16_8000hz"`:                    `{"ttfa_ms":30,"length_ms":135,"dry_ms":0}`,
		`{"type":"audio/pcmu"}`:             `{"ttfa_ms":30,"length_ms":270,"dry_ms":0}`,
		`"opus"`:                            `{"ttfa_ms":30,"length_ms":null,"dry_ms":null}`,
	} {
		// At 24 kHz each piece plays for 15 ms. They come at 0, 10 and 40 ms.
		piece := speaks("a", 720)
		x := streamtest.Socket("/", session, `< {"type":"session.updated","session":{"audio":{"output":{"format":`+format+`}}}}`,
			speechEnds, created("a"), saysHi, piece, piece, other, other, piece, done("a"))
		if got := asJSON(t, analyse(t, x).Audio); got != want {
			t.Errorf("%s: got %s, want %s", format, got, want)
		}
	}
}

func TestSocketIsOneConversationButForAnswersOutsideIt(t *testing.T) {
	aside := `> {"type":"response.create","response":{"conversation":"none"}}`
	x := streamtest.Socket("/", session, create, created("a"), done("a"), aside, created("b"), done("b"), speechEnds, created("c"), done("c"))
	var conversations Conversations
	var got []string
	for _, g := range newAnalyzer(t, Options{}).Generations(x) {
		conversations.Link(g)
		r := g.Request
		got = append(got, asJSON(t, []any{r.Conversation, r.Turn, r.Continues, r.Idle}))
	}
	want := []string{`["socket#0",1,null,null]`, `[null,null,null,null]`, `["socket#0",2,"socket#0",40]`}
	if !slices.Equal(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestVoiceHasNoCostAtThePricesOfText(t *testing.T) {
	prices, err := ReadPrices(strings.NewReader(`{"voice":{"input_cost_per_token":1,"output_cost_per_token":1}}`))
	if err != nil {
		t.Fatal(err)
	}
	counted := `< {"type":"response.done","response":{"id":"a","status":"completed","usage":{"input_tokens":5,"output_tokens":9}}}`
	r := analyse(t, streamtest.Socket("/", session, create, created("a"), speaks("a", 6), counted))
	prices.Apply(&r)
	if r.OutputTokens == nil || r.Cost != nil || len(prices.Missing()) != 1 {
		t.Errorf("%s; missing: %q", asJSON(t, r), prices.Missing())
	}
}

func TestAudioIsNotCopiedToAnalyseIt(t *testing.T) {
	microphone := `> {"type":"input_audio_buffer.append","audio":"` + strings.Repeat("A", 32000) + `"}`
	lines := []string{session}
	for turn := range 40 {
		id := fmt.Sprint(turn)
		lines = slices.Concat(lines, []string{speechEnds, created(id)}, slices.Repeat([]string{microphone, speaks(id, 24000)}, 5), []string{done(id)})
	}
	x := streamtest.Socket("/", lines...)
	analyzer := newAnalyzer(t, Options{})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	requests := analyzer.Requests(x)
	runtime.ReadMemStats(&after)
	size := len(x.Body()) + len(x.RequestBody())
	if allocated := int(after.TotalAlloc - before.TotalAlloc); len(requests) != 40 || allocated > size/4 {
		t.Errorf("%d requests; %d bytes were allocated for a socket of %d", len(requests), allocated, size)
	}
}

func FuzzSocketDialects(f *testing.F) {
	f.Add([]byte(strings.Join([]string{session, create, vagueError, speechEnds, created("a"), speaks("a", 6), saysHi, done("a"), bye}, "\n")))
	f.Add([]byte(strings.Join([]string{setup, liveAsk, liveCall, liveResult, liveVoice, liveSays("Hi"), interrupted, generated, turnEnds}, "\n")))
	f.Add([]byte(strings.Join([]string{`> {"type":"response.create","model":"m"}`, created("a"), saysHi, vagueError, done("a")}, "\n")))
	analyzer := newAnalyzer(f, Options{Text: true, Evidence: true})
	f.Fuzz(func(t *testing.T, script []byte) {
		var lines []string
		for line := range bytes.SplitSeq(script, []byte("\n")) {
			if len(line) >= 2 {
				lines = append(lines, string(line))
			}
		}
		asJSON(t, analyzer.Requests(streamtest.Socket("/", lines...)))
	})
}
