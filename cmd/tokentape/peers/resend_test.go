//go:build peers

package peers

import (
	"os"
	"slices"
	"testing"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

func TestPeerResendThenCompareOnLlamaServer(t *testing.T) {
	const requests = 12
	llama, before, after := startLlama(t), t.TempDir(), t.TempDir()
	recorder := clitest.Start(t, "record", "--upstream", llama, "--listen", "127.0.0.1:0", "--out", before)
	for seed := range int64(requests) {
		chatByOpenAIGo(t, *openAIAt(recorder.URL), seed+1)
	}
	recorder.Stop(os.Interrupt)

	// One at a time, as they were recorded, so that the seeds give the same text.
	report := clitest.OK(t, "resend", before, "--upstream", llama+"/v1", "--out", after, "--speed", "1", "--concurrency", "1")
	clitest.Contains(t, report, "Sent 12 requests: 12 with status 200", "late by")
	sameReply := func(a, b llamaReply) bool {
		return a.Text == b.Text && a.InputTokens == b.InputTokens && a.OutputTokens == b.OutputTokens
	}
	if a, b := llamaRows(t, before), llamaRows(t, after); !slices.EqualFunc(a, b, sameReply) {
		t.Errorf("recorded %+v, and resent %+v", a, b)
	}

	type side struct {
		TTFT struct{ N int } `json:"ttft_ms"`
	}
	got := clitest.Decode[struct{ A, B side }](t, clitest.OK(t, "compare", before, after, "--format", "json"))[0]
	if got.A.TTFT.N != requests || got.B.TTFT.N != requests {
		t.Errorf("compare gave %+v", got)
	}
}
