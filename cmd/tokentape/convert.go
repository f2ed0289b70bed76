package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tokentape/tokentape/formats/export"
	"github.com/tokentape/tokentape/formats/printable"
)

type conversion struct {
	in  reading
	out output
	to  string
}

func convertCommand() *cobra.Command {
	var c conversion
	cmd := &cobra.Command{
		Use:   "convert PATH... -o FILE",
		Short: "Convert between tapes and other formats",
		Long: `Convert between tapes and other formats.

Like every command, it recognises these by their content, also under gzip or zstd:
  tapes        Parquet, the text form, journals
  responses    saved or pasted bodies, curl -i, -v and --trace, grpcurl, logs of chunk objects
  recordings   HAR, vcrpy, Ruby VCR, go-vcr
  benchmarks   vLLM, SGLang, genai-perf, AIPerf, guidellm, llmperf, Mooncake traces

If -o is a folder, or ends in a slash, each file read becomes a tape of the same name in it.`,
		Example: `  tokentape convert bug-report.txt -o bug.parquet
  tokentape convert tapes -o run.har
  tokentape convert tapes --to mooncake -o trace.jsonl
  tokentape convert tapes --where 'labels.tenant!=acme' -o cleaned/`,
		Args: needPaths,
		RunE: func(cmd *cobra.Command, paths []string) error {
			write := c.writeFile
			if c.toFolder(paths) {
				write = c.writeFolder
			}
			if err := untilInterrupted(cmd.Context(), c.out, func(ctx context.Context) error { return write(ctx, paths) }); err != nil {
				return err
			}
			return c.in.status()
		},
	}
	c.in.addFlags(cmd)
	c.out.addFlags(cmd)
	addChoiceFlag(cmd, &c.to, "to", "format to write, if the extension does not tell", export.Names()...)
	return cmd
}

// untilInterrupted gives write the chance to remove its draft on Ctrl-C. A
// second Ctrl-C ends the program at once.
func untilInterrupted(ctx context.Context, out output, write func(context.Context) error) error {
	if out.isStdout() {
		return write(ctx)
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	err := write(ctx)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("interrupted, so %s was not written", out.path)
	}
	return err
}

func (c *conversion) toFolder(paths []string) bool {
	if c.out.isStdout() {
		return false
	}
	if info, err := os.Stat(c.out.path); err == nil {
		return info.IsDir()
	}
	from, err := os.Stat(paths[0])
	return os.IsPathSeparator(c.out.path[len(c.out.path)-1]) || err == nil && from.IsDir() && c.to == "" && filepath.Ext(c.out.path) == ""
}

func (c *conversion) writeFolder(ctx context.Context, paths []string) error {
	keep, err := c.in.source(paths).Keep()
	if err != nil {
		return err
	}
	folder := export.Folder{Path: c.out.path, Format: c.to, Replace: c.out.force, Keep: keep}
	tally, err := folder.Copy(ctx, paths, c.in.inputOptions())
	if err == nil {
		warn(fmt.Sprintf("%s: wrote %s with %s; left out %s", c.out.path,
			printable.Count(tally.Files, "file"), printable.Count(tally.Kept, "exchange"), printable.Number(tally.Dropped)))
	}
	return err
}

func (c *conversion) writeFile(ctx context.Context, paths []string) (err error) {
	if c.to == "" {
		if c.to, err = export.FormatOf(c.out.path); err != nil {
			return err
		}
	}
	render := func(w io.Writer) error {
		writer := export.NewWriter(w, c.to, export.Options{Warn: warn})
		for entry, err := range c.in.source(paths).Exchanges(ctx) {
			if err == nil {
				err = writer.Write(entry.Exchange)
			}
			if err != nil {
				return err
			}
		}
		return writer.Close()
	}
	switch onTerminal := c.out.isStdout() && term.IsTerminal(int(os.Stdout.Fd())); {
	case onTerminal && c.to == export.Parquet:
		return errors.New("a terminal cannot show Parquet; pass -o FILE")
	case onTerminal && c.to == export.Body:
		var body bytes.Buffer
		err := render(&body)
		fmt.Print(printable.Lines(body.String()))
		return err
	}
	return c.out.write(render)
}
