package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tokentape/tokentape/record/service"
	"github.com/tokentape/tokentape/replay/scrub"
)

// recordFlags fill in a [service.Config]: most of them directly, and the others in complete.
type recordFlags struct {
	config service.Config

	upstreams, hosts, ports []string
	cert, key, ca           string
	labels, labelHeaders    []string
	scrub                   bool
	logFormat               string
}

func (f *recordFlags) add(cmd *cobra.Command) {
	c := &f.config
	o := &f.config.Recorder
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.upstreams, "upstream", nil, "the server, as `[NAME=]URL`; repeat it for several, with a port each")
	flags.StringArrayVar(&c.Listen, "listen", nil, "`address` to serve on; further upstreams take the next ports, or repeat it (default "+service.DefaultListen+")")
	flags.StringVar(&c.Out, "out", "tapes", "`folder` for the tape")

	flags.StringVar(&c.Capture.Interface, "interface", "", "record from the packets on this network `device`, or any, with no proxy (Linux)")
	flags.StringSliceVar(&f.ports, "capture-port", nil, "the server's `port`, for --interface; repeat it for several")
	flags.StringVar(&c.Capture.KeyLog, "keylog", "", "decrypt captured TLS with the secrets that clients add to this SSLKEYLOGFILE `file`")
	flags.StringSliceVar(&f.hosts, "intercept", nil, "record what COMMAND sends to this `host`, on any port, as its HTTPS_PROXY")

	flags.StringVar(&f.cert, "tls-cert", "", "serve HTTPS with this PEM certificate `file`")
	flags.StringVar(&f.key, "tls-key", "", "the certificate's PEM key `file`")
	flags.StringVar(&f.ca, "ca", "", "also trust the certificates in this PEM `file` upstream")

	flags.StringArrayVar(&f.labels, "label", nil, "put `name=value` on every exchange")
	flags.StringArrayVar(&f.labelHeaders, "label-header", nil, "label exchanges by a request header: `[name=]header`")
	flags.StringSliceVar(&o.RedactHeaders, "redact-header", nil, "treat this `header` as secret too")
	flags.BoolVar(&f.scrub, "scrub", false, "replace prompts, output and ids with random text before they reach the disk")
	flags.Float64Var(&o.SampleRate, "sample", 1, "`fraction` of exchanges to record")
	flags.StringArrayVar(&o.Include, "include", nil, "record only this `path` and those below it; * is any text")
	flags.StringArrayVar(&o.Exclude, "exclude", nil, "do not record this `path` or those below it")
	flags.Var((*size)(&o.MaxBody), "max-body", "record no more than this of one body (default all)")
	flags.Var((*size)(&o.MaxMemory), "max-memory", "hold no more than this for a slow disk (default 64MiB)")

	flags.Var((*size)(&o.RollSize), "roll-size", "begin a new file when the journal is this large (default 128MiB)")
	flags.Var((*age)(&o.RollAge), "roll-age", "begin a new file when the journal is this old (default 10m)")
	flags.Var((*size)(&o.KeepSize), "keep-size", "delete the oldest sealed files beyond this total")
	flags.Var((*age)(&o.KeepAge), "keep-age", "delete sealed files older than this, such as 36h or 7d")
	flags.StringVar(&o.Upload, "upload", "", "send sealed files to `s3://bucket/prefix`, with the standard AWS settings")
	flags.BoolVar(&o.DeleteUploaded, "delete-uploaded", false, "delete each file once its upload is confirmed")

	flags.StringVar(&c.Admin, "admin", "", "serve /healthz and Prometheus /metrics on this `address`")
	flags.DurationVar(&c.Drain, "drain", 25*time.Second, "when stopping, wait this long for open exchanges")
	flags.DurationVar(&c.DrainDelay, "drain-delay", 0, "when stopping, first fail the health check but go on serving for this long")
	flags.BoolVar(&c.ReusePort, "reuse-port", false, "let another recorder listen on the same port, for restarts")
	flags.DurationVar(&c.Proxy.UpstreamIdle, "upstream-idle", 0, "keep idle upstream connections this long; 0s for no reuse (default 1s, with TLS 4s)")
	f.logFormat = "text"
	addChoiceFlag(cmd, &f.logFormat, "log-format", "form of the log", "text", "json")
	flags.BoolVar(&c.Verbose, "verbose", false, "also log each file that is sealed, uploaded or deleted")
}

