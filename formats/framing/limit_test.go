package framing

import (
	"bytes"
	"testing"
)

func TestEventOverTheLimitIsRefusedAfterThoseBeforeIt(t *testing.T) {
	if testing.Short() {
		t.Skip("takes 128 MiB")
	}
	var s Splitter
	s.Write([]byte("data: first\n\ndata: "))
	if e := s.Next(); e == nil || string(e.Data) != "first" || s.Next() != nil {
		t.Fatalf("the first event is %+v", e)
	}
	chunk := bytes.Repeat([]byte("a"), 1<<20)
	written := 0
	for s.Err() == nil && written <= MaxEvent {
		s.Write(chunk)
		written += len(chunk)
		s.Next()
	}
	if s.Err() == nil || written < MaxEvent {
		t.Errorf("after %d bytes the error is %v", written, s.Err())
	}
}
