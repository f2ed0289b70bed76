package report

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/tape"
)

// A viewer writes one exchange.
type viewer struct {
	w     io.Writer
	style Style
	// all turns off every kind of shortening.
	all bool
}

func (v viewer) heading(title string) { fmt.Fprintf(v.w, "\n%s\n", v.style.bold(title)) }

// block writes text from the tape, indented so that it cannot pass for ours.
func (v viewer) block(text string, limit int) {
	if short := printable.Head(text, limit); !v.all && short != text {
		text = fmt.Sprintf("%s (%s in all; --all shows them)", short, printable.Count(len(text), "byte"))
	}
	for line := range strings.Lines(printable.Lines(text)) {
		fmt.Fprintln(v.w, "  "+strings.TrimSuffix(line, "\n"))
	}
}

// WriteText writes the exchange's request, timeline, output and findings.
func (x *Exchange) WriteText(w io.Writer, style Style, all bool) {
	v := viewer{w, style, all}
	for i, g := range x.generations {
		if i > 0 {
			fmt.Fprintf(w, "\n%s\n\n", strings.Repeat("─", 60))
		}
		v.overview(x.exchange, g)
		if g.CacheBreak != nil {
			v.heading("Cache break")
			v.cacheBreak(g.CacheBreak, x.differences[g.Request])
		}
		v.request(x.exchange, g)
		v.timeline(g)
		v.output(g)
		v.findings(g)
	}
}

func (v viewer) overview(x *tape.Exchange, g generation) {
	facts := table{align: "ll"}
	add := func(name string, parts ...string) {
		if line := joinParts(parts...); line != "" {
			facts.add(name, printable.Line(line))
		}
	}
	add("Exchange", g.Name()+" in "+g.File, startOf(g.Request))
	add("Request", strings.TrimSpace(x.Request.Method+" "+x.Request.URL), optional("model ", g.Model), optional("id ", g.RequestID))
	status := ""
	if g.Status != nil {
		status = fmt.Sprint("status ", *g.Status)
	}
	add("Response", status, g.Dialect, optional("id ", g.ResponseID))
	add("Result", string(g.Result), optional("finish reason ", g.FinishReason), optional("", g.Error))
	if g.OutputTokens != nil {
		in, out := tokenParts(g.Request)
		add("Tokens", in, out, optional("from ", g.TokenSource))
	}
	add("Cost", costOf(g.Request))
	add("Conversation", turnLine(g.Request))
	add("Times", timed("TTFB", g.TTFB), timed("TTFT", g.TTFT), timed("TPOT", g.TPOT), timed("E2E", g.E2E))
	if a := g.Audio; a != nil {
		add("Audio", timed("TTFA", a.TTFA), timed("length", a.Length), timed("playback dry for", a.Dry))
	}
	if s := g.Server; s != nil {
		add("Server says", timed("queue", s.Queue), timed("load", s.Load), timed("prefill", s.Prefill), timed("decode", s.Decode), timed("total", s.Total))
	}
	var labels []string
	for _, name := range slices.Sorted(maps.Keys(g.Labels)) {
		labels = append(labels, name+"="+g.Labels[name])
	}
	add("Labels", labels...)
	for _, loss := range x.Losses {
		add("Lost", loss.Error)
	}
	facts.write(v.w)
}

