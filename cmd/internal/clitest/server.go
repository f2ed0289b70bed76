package clitest

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"testing"
	"time"
)

// A Server is a long-running command, such as record or replay.
type Server struct {
	// URL is the first loopback address that the command printed.
	URL string
	Cmd *exec.Cmd

	t              testing.TB
	stdout, stderr syncBuffer
	done           chan struct{}
}

// Start runs tokentape with args and waits until it prints its address.
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	return StartCommand(t, Command(t, args...))
}

// StartCommand is [Start] for a prepared command. It is killed when the test ends.
func StartCommand(t testing.TB, cmd *exec.Cmd) *Server {
	t.Helper()
	s := &Server{Cmd: cmd, t: t, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &s.stdout, &s.stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(s.done)
		_ = cmd.Wait()
	}()
	t.Cleanup(func() { s.Stop(os.Kill) })
	s.URL = s.Await(`(https?://127\.0\.0\.1:\d+)\D`)[1]
	return s
}

// Await waits until the command's output matches pattern, and returns the submatches.
func (s *Server) Await(pattern string) (match []string) {
	s.t.Helper()
	re := regexp.MustCompile(pattern)
	Eventually(s.t, "output that matches "+pattern, func() bool {
		exited := s.exited()
		output := s.stderr.String() + s.stdout.String()
		match = re.FindStringSubmatch(output)
		if match == nil && exited {
			s.t.Fatalf("%s ended without printing %s:\n%s", s.Cmd, pattern, output)
		}
		return match != nil
	})
	return match
}

func (s *Server) exited() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

// Stop sends a signal and waits for the command to end.
func (s *Server) Stop(signal os.Signal) Result {
	_ = s.Cmd.Process.Signal(signal)
	return s.Wait()
}

// Wait waits for the command to end.
func (s *Server) Wait() Result {
	<-s.done
	return Result{s.stdout.String(), s.stderr.String(), s.Cmd.ProcessState.ExitCode()}
}

// Eventually waits for a condition, and fails the test after a minute.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

type syncBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

// UnderRaceDetector reports whether the binary has the race detector, which multiplies its memory.
func UnderRaceDetector() bool { return raceEnabled }
