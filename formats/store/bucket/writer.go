package bucket

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// A Writer puts sealed files under a prefix. It is for one goroutine at a time.
type Writer struct {
	client client
	root   location
	// noted is the day on which the index's note was last written. Writing it
	// daily keeps a bucket's expiry rule from removing it.
	noted string
}

// NewWriter checks the form of url and the AWS settings. It opens no connection.
func NewWriter(ctx context.Context, url string) (*Writer, error) {
	root, err := parse(url)
	if err != nil {
		return nil, err
	}
	c, err := newClient(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", url, err)
	}
	return &Writer{client: c, root: root.folder()}, nil
}

// String returns the URL of the prefix.
func (w *Writer) String() string { return w.root.String() }

// Prepare readies the prefix, and so shows whether it can be written to.
func (w *Writer) Prepare(ctx context.Context) error {
	today := time.Now().UTC().Format(time.DateOnly)
	if w.noted == today {
		return nil
	}
	err := w.put(ctx, lateIndex+indexNote, strings.NewReader(indexNoteText))
	if err == nil {
		w.noted = today
	}
	return err
}

// A Sealed is a file to upload.
type Sealed struct {
	Name    string
	Content io.ReadSeeker
	// At is when it was sealed. Earliest is the first start of its exchanges, or zero if unknown.
	At, Earliest time.Time
}

// Put returns the file's URL once the store has confirmed it. Doing it again gives the same object.
func (w *Writer) Put(ctx context.Context, file Sealed) (url string, err error) {
	key := hourFolder(file.At) + file.Name
	if file.At.Sub(file.Earliest) > lateAfter {
		if err := w.put(ctx, lateIndex+key, strings.NewReader("")); err != nil {
			return "", err
		}
	}
	return w.String() + key, w.put(ctx, key, file.Content)
}

// put sends a digest along, so that the store refuses bytes that changed on the way.
func (w *Writer) put(ctx context.Context, key string, content io.ReadSeeker) error {
	digest := md5.New()
	size, err := io.Copy(digest, content)
	if err != nil {
		return err
	}
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeoutFor(size))
	defer cancel()
	if err := w.client.checkKeys(ctx); err != nil {
		return err
	}
	_, err = w.client.PutObject(ctx, &s3.PutObjectInput{
		Bucket: &w.root.bucket, Key: new(w.root.key + key), Body: content,
		ContentLength: &size, ContentMD5: new(base64.StdEncoding.EncodeToString(digest.Sum(nil))),
	})
	if err != nil {
		return w.client.explain(err, w.root, "s3:PutObject")
	}
	return nil
}
