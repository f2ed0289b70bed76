// Package record writes tapes: through a reverse proxy ([Proxy]), from packets
// ([Capture]), or inside a Go program ([Transport]).
//
// Trouble with recording never harms the traffic. Nothing on its path waits for
// the disk or a filter; what cannot be recorded is counted, logged and noted on the tape.
package record

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record/internal/spool"
	"github.com/tokentape/tokentape/record/internal/tap"
)

const (
	defaultMaxMemory = 64 << 20
	// partSize bounds the memory for sealing, which holds one part of one exchange at a time.
	partSize = 32 << 20
)

// Options adjust a [Recorder]. The zero value records everything and keeps it.
type Options struct {
	// Labels are put on every exchange.
	Labels map[string]string
	// LabelHeaders maps the name of a label to the request header that gives its value.
	LabelHeaders map[string]string
	// RedactHeaders are secret, besides those that look like credentials.
	RedactHeaders []string
	// Scrub, if set, makes a filter for each exchange, which is then marked as scrubbed.
	Scrub func() Filter

	// SampleRate is the fraction of exchanges to record, at random. 0 means all.
	SampleRate float64
	// Include and Exclude choose exchanges by the client's path. A pattern
	// covers the paths below it, and "*" stands for any text.
	Include, Exclude []string
	// MaxBody is the most that is recorded of one body. 0 means no limit.
	MaxBody int64
	// MaxMemory is the most that may wait for the disk, and again for Scrub's filters. 0 means 64 MiB.
	MaxMemory int64

	// A new file is begun when the journal reaches RollSize (0 means 128 MiB)
	// or RollAge (0 means 10 minutes).
	RollSize int64
	RollAge  time.Duration
	// Sealed files are deleted, oldest first, beyond KeepSize in all or KeepAge. 0 means never.
	KeepSize int64
	KeepAge  time.Duration

	// Upload, if set, is the s3://bucket/prefix that sealed files are sent to,
	// with the standard AWS settings. KeepSize and KeepAge still apply to files
	// that wait, and what they delete of those is counted as lost.
	Upload string
	// DeleteUploaded deletes each file once the store has confirmed it.
	DeleteUploaded bool

	// Logger hears of trouble. Nil means [slog.Default].
	Logger *slog.Logger
}

// A Filter rewrites one exchange before any of it reaches the disk. It runs
// beside the traffic, which it can neither change nor delay. When filters fall
// behind, or hold back more than [Options.MaxMemory], the rest of a body is
// counted as a [tape.Loss].
//
// Calls come one at a time: Request first and End last, and Response, if there
// is one, before any Chunk. Request chunks may come at any point in between.
// Heads and the end, in which credentials are already redacted, are changed in place.
//
// A filter may hold bytes back, for instance until an event is complete, and
// release them later as chunks with their original offsets. A chunk's bytes are
// the filter's, to change too, only until it returns; what it returns is read
// before the next call.
//
// If a filter panics it is not called again. The rest of its exchange is
// recorded without bodies, headers or query, and with a [tape.Loss].
type Filter interface {
	Request(head *tape.Request)
	// RequestChunk returns what is now to be recorded of the request's body.
	RequestChunk(chunk tape.Chunk) []tape.Chunk
	Response(head *tape.Response)
	// Chunk returns what is now to be recorded of the response's body.
	Chunk(chunk tape.Chunk) []tape.Chunk
	// End returns whatever is still held back of each body.
	End(end *tape.End) (request, response []tape.Chunk)
}

// A Recorder writes exchanges into a folder, which other recorders may share.
// It is safe for concurrent use.
type Recorder struct {
	spool  *spool.Spool
	tap    *tap.Tap
	logger *slog.Logger
	// uploader is nil without Options.Upload.
	uploader *spool.Uploader
}

// Open starts a recorder, creating dir if need be. In the background it seals
// the journals that a crashed recorder left there.
func Open(dir string, options Options) (*Recorder, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	options.Logger = cmp.Or(options.Logger, slog.Default())
	if options.Upload != "" {
		return openUploading(options.spoolConfig(dir), options)
	}
	return open(options.spoolConfig(dir), options.tapConfig())
}

