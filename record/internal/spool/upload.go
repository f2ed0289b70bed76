package spool

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/tokentape/tokentape/formats/store/bucket"
)

const (
	firstPause = time.Second
	// longestPause also paces the search for files that other recorders left.
	longestPause = 30 * time.Second
)

// UploadStats count from the start, except for Waiting.
type UploadStats struct{ Uploaded, Waiting, Errors int64 }

// An Uploader ships a folder's sealed files to a bucket. It is safe for concurrent use.
//
// The folder is the queue: a sealed file without a receipt is waiting. So a
// restart needs no recovery, and whatever is done twice gives the same object.
type Uploader struct {
	dir      string
	writer   *bucket.Writer
	receipts *receipts
	logger   *slog.Logger

	// wake says that there is a new file.
	wake, closing, finished chan struct{}
	// beginClosing asks for a last round, and abort cuts the round in progress.
	beginClosing, abort func()

	mu    sync.Mutex
	stats UploadStats
	// sending is the name of the file on its way.
	sending        string
	firstRoundOver bool
}

// NewUploader checks the URL and the AWS settings. It opens no connection.
func NewUploader(dir, url string, logger *slog.Logger) (*Uploader, error) {
	writer, err := bucket.NewWriter(context.Background(), url)
	if err != nil {
		return nil, err
	}
	u := &Uploader{
		dir: dir, writer: writer, receipts: newReceipts(dir, writer.String()), logger: logger,
		wake: make(chan struct{}, 1), closing: make(chan struct{}), finished: make(chan struct{}),
	}
	u.beginClosing = sync.OnceFunc(func() { close(u.closing) })
	return u, nil
}

// Start uploads in the background until Close. After each round it calls tidy.
func (u *Uploader) Start(tidy func()) {
	ctx, abort := context.WithCancel(context.Background())
	u.abort = abort
	go func() {
		defer close(u.finished)
		u.run(ctx, tidy)
	}()
}

func (u *Uploader) run(ctx context.Context, tidy func()) {
	var backoff time.Duration
	for {
		last := isClosed(u.closing)
		err := u.round(ctx)
		u.mu.Lock()
		u.firstRoundOver = true
		u.mu.Unlock()
		tidy()
		waiting := len(u.survey())
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			backoff = min(max(2*backoff, firstPause), longestPause)
			u.logger.Error("cannot upload yet; sealed files wait on disk", "to", u.writer.String(), "waiting", waiting, "error", err)
		case backoff > 0:
			backoff = 0
			u.logger.Info("uploading again", "to", u.writer.String())
		}
		if last {
			return
		}
		u.pause(backoff)
	}
}

// pause waits out a back-off, or if there is none, for a new file.
func (u *Uploader) pause(backoff time.Duration) {
	over := time.After(longestPause)
	if backoff > 0 {
		over = time.After(backoff/2 + rand.N(backoff/2)) // so that a fleet does not return all at once
	}
	for {
		select {
		case <-over:
			return
		case <-u.closing:
			return
		case <-u.wake:
			if backoff == 0 {
				return
			}
			u.survey()
		}
	}
}

// round sends what is waiting, oldest first. One bad file does not hold up the others.
func (u *Uploader) round(ctx context.Context) (failure error) {
	waiting := u.survey()
	if err := u.writer.Prepare(ctx); err != nil {
		u.count(func(s *UploadStats) { s.Errors++ })
		return err
	}
	for _, name := range waiting {
		err := u.send(ctx, name)
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		u.count(func(s *UploadStats) { s.Errors++ })
		if _, isOutage := errors.AsType[*bucket.StoreError](err); isOutage || ctx.Err() != nil {
			return err
		}
		failure = err
	}
	return failure
}

// Sealed says that the folder has a new file. It does not wait.
func (u *Uploader) Sealed() {
	select {
	case u.wake <- struct{}{}:
	default:
	}
}

// Uploaded reports whether the store has confirmed a file.
func (u *Uploader) Uploaded(path string) bool { return u.receipts.has(filepath.Base(path)) }

// Abandon deletes a file that is waiting, and reports whether it did. It spares
// one that is on its way, and all of them until the first round has tried to send them.
func (u *Uploader) Abandon(path string) (bool, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if !u.firstRoundOver || u.sending == filepath.Base(path) || u.Uploaded(path) {
		return false, nil
	}
	err := os.Remove(path)
	return err == nil, err
}

// Close makes a last round, for as long as ctx allows. What stays is in UploadStats.
func (u *Uploader) Close(ctx context.Context) {
	u.beginClosing()
	select {
	case <-u.finished:
	case <-ctx.Done():
	}
	u.abort()
	<-u.finished
}

// Stats returns the counts so far.
func (u *Uploader) Stats() UploadStats {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.stats
}

func (u *Uploader) count(change func(*UploadStats)) {
	u.mu.Lock()
	defer u.mu.Unlock()
	change(&u.stats)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
