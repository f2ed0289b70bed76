package play

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

// IsGRPC reports whether a content type is that of gRPC proper, not gRPC-Web.
func IsGRPC(contentType string) bool {
	return strings.HasPrefix(contentType, "application/grpc") && !strings.HasPrefix(contentType, "application/grpc-web")
}

// FailGRPC ends a call with the status NOT_FOUND.
func FailGRPC(w http.ResponseWriter, headSent bool, text string) {
	prefix := http.TrailerPrefix
	if !headSent {
		prefix = ""
		w.Header().Set("Content-Type", "application/grpc")
	}
	w.Header().Set(prefix+"Grpc-Status", "5")
	w.Header().Set(prefix+"Grpc-Message", url.PathEscape(text))
}

// GRPCPrefix is the size of what precedes a gRPC message: a compression flag and a length.
const GRPCPrefix = 5

// A message is one gRPC message of a request, with its prefix.
type message struct {
	data     []byte
	recorded tape.Offset
	arrived  time.Time
}

func readMessage(r io.Reader) ([]byte, error) {
	var data bytes.Buffer // grows as bytes arrive, whatever length is claimed
	if _, err := io.CopyN(&data, r, GRPCPrefix); err != nil {
		return nil, err
	}
	_, err := io.CopyN(&data, r, int64(binary.BigEndian.Uint32(data.Bytes()[1:])))
	return data.Bytes(), err
}

// requestMessages returns a recorded request's messages, each timed by the chunk that completed it.
func requestMessages(x *tape.Exchange) []message {
	var messages []message
	body := bytes.NewReader(x.RequestBody())
	chunks := x.RequestChunks
	arrived := len(x.Request.Data) // how much of the body had come by offset
	var offset tape.Offset
	for {
		data, err := readMessage(body)
		if err != nil {
			return messages
		}
		messageEnd := int(body.Size()) - body.Len()
		for arrived < messageEnd {
			arrived += len(chunks[0].Data)
			offset = chunks[0].Offset
			chunks = chunks[1:]
		}
		messages = append(messages, message{data: data, recorded: offset})
	}
}

// FirstMessage returns the first message of a recorded gRPC request, or nil.
func FirstMessage(x *tape.Exchange) []byte {
	data, err := readMessage(bytes.NewReader(x.RequestBody()))
	if err != nil {
		return nil
	}
	return data
}

// An Inbox receives the messages of a gRPC call while its response is played.
type Inbox struct {
	// Differ, if set, says how a message differs from the recorded one, or
	// returns "". A call that strays from the recording then fails.
	Differ func(sent, recorded []byte) string

	messages chan message
	first    *message
	taken    int
}

// NewInbox reads body in the background, until it or ctx ends.
func NewInbox(ctx context.Context, body io.Reader) *Inbox {
	in := &Inbox{messages: make(chan message, 64)}
	go func() {
		defer close(in.messages)
		for {
			data, err := readMessage(body)
			if err != nil {
				return
			}
			select {
			case in.messages <- message{data: data, arrived: time.Now()}:
			case <-ctx.Done():
				return
			}
		}
	}()
	return in
}

// First waits for the first message and leaves it in the inbox. It returns nil if there is none.
func (in *Inbox) First(ctx context.Context) []byte {
	m, err := in.next(ctx)
	if err != nil {
		return nil
	}
	in.first = &m
	return m.data
}

func (in *Inbox) next(ctx context.Context) (message, error) {
	if m := in.first; m != nil {
		in.first = nil
		return *m, nil
	}
	select {
	case m, open := <-in.messages:
		if !open {
			return m, io.EOF
		}
		return m, nil
	case <-ctx.Done():
		return message{}, ctx.Err()
	}
}

func (in *Inbox) awaitClose(ctx context.Context) error {
	for {
		switch _, err := in.next(ctx); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case in.Differ != nil:
			return fmt.Errorf("tokentape: the recorded call has no message %d", in.taken+1)
		}
	}
}

// awaitMessages waits for the messages that the recorded client had sent by offset.
func (s *session) awaitMessages(offset tape.Offset) error {
	in := s.inbox
	for len(s.awaited) > 0 && s.awaited[0].recorded.Duration <= offset.Duration {
		want := s.awaited[0]
		s.awaited = s.awaited[1:]
		m, err := in.next(s.ctx)
		in.taken++
		switch {
		case errors.Is(err, io.EOF) && in.Differ == nil:
			continue
		case errors.Is(err, io.EOF):
			return fmt.Errorf("tokentape: the call ended without message %d of exchange %s", in.taken, s.x.ID)
		case err != nil:
			return err
		}
		if in.Differ != nil {
			if how := in.Differ(m.data, want.data); how != "" {
				return fmt.Errorf("tokentape: message %d is not that of exchange %s: %s", in.taken, s.x.ID, how)
			}
		}
		s.clock.follow(want.recorded, m.arrived)
	}
	return nil
}
