package main

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/analyze/report"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/formats/store"
)

type showing struct {
	in           analysing
	out          output
	raw, all     bool
	conversation bool
	other        string
	otherID      string
	tolerance    float64
}

func showCommand() *cobra.Command {
	var s showing
	cmd := &cobra.Command{
		Use:   "show PATH [EXCHANGE]",
		Short: "Show one exchange: request, timeline, output and findings",
		Long: `Show one exchange: its request, a timeline of its events, its text or tensors, and its findings.
EXCHANGE is tokentape's id, the response's id, or the value of a request-id header; on a gRPC
stream, EXCHANGE#N is one inference. It may be left out if only one request is there.

--diff compares the output, the finish reason, the usage and whether text came as deltas.
A faithful translation is no difference: end_turn is stop, and max_tokens is length.`,
		Example: `  tokentape show tapes chatcmpl-5ZsermgYcU6
  tokentape show tapes chatcmpl-5ZsermgYcU6 --conversation
  tokentape show response.sse --raw
  tokentape show rest.jsonl --diff grpc.jsonl`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 2 {
				return errors.New("show takes one path and one exchange; to search several files, give their folder")
			}
			return needPaths(cmd, args)
		},
		RunE: s.run,
	}
	cmd.Flags().BoolVar(&s.raw, "raw", false, "show the bytes of each chunk, escaped (convert --to body writes them as they are)")
	cmd.Flags().BoolVar(&s.all, "all", false, "show the headers, and shorten nothing")
	cmd.Flags().StringVar(&s.other, "diff", "", "compare the output with that of another `path`, or another exchange in PATH; exit status 1 if it differs")
	cmd.Flags().StringVar(&s.otherID, "diff-id", "", "the `exchange` to compare with, in the path given to --diff")
	cmd.Flags().Float64Var(&s.tolerance, "tolerance", 1e-6, "how far tensors' numbers may differ: absolutely below 1, relatively above")
	cmd.Flags().BoolVar(&s.conversation, "conversation", false, "show the exchange's whole conversation as a transcript")
	cmd.MarkFlagsMutuallyExclusive("raw", "diff", "conversation")
	s.in.addFlags(cmd)
	s.out.addFlags(cmd)
	return cmd
}

func (s *showing) run(cmd *cobra.Command, args []string) error {
	path, id := args[0], ""
	if len(args) > 1 {
		id = args[1]
	}
	source, release := s.in.source([]string{path}).Shared()
	defer release()
	if s.conversation {
		return s.showConversation(cmd.Context(), source, id)
	}
	isDiff := s.other != "" || s.otherID != ""
	source.NeedsConversations = !s.raw && !isDiff
	exchange, err := report.Find(cmd.Context(), source, id)
	if err != nil {
		return err
	}
	if isDiff {
		return s.diff(cmd.Context(), exchange, path)
	}
	return s.in.status(s.out.write(func(w io.Writer) error {
		if s.raw {
			exchange.WriteRaw(w, s.out.style())
		} else {
			exchange.WriteText(w, s.out.style(), s.all)
		}
		return nil
	}))
}

func (s *showing) showConversation(ctx context.Context, source run.Source, id string) error {
	conversation, err := report.FindConversation(ctx, source, id, s.all)
	if err != nil {
		return err
	}
	return s.in.status(s.out.write(func(w io.Writer) error {
		conversation.WriteText(w, s.out.style())
		return nil
	}))
}

func (s *showing) diff(ctx context.Context, exchange *report.Exchange, ownPath string) error {
	path, id := s.other, s.otherID
	if path == "" {
		path = ownPath
	} else if _, err := store.List(ctx, path); err != nil && path != "-" && id == "" {
		path, id = ownPath, s.other
	}
	other, err := report.Find(ctx, s.in.source([]string{path}), id)
	if err != nil {
		return err
	}
	same := false
	err = s.out.write(func(w io.Writer) error {
		same = report.Diff(w, s.out.style(), exchange, other, s.tolerance)
		return nil
	})
	return s.in.verdict(err, !same)
}
