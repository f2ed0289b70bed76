package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/record/service"
	"github.com/tokentape/tokentape/replay/resend"
)

type resendFlags struct {
	resend.Options
	headers, labels []string
	ca              string
}

func resendCommand() *cobra.Command {
	var in reading
	var f resendFlags
	cmd := &cobra.Command{
		Use:   "resend PATH... --upstream [NAME=]URL --out DIR",
		Short: "Be the recorded clients, against another server",
		Long: `Send the recorded requests to a server at their recorded arrival times, and
record a new tape to compare with the old.

Tapes hold no credentials. The key comes from --header, from TOKENTAPE_API_KEY
or, if the upstream is given a provider's NAME, from that provider's variable,
such as OPENAI_API_KEY. It goes in the header that the recorded client used.`,
		Example: `  tokentape resend tapes --upstream http://127.0.0.1:8001 --out after
  tokentape resend tapes --upstream openai=https://api.openai.com --model gpt-5 --concurrency 4 --out after
  tokentape compare tapes after`,
		Args: needPaths,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := f.complete(cmd); err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			report, err := resend.Run(ctx, in.exchanges(ctx, paths), f.Options)
			if err != nil {
				return err
			}
			if report.Unreached() {
				return fmt.Errorf("no request reached the server; check --upstream, and remove %s before you try again", printable.Argument(f.Out))
			}
			report.Write(os.Stdout)
			if len(paths) == 1 && paths[0] != "-" {
				fmt.Printf("Next: tokentape compare %s %s\n", printable.Argument(paths[0]), printable.Argument(f.Out))
			}
			if report.Lost > 0 {
				return exitIncomplete
			}
			return in.status()
		},
	}
	in.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.Upstream, "upstream", "", "the server, as `[NAME=]URL`")
	flags.StringVar(&f.Out, "out", "", "`folder` for the new tape")
	flags.Float64Var(&f.Speed, "speed", 1, "`factor` on the recorded pace of arrivals; 0 for no waits")
	flags.IntVar(&f.Concurrency, "concurrency", 0, "keep this many requests in flight, with no waits; with --speed, at most this many")
	flags.DurationVar(&f.Timeout, "timeout", 10*time.Minute, "give up on a request after this long; 0 for never")
	flags.StringVar(&f.Model, "model", "", "ask for this `model` instead")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "send this `'name: value'` too; its value is not recorded")
	flags.StringArrayVar(&f.labels, "label", nil, "put `name=value` on every exchange")
	flags.StringVar(&f.ca, "ca", "", "also trust the certificates in this PEM `file`")
	return cmd
}

func (f *resendFlags) complete(cmd *cobra.Command) error {
	if f.Upstream == "" || f.Out == "" {
		return errors.New("resend needs a server and a folder; give them like --upstream http://127.0.0.1:8000 --out after")
	}
	upstream, err := service.ParseUpstream(f.Upstream)
	if err != nil {
		return err
	}
	f.Upstream = upstream.URL
	f.Labels, err = parseLabels(f.labels)
	if err != nil {
		return err
	}
	f.Proxy.UpstreamTLS, err = service.UpstreamTLS(f.ca)
	if err != nil {
		return err
	}
	f.APIKey = strings.TrimSpace(cmp.Or(os.Getenv("TOKENTAPE_API_KEY"), os.Getenv(upstream.Provider.KeyVariable)))
	if f.Concurrency > 0 && !cmd.Flags().Changed("speed") {
		f.Speed = 0
	}
	f.Header = http.Header{}
	for _, header := range f.headers {
		name, value, ok := strings.Cut(header, ":")
		if !ok || name == "" || strings.ContainsAny(name, " \t=") || strings.ContainsAny(header, "\r\n") {
			return errors.New("a --header is not 'name: value'; write it like --header 'authorization: Bearer KEY'")
		}
		if strings.EqualFold(name, "host") {
			return errors.New("--header cannot set Host, which is always the upstream's; put the name in --upstream")
		}
		f.Header.Add(name, strings.TrimSpace(value))
	}
	f.Planned = func(requests int, span time.Duration) {
		over := ""
		if span >= time.Second {
			over = fmt.Sprint(" over ", span.Round(time.Second))
		}
		fmt.Fprintf(os.Stderr, "Sending %s to %s%s; Ctrl-C stops and seals the tape.\n", printable.Count(requests, "request"), upstream, over)
	}
	return nil
}