// joinParts puts commas between the parts that are not empty.
func joinParts(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func startOf(r *analyze.Request) string {
	if r.StartUnixNS == nil {
		return ""
	}
	return time.Unix(0, *r.StartUnixNS).UTC().Format("started 2006-01-02 15:04:05.000 UTC")
}

func optional(label string, value *string) string {
	if value == nil {
		return ""
	}
	return label + *value
}

func timed(name string, ms *float64) string {
	if ms == nil {
		return ""
	}
	return name + " " + figure(ms) + " ms"
}

func (v viewer) request(x *tape.Exchange, g generation) {
	if v.all {
		v.headers("Request headers", x.Request.Headers)
		v.headers("Response headers", x.Response.Headers)
		v.headers("Trailers", x.End.Trailers)
	}
	switch {
	case g.stream.Turn != nil:
		v.clientMessages(g.stream)
		return
	case g.stream.Framing == framing.WebSocket:
		v.socketMessages("Messages", x)
		return
	}
	if in := g.stream.Input; in != nil && len(in.Tensors) > 0 {
		v.heading("Input tensors")
		for i := range in.Tensors {
			fmt.Fprintln(v.w, "  "+v.tensor(&in.Tensors[i]))
		}
		return
	}
	if chat, isChat := g.stream.Request.Chat(g.stream.Dialect); isChat {
		v.heading("Prompt")
		v.speeches(transcriber{v.all}.prompt(g.stream, &chat))
		if !v.all {
			return
		}
	}
	body := g.stream.Request.Body.Peek()
	if body == nil {
		body = x.RequestBody()
	}
	if len(body) > 0 {
		v.heading("Request body")
		v.block(string(body), 600)
	}
}

func (v viewer) headers(title string, headers tape.Headers) {
	if len(headers) > 0 {
		v.heading(title)
	}
	for _, h := range headers {
		fmt.Fprintln(v.w, "  "+printable.Line(h.Name+": "+h.Value))
	}
}

func (v viewer) output(g generation) {
	s := g.stream
	if s.Framing != framing.GRPC && s.Framing != framing.WebSocket && (s.Refused || g.Dialect == analyze.UnknownDialect || len(s.Events) == 0) {
		if body := bytes.TrimSpace((&tape.Exchange{Chunks: s.Chunks}).Body()); len(body) > 0 {
			v.heading("Response body")
			v.block(string(body), 2000)
		}
	}
	for _, part := range [][2]string{{"Reasoning", g.Reasoning}, {"Text", g.Text}, {"Refusal", g.Refusal}} {
		if part[1] != "" {
			v.heading(part[0])
			v.block(part[1], 2000)
		}
	}
	for _, call := range g.ToolCalls {
		v.heading("Tool call " + printable.Line(call.Name))
		v.block(call.Arguments, 2000)
	}
	// A stream's tensors are in its timeline.
	if len(s.Tensors) > 0 && !s.Streamed {
		v.heading("Output tensors")
		for _, t := range s.Tensors {
			fmt.Fprintln(v.w, "  "+v.tensor(t.Tensor))
		}
	}
}

// WriteRaw writes each chunk as it was read, one to a line, with control characters and other bytes spelled out.
func (x *Exchange) WriteRaw(w io.Writer, style Style) {
	v, e := viewer{w, style, true}, x.exchange
	fmt.Fprintln(w, printable.Line(strings.TrimSpace(e.ID+" "+e.Request.Method+" "+e.Target()+" "+e.Request.Protocol)))
	v.headers("Request headers", e.Request.Headers)
	sent := e.RequestChunks
	if len(e.Request.Data) > 0 {
		sent = append([]tape.Chunk{{Data: e.Request.Data}}, sent...)
	}
	v.chunks("Request chunks", sent)
	v.headers(fmt.Sprint("Response headers, status ", e.Response.Status), e.Response.Headers)
	v.chunks("Response chunks", e.Chunks)
	if framing.IsSocket(e) {
		v.socketMessages("The same, as messages", e)
	} else if plain := x.generations[0].stream.Chunks; len(plain) > 0 && &plain[0] != &e.Chunks[0] {
		v.chunks("The same, decompressed", plain)
	}
	v.headers("Trailers", e.End.Trailers)
	fmt.Fprintf(w, "\n%s\n", printable.Line(strings.TrimSpace(fmt.Sprint("End: ", e.End.Outcome, " ", e.End.Error))))
}

func (v viewer) chunks(title string, chunks []tape.Chunk) {
	if len(chunks) > 0 {
		v.heading(title)
	}
	for i, c := range chunks {
		at := ""
		if c.Offset.Known {
			at = preciseMS(c.Offset.Duration) + " ms"
		}
		text := printable.Line(strings.ReplaceAll(string(c.Data), `\`, `\\`))
		fmt.Fprintf(v.w, "%s  %s\n", v.style.dim(fmt.Sprintf("%5d %13s %6d B", i, at, len(c.Data))), text)
	}
}

func preciseMS(d time.Duration) string {
	return fmt.Sprintf("%.3f", float64(d)/float64(time.Millisecond))
}