func open(spooling spool.Config, tapping tap.Config) (*Recorder, error) {
	s, err := spool.Open(spooling)
	if err != nil {
		return nil, err
	}
	return &Recorder{spool: s, tap: tap.New(s, tapping), logger: spooling.Logger}, nil
}

func (o Options) spoolConfig(dir string) spool.Config {
	return spool.Config{
		Dir: dir, Logger: o.Logger, MaxMemory: cmp.Or(o.MaxMemory, defaultMaxMemory), RetryFor: 10 * time.Second,
		RollSize: cmp.Or(o.RollSize, 128<<20), RollAge: cmp.Or(o.RollAge, 10*time.Minute), KeepSize: o.KeepSize, KeepAge: o.KeepAge,
	}
}

func (o Options) tapConfig() tap.Config {
	config := tap.Config{
		Labels: maps.Clone(o.Labels), LabelHeaders: maps.Clone(o.LabelHeaders), RedactHeaders: slices.Clone(o.RedactHeaders),
		SampleRate: cmp.Or(o.SampleRate, 1), Include: o.Include, Exclude: o.Exclude, MaxBody: o.MaxBody,
		FilterMemory: cmp.Or(o.MaxMemory, defaultMaxMemory), PartSize: partSize, PartAge: time.Hour, Logger: o.Logger,
	}
	if o.Scrub != nil {
		config.NewFilter = func() tap.Filter { return o.Scrub() }
	}
	return config
}

func (o Options) check() error {
	if isFraction := o.SampleRate >= 0 && o.SampleRate <= 1; !isFraction {
		return errors.New("the sample rate must lie between 0 and 1")
	}
	if min(o.MaxBody, o.MaxMemory, o.RollSize, o.KeepSize) < 0 || min(o.RollAge, o.KeepAge) < 0 {
		return errors.New("sizes and ages cannot be negative")
	}
	if o.DeleteUploaded && o.Upload == "" {
		return errors.New("uploaded files are to be deleted, but there is no bucket to upload to")
	}
	return nil
}

// Close ends the exchanges that are still open as interrupted, and seals the
// tape. Later traffic passes unrecorded. If ctx ends first, or the disk fails,
// journals stay behind; they are readable, and the next recorder seals them.
// A last round of uploads follows; [Stats] tells of files that it left waiting.
func (r *Recorder) Close(ctx context.Context) error {
	if r.uploader != nil {
		defer r.uploader.Close(ctx)
	}
	return errors.Join(r.tap.Stop(ctx), r.spool.Close(ctx))
}

// Stats are a recorder's counts. Bytes are those of bodies.
type Stats struct {
	// Exchanges and Bytes have been recorded, or are about to be.
	Exchanges, Bytes int64
	// LostExchanges and LostBytes should have been, but for the disk or a limit.
	LostExchanges, LostBytes int64
	// Open exchanges have not ended; Outcomes counts the others.
	Open     int64
	Outcomes map[tape.Outcome]int64
	// Buffered is how many bytes are waiting for the disk or for a filter.
	Buffered int64
	// SealedFiles includes those recovered from other recorders' journals.
	SealedFiles int64
	DiskErrors  int64
	// WaitingFiles are sealed and not yet uploaded.
	UploadedFiles, WaitingFiles, UploadErrors int64
}

// Stats returns the counts so far.
func (r *Recorder) Stats() Stats {
	s := r.spool.Stats()
	open, outcomes := r.tap.Counts()
	uploads := r.uploadStats()
	return Stats{
		Exchanges: s.Exchanges, Bytes: s.Bytes, LostExchanges: s.LostExchanges, LostBytes: s.LostBytes,
		Open: int64(open), Outcomes: outcomes, Buffered: s.Buffered + r.tap.Backlog(), SealedFiles: s.Sealed, DiskErrors: s.DiskErrors,
		UploadedFiles: uploads.Uploaded, WaitingFiles: uploads.Waiting, UploadErrors: uploads.Errors,
	}
}
