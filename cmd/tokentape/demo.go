package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/analyze/report"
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
through the real proxy, analyse the new tape, and leave it to explore.`,
		Example: `  tokentape demo
  tokentape demo --out demo-tape`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if dir == "" {
				if dir, err = os.MkdirTemp("", "tokentape-demo-"); err != nil {
					return fmt.Errorf("%w; name a folder with --out", err)
				}
			}
			fmt.Fprint(os.Stderr, demoOpening)
			if err := demo.Record(cmd.Context(), dir); err != nil {
				return err
			}
			return in.status(out.write(func(w io.Writer) error {
				summary, err := report.Summarize(cmd.Context(), in.source([]string{dir}), report.Options{})
				if err != nil {
					return err
				}
				summary.WriteText(w, out.style())
				page, err := writeDemoReport(cmd.Context(), dir, in.source([]string{dir}))
				if err != nil {
					return err
				}
				fmt.Fprintf(w, demoClosing, printable.Argument(dir), printable.Line(page))
				return nil
			}))
		},
	}
	cmd.Flags().StringVar(&dir, "out", "", "`folder` for the tape (default a new temporary one)")
	return cmd
}

const demoOpening = `Replaying llama-server, Ollama and MLServer through the recorder. The model was tiny,
so its words are nonsense. One stream is made to repeat its text, as some servers do.

`

const demoClosing = `
Open the report in a browser: %[2]s
The tape is in %[1]s. Explore it:
  tokentape requests %[1]s
  tokentape check %[1]s
Then record your own server:
  tokentape record --upstream http://127.0.0.1:8000
`
