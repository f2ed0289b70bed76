// Tokentape records streamed LLM responses and analyses the recordings.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/formats/printable"
)

// An exitStatus is returned by a command that has already said all there is to say.
type exitStatus int

const (
	exitFound      exitStatus = 1 // the thing looked for was found
	exitUsage      exitStatus = 2 // bad usage or unreadable input
	exitIncomplete exitStatus = 3 // done, but an input file was damaged or skipped
)

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

func main() {
	// Where a command has no log of its own, the libraries' warnings look like its others.
	log.SetFlags(0)
	log.SetPrefix("tokentape: ")

	paceCollector()
	err := rootCommand().ExecuteContext(context.Background())
	progress.stop()
	if err == nil {
		return
	}
	status, ok := errors.AsType[exitStatus](err)
	if !ok {
		warn(err.Error())
		status = exitUsage
	}
	os.Exit(int(status))
}

// warn prints one line on standard error.
func warn(text string) {
	progress.clear()
	fmt.Fprintln(os.Stderr, "tokentape:", printable.Line(text))
}

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "tokentape",
		Short: "A flight recorder for streamed LLM responses",
		Example: `  tokentape demo
  tokentape record --upstream http://127.0.0.1:8000 --out tapes
  tokentape analyze tapes`,
		Version:            fullVersion(),
		SilenceErrors:      true,
		SilenceUsage:       true,
		DisableSuggestions: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	addJob(root, "Try it", demoCommand())
	addJob(root, "Record traffic", recordCommand(), watchCommand())
	addJob(root, "Analyse a run", analyzeCommand(), explainCommand(), checkCommand(), requestsCommand(), showCommand(), compareCommand(), convertCommand())
	addJob(root, "Reproduce a bug", replayCommand(), reproCommand(), scrubCommand(), resendCommand())
	groupFlagsInHelp(root)
	return root
}
