// Package demo records bundled traffic through the real proxy, with no server
// and no network. It is shared between tokentape's folders and is not API.
package demo

import (
	"bytes"
	"context"
	"embed"
	"io/fs"

	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay"
	"github.com/tokentape/tokentape/replay/internal/reshape"
	"github.com/tokentape/tokentape/replay/play"
	"github.com/tokentape/tokentape/replay/resend"
)

// tapes are exchanges with llama-server, Ollama and MLServer. The first two ran
// a 2 MB model, so the text is nonsense and the tokens come fast.
//
//go:embed tapes
var tapes embed.FS

// faulty is the tape whose stream is made cumulative.
const faulty = "tapes/ollama-openai-chat-stream.jsonl"

// Record replays the bundled tapes, sends their requests through a recording
// proxy, and seals the new tape in dir.
func Record(ctx context.Context, dir string) error {
	handler, err := replay.New(exchanges, replay.Options{Speed: 1})
	if err != nil {
		return err
	}
	defer handler.Close()
	server, err := play.Listen(play.FreePort, handler)
	if err != nil {
		return err
	}
	defer server.Close()
	_, err = resend.Run(ctx, exchanges, resend.Options{Upstream: server.URL, Out: dir, Concurrency: 2})
	return err
}

func exchanges(yield func(*tape.Exchange, error) bool) {
	names, _ := fs.Glob(tapes, "tapes/*.jsonl") // the pattern is well formed
	for _, name := range names {
		data, _ := tapes.ReadFile(name) // it was just listed
		for x, err := range tape.ReadText(bytes.NewReader(data)) {
			if err == nil && name == faulty {
				x, err = reshape.Apply(x, []string{"cumulative"}, 0)
			}
			if !yield(x, err) {
				return
			}
		}
	}
}
