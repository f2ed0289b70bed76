package explain_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/explain"
	"github.com/tokentape/tokentape/analyze/run"
)

// chaoticTimeline has requests that no one server would give: any of their figures may be
// missing, zero, equal to the others' or a thousand times the usual, for a stretch or throughout.
func chaoticTimeline(random *rand.Rand) *explain.Timeline {
	oneOf := func(values ...float64) float64 { return values[random.IntN(len(values))] }
	between := oneOf(0, 1, 100, 1000, 1e5)
	scatter := oneOf(0, 0.3, 2)
	oddShare := oneOf(0, 0.05, 0.5)
	models := 1 + random.IntN(2)
	isOdd := func() bool { return random.Float64() < oddShare }
	around := func(usual float64) float64 { return usual * math.Exp(scatter*random.NormFloat64()) }

	var timeline explain.Timeline
	now := 1e9
	var wait, gap, prompt float64
	for n := range int(oneOf(1, 5, 25, 150)) {
		if n == 0 || random.IntN(25) == 0 {
			wait = oneOf(0, 50, 50, 3000)
			gap = oneOf(0, 20, 20, 200)
			prompt = oneOf(0, 300, 300, 30_000)
		}
		now += around(between)
		r := &analyze.Request{
			Exchange:    fmt.Sprint(n),
			Dialect:     "openai-chat",
			Result:      analyze.OK,
			Streamed:    !isOdd(),
			Model:       new(fmt.Sprint("m", random.IntN(models))),
			Labels:      map[string]string{"tenant": fmt.Sprint(random.IntN(3)), "replica": fmt.Sprint(random.IntN(models))},
			StartUnixNS: new(int64(now * 1e6)),
			TTFT:        new(around(wait)),
			InputTokens: new(int64(around(prompt))),
		}
		r.CachedTokens = new(int64(oneOf(0, 0.9) * float64(*r.InputTokens)))
		r.E2E = new(*r.TTFT)
		for range int(oneOf(0, 1, 12, 30)) {
			r.ITL = append(r.ITL, around(gap))
			*r.E2E += r.ITL[len(r.ITL)-1]
			r.TPOT = new((*r.E2E - *r.TTFT) / float64(len(r.ITL)))
		}
		if isOdd() {
			r.Result = []analyze.Result{analyze.Failed, analyze.Cancelled, analyze.Open, analyze.Interrupted}[random.IntN(4)]
		}
		if isOdd() {
			r.TTFT = nil
		}
		if isOdd() {
			r.InputTokens = nil
			r.TPOT = nil
		}
		timeline.Add(run.Item{Request: r, Chosen: !isOdd()}, explain.Observe(analyze.Generation{Request: r}))
	}
	return &timeline
}

// brokenFigure matches what a division by zero, or a negative time, leaves in a sentence.
var brokenFigure = regexp.MustCompile(`.{0,60}(NaN|Inf|9,223,372|[ :]-\d).{0,40}`)

func TestAnyTimelineGetsSoundFigures(t *testing.T) {
	for seed := range 50 * runsToTry(20) {
		x := chaoticTimeline(rand.New(rand.NewPCG(seed, 0))).Explain(explain.Options{Stories: seed%4 == 0, Drawings: 2})
		for _, e := range x.Episodes {
			_, err := json.Marshal(e.Drawing)
			if err != nil || e.EndUnixNS < e.StartUnixNS || e.Affected > x.Requests || len(e.Evidence) == 0 || len(e.Commands) == 0 {
				t.Errorf("seed %d: %+v: %v", seed, e, err)
			}
		}
		text, err := json.Marshal(x)
		if broken := brokenFigure.Find(text); err != nil || broken != nil {
			t.Errorf("seed %d: %s %v", seed, broken, err)
		}
	}
}
