package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record/internal/tap"
)

// tunnel carries a WebSocket or any other upgraded connection, and records its bytes.
func (r *relay) tunnel(response *http.Response) {
	server, ok := response.Body.(io.ReadWriteCloser)
	if !ok {
		r.failBeforeHead(errors.New("it switched protocols without naming one"))
		return
	}
	client, buffered, err := r.client.Hijack()
	if err != nil {
		r.failBeforeHead(err)
		return
	}
	hangUp := func() {
		_ = client.Close()
		_ = server.Close()
	}
	var sending sync.WaitGroup
	defer sending.Wait()
	defer hangUp()
	stopWatching := context.AfterFunc(r.proxy.serving, func() {
		r.clientFailed(nil)
		hangUp()
	})
	defer stopWatching()

	fmt.Fprintf(buffered, "HTTP/1.1 %s\r\n", response.Status)
	_ = response.Header.Write(buffered) // Flush reports it
	io.WriteString(buffered, "\r\n")
	if err := buffered.Flush(); err != nil {
		r.clientFailed(err)
		return
	}
	sending.Go(func() {
		readErr, writeErr := r.pipe(server, buffered, tap.Request)
		// After a failed write, or a close that was passed on, the upstream may still have more to send.
		if writeErr == nil && (readErr != nil || closeWrite(server) != nil) {
			r.clientFailed(errClientLeft)
			hangUp()
		}
	})
	readErr, writeErr := r.pipe(client, server, tap.Response)
	switch {
	case writeErr != nil:
		r.clientFailed(writeErr)
	case readErr != nil:
		r.exchange.End(tape.UpstreamError, readErr, nil)
	default:
		r.exchange.End(tape.Complete, nil, nil)
	}
}

// pipe copies until from ends, which is no error, or either side fails.
func (r *relay) pipe(to io.Writer, from io.Reader, direction tap.Direction) (readErr, writeErr error) {
	buffer := r.proxy.buffer()
	defer r.proxy.buffers.Put(buffer)
	chunk := buffer.chunk()
	for size := 0; readErr == nil && writeErr == nil; {
		var n int
		n, readErr = from.Read(chunk)
		if n > 0 {
			since := r.exchange.Chunk(direction, chunk[:n])
			_, writeErr = to.Write(chunk[:n])
			size += n
			if size > leastBuffered && direction == tap.Response {
				r.exchange.Waited(since)
			}
		}
	}
	if errors.Is(readErr, io.EOF) {
		readErr = nil
	}
	return readErr, writeErr
}
