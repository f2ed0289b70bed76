package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/analyze/explain"
	"github.com/tokentape/tokentape/analyze/report"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/replay/demo"
)

func demoCommand() *cobra.Command {
	var in analysing
	var out output
	var dir string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See the whole loop, with no server and no network",
		Long: `Replay bundled recordings of real servers and one faulty stream, record them
through the real proxy, and add a simulated incident. Then analyse and explain
the new tape, and leave it to explore.`,
		Example: `  tokentape demo
  tokentape demo --out demo-tape`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if dir == "" {
				dir, err = os.MkdirTemp("", "tokentape-demo-")
				if err != nil {
					return fmt.Errorf("%w; name a folder with --out", err)
				}
			}
			fmt.Fprint(os.Stderr, demoOpening)
			if err := demo.Record(cmd.Context(), dir); err != nil {
				return err
			}
			if err := demo.WriteIncident(dir, time.Now()); err != nil {
				return err
			}
			return in.status(out.write(func(w io.Writer) error {
				return writeDemo(cmd.Context(), w, out.style(), dir, in.source([]string{dir}))
			}))
		},
	}
	cmd.Flags().StringVar(&dir, "out", "", "`folder` for the tape (default a new temporary one)")
	return cmd
}

// writeDemo shows what analyze and explain say of the demo's tape.
func writeDemo(ctx context.Context, w io.Writer, style report.Style, dir string, source run.Source) error {
	summary, err := report.Summarize(ctx, source, report.Options{})
	if err != nil {
		return err
	}
	explanation, err := explain.Run(ctx, source, explain.Options{})
	if err != nil {
		return err
	}
	page, err := writeDemoReport(ctx, dir, source)
	if err != nil {
		return err
	}
	folder := printable.Paths(dir)
	fmt.Fprintf(w, "$ tokentape analyze %s\n", folder)
	summary.WriteText(w, style)
	fmt.Fprintf(w, "\n$ tokentape explain %s\n", folder)
	report.EpisodesText(w, style, explanation)
	fmt.Fprintf(w, demoClosing, folder, printable.Line(page))
	return nil
}

const demoOpening = `Replaying llama-server, Ollama and MLServer through the recorder. The model was tiny,
so its words are nonsense. One stream is made to repeat its text, as some servers do.
Beside them goes a minute of a simulated server, which gets into trouble.

`

const demoClosing = `
Open the report in a browser: %[2]s
The tape is in %[1]s. Explore it:
  tokentape requests %[1]s
  tokentape check %[1]s
Then record your own server:
  tokentape record --upstream http://127.0.0.1:8000
`
