package repro

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay/play"
)

// An outcome is how one run of the client went.
type outcome struct {
	// failure is "" if it passed. Runs fail in the same way if it is equal.
	failure string
	// output is what the client printed that bears on the failure.
	output string
	// matches means that its output matches FailMatch, if that is set.
	matches bool
	// asked means that it requested the response under test.
	asked bool
}

func (o outcome) failed() bool { return o.failure != "" && o.matches }

// A runHandler is the server of one run. It gives one response to every request but
// those, such as model lists, that the tape answers on the side.
type runHandler struct {
	player    *play.Player
	x         *tape.Exchange
	sideCalls map[string]*sideCall
	asked     atomic.Bool
}

func (s *runHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	call := play.Call{Arrived: time.Now()}
	x := s.x
	if side := s.sideCalls[play.UnderV1(play.Route(r.Method, r.URL.RequestURI()))]; side != nil {
		x = side.x
		side.used.Store(true)
	} else {
		s.asked.Store(true)
	}
	if play.IsGRPC(r.Header.Get("Content-Type")) {
		call.Inbox = play.NewInbox(r.Context(), r.Body)
	} else {
		_, _ = io.Copy(io.Discard, r.Body)
	}
	s.player.Play(w, r, call, play.Reply{Exchange: x})
}

// run runs the client once against x. An error is trouble of ours or of the
// command's, and not a failure of the client.
func (s *search) run(ctx context.Context, x *tape.Exchange, meant string) (outcome, error) {
	handler := &runHandler{player: &play.Player{Speed: s.Speed, Gap: gapFor(x)}, x: x, sideCalls: s.sideCalls}
	server, err := play.Listen(play.FreePort, handler)
	if err != nil {
		return outcome{}, err
	}
	defer server.Close()

	limited, cancel := context.WithTimeout(ctx, s.Timeout+s.playingTime(x))
	defer cancel()
	command, environment := s.Command(server.URL)
	cmd := exec.CommandContext(limited, command[0], command[1:]...)
	var stdout, stderr capped
	cmd.Env = append(os.Environ(), environment...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.WaitDelay = time.Second
	killAsGroup(cmd)
	s.runs++
	err = cmd.Run()
	if ctx.Err() != nil {
		return outcome{}, ctx.Err()
	}
	if cmd.ProcessState == nil {
		return outcome{}, fmt.Errorf("cannot run the command after --: %w", err)
	}

	o := outcome{output: stderr.String(), asked: handler.asked.Load()}
	if strings.TrimSpace(o.output) == "" {
		o.output = stdout.String()
	}
	printed := strings.TrimRight(stdout.String(), "\r\n")
	switch state := cmd.ProcessState; {
	case !state.Success() && errors.Is(limited.Err(), context.DeadlineExceeded):
		o.failure = fmt.Sprint("is still running after ", s.Timeout)
	case state.ExitCode() > 0:
		o.failure = fmt.Sprint("exits with status ", state.ExitCode())
	case !state.Success():
		o.failure = "dies (" + state.String() + ")"
	case s.ExpectText && printed != strings.TrimRight(meant, "\r\n"):
		o.failure = "prints the wrong text"
		o.output = fmt.Sprintf("printed %s\nmeant   %s", printable.Quote(printable.Head(printed, 200)), printable.Quote(printable.Head(meant, 200)))
	}
	o.matches = s.FailMatch == nil || s.FailMatch.MatchString(stdout.String()) || s.FailMatch.MatchString(stderr.String())
	return o, nil
}

// gapFor shares 100 ms among the boundaries, within 1 to 10 ms each. A longer
// pause keeps two reads apart more surely, and a short stream can afford it.
func gapFor(x *tape.Exchange) time.Duration {
	return min(max(100*time.Millisecond/time.Duration(len(x.Chunks)+1), time.Millisecond), 10*time.Millisecond)
}

func (s *search) playingTime(x *tape.Exchange) time.Duration {
	d := 2 * gapFor(x) * time.Duration(len(x.Chunks))
	if s.Speed > 0 {
		d += time.Duration(float64(x.End.Offset.Duration) / s.Speed)
	}
	return d
}

// capped keeps the first 16 MiB that a client prints.
type capped struct{ strings.Builder }

func (c *capped) Write(p []byte) (int, error) {
	c.Builder.Write(p[:min(len(p), 16<<20-c.Len())])
	return len(p), nil
}

// lastLines returns the end of a client's output, or the start of a Go panic's.
func lastLines(output string) string {
	const shown = 8
	output, _, _ = strings.Cut(output, "\n\ngoroutine ")
	lines := strings.Split(strings.TrimSpace(output), "\n")
	lines = lines[max(len(lines)-shown, 0):]
	for i, line := range lines {
		lines[i] = printable.Line(printable.Head(strings.ReplaceAll(strings.TrimRight(line, "\r"), "\t", "    "), 240))
	}
	return strings.Join(lines, "\n")
}
