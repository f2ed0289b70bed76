package main

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/gobwas/ws"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
)

// A voice session has a turn every ten seconds. The microphone is always on, and each answer plays for five.
const (
	turnLength   = 10 * time.Second
	soundLength  = 100 * time.Millisecond
	soundsAnswer = 50
	// soundBytes is soundLength of 16-bit samples at 24 kHz.
	soundBytes = 4800
)

func voiceSession(length time.Duration) *tape.Exchange {
	upgrade := tape.Headers{{Name: "upgrade", Value: "websocket"}}
	x := &tape.Exchange{
		ID: exchangeID(0), Start: time.Unix(1766650000, 0),
		Request:  tape.Request{Offset: tape.At(0), Method: "GET", Target: "/v1/realtime", Headers: upgrade, Fidelity: tape.Exact},
		Response: tape.Response{Offset: tape.At(0), Status: 101, Headers: upgrade},
		End:      tape.End{Offset: tape.At(length), Outcome: tape.Complete},
	}
	noise := rand.NewChaCha8([32]byte{})
	sound := func() string {
		samples := make([]byte, soundBytes)
		_, _ = noise.Read(samples) // it never fails
		return base64.StdEncoding.EncodeToString(samples)
	}
	add := func(to *[]tape.Chunk, at time.Duration, format string, args ...any) {
		header := ws.Header{Fin: true, OpCode: ws.OpText, Masked: to == &x.RequestChunks, Mask: [4]byte{1, 2, 3, 4}}
		*to = append(*to, tape.Chunk{Offset: tape.At(at), Data: framing.EncodeFrame(header, fmt.Appendf(nil, format, args...))})
	}
	for at := time.Duration(0); at < length; at += soundLength {
		add(&x.RequestChunks, at, `{"type":"input_audio_buffer.append","audio":%q}`, sound())
	}
	add(&x.Chunks, 0, `{"type":"session.created","session":{"object":"realtime.session","model":%q}}`, modelName)
	for turn := range int(length / turnLength) {
		at := time.Duration(turn)*turnLength + 3*time.Second
		add(&x.Chunks, at, `{"type":"input_audio_buffer.speech_stopped"}`)
		at += 300 * time.Millisecond
		add(&x.Chunks, at, `{"type":"response.created","response":{"id":"r%d"}}`, turn)
		for range soundsAnswer {
			at += soundLength / 2
			add(&x.Chunks, at, `{"type":"response.output_audio.delta","response_id":"r%d","delta":%q}`, turn, sound())
		}
		add(&x.Chunks, at, `{"type":"response.done","response":{"id":"r%d","status":"completed"}}`, turn)
	}
	return x
}

func (b *bench) voice() error {
	startTable("analyze, on one Realtime socket", "session", "size", "CPU time", "peak memory")
	for _, whole := range []time.Duration{6 * time.Minute, time.Hour} {
		length := max(whole/time.Duration(b.shrink), turnLength).Truncate(turnLength)
		g, err := b.tape("voice "+length.String(), 1, func(int) *tape.Exchange { return voiceSession(length) })
		if err != nil {
			return err
		}
		forgetPeakMemory()
		results, err := inTurn(min(b.runs, 3), b.analyzeCommand(g))
		if err != nil {
			return err
		}
		var summary analyze.Summary
		if err := json.Unmarshal(results[0].output, &summary); err != nil {
			return err
		}
		if turns := int64(length / turnLength); summary.TTFT.N != turns {
			return fmt.Errorf("tokentape measured %d of %d turns", summary.TTFT.N, turns)
		}
		fmt.Printf("| %v | %d MB | %.2f s | %d MiB |\n", length, g.size/1e6, results[0].cpu.Seconds(), results[0].peakBytes>>20)
	}
	return nil
}
