//go:build peers

package peers

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

var (
	undisturbed = flag.Duration("undisturbed", 5*time.Second, "how long to record llama-server with nothing wrong")
	keepTape    = flag.String("keep-tape", "", "the folder for the tape of an explain test (default a temporary one)")
)

// A steadyLoad is llama-server with three slots, a recorder, and two clients that each wait for their replies.
type steadyLoad struct {
	t                *testing.T
	llama, recorder  *clitest.Server
	dir              string
	clients          sync.WaitGroup
	stopSteadyClient context.CancelFunc
}

func startSteadyLoad(t *testing.T) *steadyLoad {
	l := &steadyLoad{t: t, llama: startLlamaWithSlots(t, 3), dir: cmp.Or(*keepTape, t.TempDir())}
	// An undisturbed run may be asked to last longer than the five minutes of clitest.Command.
	record := exec.CommandContext(t.Context(), clitest.Binary(),
		"record", "--upstream", l.llama.URL, "--listen", "127.0.0.1:0", "--out", l.dir, "--label-header", "tenant=X-Tenant")
	l.recorder = clitest.StartCommand(t, record)
	ctx, cancel := context.WithCancel(t.Context())
	l.stopSteadyClient = cancel
	for i, tenant := range []string{"web", "search"} {
		random := rand.New(rand.NewPCG(uint64(i), 0))
		l.clients.Go(func() {
			for ctx.Err() == nil && !t.Failed() {
				l.ask(tenant, random.IntN(1e6), 60+random.IntN(80))
				time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond)
			}
		})
	}
	return l
}

func (l *steadyLoad) ask(tenant string, question, tokens int) {
	body := fmt.Sprintf(`{"model":"tiny","stream":true,"stream_options":{"include_usage":true},"ignore_eos":true,"max_tokens":%d,`+
		`"messages":[{"role":"user","content":"%d rays of light"}]}`, tokens, question)
	request, _ := http.NewRequestWithContext(l.t.Context(), http.MethodPost, l.recorder.URL+"/v1/chat/completions", strings.NewReader(body))
	request.Header.Set("X-Tenant", tenant)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		l.t.Error(err)
		return
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		l.t.Errorf("%s: %v", response.Status, err)
	}
}

type episode struct {
	Cause, Culprit string
	Start          int64 `json:"start_unix_ns"`
	End            int64 `json:"end_unix_ns"`
}

func (e episode) holds(at time.Time) bool { return e.Start <= at.UnixNano() && at.UnixNano() <= e.End }

// explain ends the run and returns its episodes.
func (l *steadyLoad) explain() []episode {
	l.stopSteadyClient()
	l.clients.Wait()
	l.recorder.Stop(os.Interrupt)
	l.t.Log(clitest.OK(l.t, "explain", l.dir))
	return clitest.Decode[struct{ Episodes []episode }](l.t, clitest.OK(l.t, "explain", l.dir, "--format", "json"))[0].Episodes
}

func TestPeerExplainNamesABurstAndAPauseOfLlamaServer(t *testing.T) {
	l := startSteadyLoad(t)
	time.Sleep(8 * time.Second)

	burstStart := time.Now()
	var burst sync.WaitGroup
	for question := range 30 {
		burst.Go(func() { l.ask("nightly", question, 150) })
	}
	burst.Wait()
	midBurst := burstStart.Add(time.Since(burstStart) / 2)
	time.Sleep(6 * time.Second)

	_ = l.llama.Cmd.Process.Signal(syscall.SIGSTOP)
	midPause := time.Now().Add(1500 * time.Millisecond)
	time.Sleep(3 * time.Second)
	_ = l.llama.Cmd.Process.Signal(syscall.SIGCONT)
	time.Sleep(4 * time.Second)

	episodes := l.explain()
	if !slices.ContainsFunc(episodes, func(e episode) bool {
		return e.Cause == "queueing" && e.Culprit == "labels.tenant=nightly" && e.holds(midBurst)
	}) {
		t.Error("the burst is not named as queueing, with its tenant")
	}
	if !slices.ContainsFunc(episodes, func(e episode) bool { return e.Cause == "server-pause" && e.holds(midPause) }) {
		t.Error("the pause is not named")
	}
	requireNoSteadyClientBlamed(t, episodes)
}

// A busy host does slow the server, so episodes are allowed. None may be laid to a client.
func TestPeerExplainBlamesNobodyOnAnUndisturbedLlamaServer(t *testing.T) {
	l := startSteadyLoad(t)
	time.Sleep(*undisturbed)
	requireNoSteadyClientBlamed(t, l.explain())
}

func requireNoSteadyClientBlamed(t *testing.T, episodes []episode) {
	for _, e := range episodes {
		if e.Culprit != "" && e.Culprit != "labels.tenant=nightly" {
			t.Errorf("%s is blamed for %s", e.Culprit, e.Cause)
		}
	}
}