// complete takes the flags that were not given from the environment, checks
// them all, and fills in the rest of the config.
func (f *recordFlags) complete(cmd *cobra.Command, command []string) (err error) {
	if err := setFromEnvironment(cmd.Flags()); err != nil {
		return err
	}
	c := &f.config
	c.Command = command
	c.JSONLog = f.logFormat == "json"
	if isFraction := c.Recorder.SampleRate > 0 && c.Recorder.SampleRate <= 1; !isFraction {
		return errors.New("--sample must be above 0 and at most 1; 0.1 records one exchange in ten")
	}
	if c.Proxy.UpstreamIdle == 0 && cmd.Flags().Changed("upstream-idle") {
		c.Proxy.UpstreamIdle = -1 // to the library, 0 means the default
	}
	if f.scrub {
		c.Recorder.Scrub = scrub.New(scrub.Options{KeepLabels: true}).Filter
	}
	if err := f.chooseWay(); err != nil {
		return err
	}
	c.Recorder.Labels, err = parseLabels(f.labels)
	if err != nil {
		return err
	}
	c.Recorder.LabelHeaders, err = parseLabelHeaders(f.labelHeaders)
	if err != nil {
		return err
	}
	c.Proxy.TLS, err = service.ServerTLS(f.cert, f.key)
	if err != nil {
		return err
	}
	c.Proxy.UpstreamTLS, err = service.UpstreamTLS(f.ca)
	return err
}

// chooseWay checks the flags that say how traffic is recorded.
func (f *recordFlags) chooseWay() (err error) {
	c := &f.config
	captures := c.Capture.Interface != "" || len(f.ports) > 0
	intercepts := len(f.hosts) > 0
	switch {
	case captures && intercepts || (captures || intercepts) && len(f.upstreams) > 0:
		return errors.New("--upstream, --interface and --intercept are three ways to record; choose one")
	case c.Capture.KeyLog != "" && !captures:
		return errors.New("--keylog is for --interface; a proxy sees the traffic unencrypted")
	case (captures || intercepts) && f.cert+f.key != "":
		return errors.New("--tls-cert and --tls-key are for --upstream; leave them out")
	case captures:
		return f.completeCapture()
	case intercepts && len(c.Command) == 0:
		return errors.New("--intercept needs a program to run; write it like --intercept api.openai.com -- python app.py")
	case intercepts:
		c.Intercept, err = service.ParseHosts(f.hosts)
	default:
		c.Upstreams, err = service.ParseUpstreams(f.upstreams, len(c.Command) > 0)
	}
	return err
}

func (f *recordFlags) completeCapture() error {
	capture := &f.config.Capture
	if capture.Interface == "" || len(f.ports) == 0 {
		return errors.New("--interface and --capture-port go together; write them like --interface any --capture-port 8000")
	}
	if len(f.config.Listen) > 0 {
		return errors.New("--interface listens on no port; leave out --listen")
	}
	for _, text := range f.ports {
		port, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
		if err != nil || port == 0 {
			return fmt.Errorf("--capture-port %q is not a number from 1 to 65535", text)
		}
		capture.Ports = append(capture.Ports, uint16(port))
	}
	return nil
}

func setFromEnvironment(flags *pflag.FlagSet) (first error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "TOKENTAPE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		values := []string{os.Getenv(name)}
		if flag.Changed || values[0] == "" {
			return
		}
		if _, repeats := flag.Value.(pflag.SliceValue); repeats {
			values = strings.Split(values[0], ",")
		}
		for _, value := range values {
			if err := flags.Set(flag.Name, strings.TrimSpace(value)); err != nil && first == nil {
				first = fmt.Errorf("%s: %w", name, err)
			}
		}
	})
	return first
}

// parseLabels returns nil if there are none.
func parseLabels(flags []string) (map[string]string, error) {
	if len(flags) == 0 {
		return nil, nil
	}
	labels := map[string]string{}
	for _, flag := range flags {
		name, value, ok := strings.Cut(flag, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("--label %q is not name=value; write it like --label build=1234", flag)
		}
		labels[name] = value
	}
	return labels, nil
}

// parseLabelHeaders returns the header for each label's name.
func parseLabelHeaders(flags []string) (map[string]string, error) {
	headers := map[string]string{}
	for _, flag := range flags {
		name, header, named := strings.Cut(flag, "=")
		if !named {
			name = strings.ToLower(flag)
			header = flag
		}
		if name == "" || header == "" {
			return nil, fmt.Errorf("--label-header %q is not [name=]header; write it like --label-header tenant=X-Tenant-Id", flag)
		}
		headers[name] = header
	}
	return headers, nil
}

// A size is a flag like 500MB or 2GiB.
type size int64

func (s *size) String() string { return fmt.Sprint(int64(*s)) }
func (s *size) Type() string   { return "size" }

func (s *size) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes > math.MaxInt64 {
		return errors.New("write a size like 500MB or 2GiB")
	}
	*s = size(bytes)
	return nil
}

// An age is a duration flag that also takes days.
type age time.Duration

func (a *age) String() string { return fmt.Sprint(int64(*a)) }
func (a *age) Type() string   { return "age" }

func (a *age) Set(text string) error {
	factor := time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		text = days + "h"
		factor = 24
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > math.MaxInt64/factor {
		return errors.New("write an age like 90s, 36h or 7d")
	}
	*a = age(d * factor)
	return nil
}
