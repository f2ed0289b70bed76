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
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/export"
	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/tape"
)

type conversion struct {
	in  analysing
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
  captures     pcap and pcapng, as tcpdump and Wireshark write them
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
			return c.in.status(write(cmd.Context(), paths))
		},
	}
	c.in.addFlags(cmd)
	c.out.addFlags(cmd)
	addChoiceFlag(cmd, &c.to, "to", "format to write, if the extension does not tell", export.Names()...)
	return cmd
}

func (c *conversion) toFolder(paths []string) bool {
	if c.out.isStdout() {
		return false
	}
	if info, err := os.Stat(c.out.path); err == nil {
		return info.IsDir()
	}
	if os.IsPathSeparator(c.out.path[len(c.out.path)-1]) {
		return true
	}
	namesFormat := c.to != "" || filepath.Ext(c.out.path) != ""
	from, err := os.Stat(paths[0])
	return err == nil && from.IsDir() && !namesFormat
}

func (c *conversion) writeFolder(ctx context.Context, paths []string) error {
	source, release := c.in.source(paths).Shared()
	defer release()
	keep, err := source.Keep(ctx)
	if err != nil {
		return err
	}
	folder := export.Folder{Path: c.out.path, Format: c.to, Replace: c.out.force, Keep: keep}

	// Ctrl-C lets the copy remove its drafts, and a second one ends the program at once.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	tally, err := folder.Copy(ctx, paths, source.Input)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("interrupted, so %s was not written", c.out.path)
	}
	if err == nil {
		warn(fmt.Sprintf("%s: wrote %s with %s; left out %s", c.out.path,
			printable.Count(tally.Files, "file"), printable.Count(tally.Kept, "exchange"), printable.Number(tally.Dropped)))
	}
	return err
}

func (c *conversion) writeFile(ctx context.Context, paths []string) (err error) {
	if c.to == "" {
		c.to, err = export.FormatOf(c.out.path)
		if err != nil {
			return err
		}
	}
	source := c.in.source(paths)
	analyzer, err := analyze.New(source.Analyze)
	if err != nil {
		return err
	}
	render := func(w io.Writer) error {
		writer := export.NewWriter(w, c.to, export.Options{Warn: warn, Measure: arrivals(analyzer)})
		for entry, err := range source.Exchanges(ctx) {
			if err == nil {
				err = writer.Write(entry.Exchange)
			}
			if err != nil {
				return err
			}
		}
		return writer.Close()
	}
	onTerminal := c.out.isStdout() && term.IsTerminal(int(os.Stdout.Fd()))
	switch {
	case onTerminal && c.to == export.Parquet:
		return errors.New("a terminal cannot show Parquet; pass -o FILE")
	case onTerminal && c.to == export.Body:
		var body bytes.Buffer
		err := render(&body)
		fmt.Fprint(afterProgress{os.Stdout}, printable.Lines(body.String()))
		return err
	}
	return c.out.write(render)
}

// arrivals gives the generations of an exchange. One that did not complete has no output length.
func arrivals(analyzer *analyze.Analyzer) func(*tape.Exchange) []export.Arrival {
	return func(x *tape.Exchange) (found []export.Arrival) {
		for _, r := range analyzer.Requests(x) {
			var arrival export.Arrival
			if r.StartUnixNS != nil {
				arrival.Start = time.Unix(0, *r.StartUnixNS)
			}
			if r.Result == analyze.OK {
				arrival.InputTokens, arrival.OutputTokens = r.InputTokens, r.OutputTokens
			}
			if r.Dialect != analyze.UnknownDialect {
				found = append(found, arrival)
			}
		}
		return found
	}
}
