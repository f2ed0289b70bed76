package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tokentape/tokentape/formats/store"
	"github.com/tokentape/tokentape/record"
	"github.com/tokentape/tokentape/replay/scrub"
)

type recordFlags struct {
	options record.Options
	proxy   record.ProxyOptions

	upstreams, listen    []string
	out, admin           string
	cert, key, ca        string
	labels, labelHeaders []string
	reusePort, scrub     bool
	drain, drainDelay    time.Duration
	logFormat            string
	verbose              bool

	routes []*route
}

func (f *recordFlags) add(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &f.options
	flags.SortFlags = false
	flags.StringArrayVar(&f.upstreams, "upstream", nil, "the server, as `[NAME=]URL`; repeat it for several, with a port each")
	flags.StringArrayVar(&f.listen, "listen", nil, "`address` to serve on; further upstreams take the next ports, or repeat it (default "+defaultListen+")")
	flags.StringVar(&f.out, "out", "tapes", "`folder` for the tape")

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

	flags.StringVar(&f.admin, "admin", "", "serve /healthz and Prometheus /metrics on this `address`")
	flags.DurationVar(&f.drain, "drain", 25*time.Second, "when stopping, wait this long for open exchanges")
	flags.DurationVar(&f.drainDelay, "drain-delay", 0, "when stopping, first fail the health check but go on serving for this long")
	flags.BoolVar(&f.reusePort, "reuse-port", false, "let another recorder listen on the same port, for restarts")
	flags.DurationVar(&f.proxy.UpstreamIdle, "upstream-idle", 0, "keep idle upstream connections this long; 0s for no reuse (default 1s, with TLS 4s)")
	f.logFormat = "text"
	addChoiceFlag(cmd, &f.logFormat, "log-format", "form of the log", "text", "json")
	flags.BoolVar(&f.verbose, "verbose", false, "also log each file that is sealed, uploaded or deleted")
}

// complete takes the flags that were not given from the environment, checks
// them all, and fills in the options.
func (f *recordFlags) complete(cmd *cobra.Command, command []string) (err error) {
	if err := setFromEnvironment(cmd.Flags()); err != nil {
		return err
	}
	if isFraction := f.options.SampleRate > 0 && f.options.SampleRate <= 1; !isFraction {
		return errors.New("--sample must be above 0 and at most 1; 0.1 records one exchange in ten")
	}
	if f.proxy.UpstreamIdle == 0 && cmd.Flags().Changed("upstream-idle") {
		f.proxy.UpstreamIdle = -1
	}
	if f.scrub {
		f.options.Scrub = scrub.New(true).Filter
	}
	if len(f.listen) == 0 {
		if f.listen = []string{defaultListen}; len(command) > 0 {
			f.listen = []string{"127.0.0.1:0"}
		}
	}
	if f.routes, err = parseRoutes(f.upstreams, command); err != nil {
		return err
	}
	if err := f.parseLabels(); err != nil {
		return err
	}
	return f.loadCertificates()
}

// selective reports whether some traffic is meant to pass unrecorded.
func (f *recordFlags) selective() bool {
	return len(f.options.Include)+len(f.options.Exclude) > 0 || f.options.SampleRate < 1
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

func (f *recordFlags) parseLabels() error {
	for _, label := range f.labels {
		name, value, ok := strings.Cut(label, "=")
		if !ok || name == "" {
			return fmt.Errorf("--label %q is not name=value; write it like --label build=1234", label)
		}
		f.options.Labels = with(f.options.Labels, name, value)
	}
	for _, label := range f.labelHeaders {
		name, header, named := strings.Cut(label, "=")
		if !named {
			name, header = strings.ToLower(label), label
		}
		if name == "" || header == "" {
			return fmt.Errorf("--label-header %q is not [name=]header; write it like --label-header tenant=X-Tenant-Id", label)
		}
		f.options.LabelHeaders = with(f.options.LabelHeaders, name, header)
	}
	return nil
}

func with(m map[string]string, key, value string) map[string]string {
	if m == nil {
		m = map[string]string{}
	}
	m[key] = value
	return m
}

func (f *recordFlags) loadCertificates() error {
	if (f.cert == "") != (f.key == "") {
		return errors.New("--tls-cert and --tls-key go together; give both")
	}
	if f.cert != "" {
		certificate, err := tls.LoadX509KeyPair(f.cert, f.key)
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w; give a PEM certificate and its key", err)
		}
		f.proxy.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	if f.ca == "" {
		return nil
	}
	pem, err := os.ReadFile(f.ca)
	if err != nil {
		return store.Explain(f.ca, err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(pem) {
		return fmt.Errorf("%s: holds no certificate; give --ca a PEM file", f.ca)
	}
	f.proxy.UpstreamTLS = &tls.Config{RootCAs: roots}
	return nil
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
		text, factor = days+"h", 24
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > math.MaxInt64/factor {
		return errors.New("write an age like 90s, 36h or 7d")
	}
	*a = age(d * factor)
	return nil
}
