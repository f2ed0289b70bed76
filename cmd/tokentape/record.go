package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/record/child"
	"github.com/tokentape/tokentape/record/service"
)

func recordCommand() *cobra.Command {
	var flags recordFlags
	cmd := &cobra.Command{
		Use:   "record --upstream [NAME=]URL [-- COMMAND...]",
		Short: "Record the traffic between clients and a server",
		Long: `Run a reverse proxy that passes traffic on unchanged and records every chunk
with its time. It carries HTTP/1.1, HTTP/2, gRPC and WebSockets. Credentials
are not recorded. Ctrl-C seals the tape.

With a COMMAND, record on a free port until it ends, and exit with its status.
It finds the proxy in the base-URL variable of the provider NAME, and in place
of {url} in its arguments. The providers are
` + child.ProviderNames() + `.

Two ways need no base URL. --interface records from copies of the packets, with
nothing in the path; it needs Linux and CAP_NET_RAW. --intercept runs COMMAND
with a proxy and a certificate that are made for it alone.

Every flag can also be set by a variable: --keep-size by TOKENTAPE_KEEP_SIZE.
Commas separate the values of a flag that repeats.`,
		Example: `  tokentape record --upstream http://127.0.0.1:8000
  tokentape record --upstream openai=https://api.openai.com -- python app.py
  tokentape record --interface any --capture-port 8000
  tokentape record --intercept api.anthropic.com -- ./agent
  tokentape record --upstream http://127.0.0.1:8000 --out /var/lib/tokentape \
      --keep-size 50GB --exclude /health --admin 127.0.0.1:9787`,
		RunE: func(cmd *cobra.Command, args []string) error {
			own, command, err := splitAtDash(cmd, args)
			if err != nil {
				return err
			}
			if len(own) > 0 {
				return errors.New("record takes no arguments before --; give the server as --upstream URL and the folder as --out DIR")
			}
			if err := flags.complete(cmd, command); err != nil {
				return err
			}
			result, err := service.Run(cmd.Context(), flags.config)
			switch {
			case err != nil:
				return err
			case result.CommandStatus != 0:
				return exitStatus(result.CommandStatus)
			case !result.Stored:
				return exitIncomplete
			}
			return nil
		},
	}
	flags.add(cmd)
	return cmd
}
