package explain_test

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/explain"
	"github.com/tokentape/tokentape/analyze/explain/simulated"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/formats/tape"
)

// smallRun is a healthy minute of about 200 requests.
func smallRun() *simulated.Run {
	return &simulated.Run{
		Seed:    7,
		Start:   time.Date(2026, 3, 2, 14, 0, 0, 0, time.UTC),
		Seconds: 60,
		Server:  simulated.Server{Slots: 12, Step: 0.02, PerStream: 0.01, Jitter: 0.1, PrefillRate: 15_000, Latency: 0.005},
		Traffic: simulated.Traffic{Streams: 3, Tenants: []string{"web", "search", "support"}, Prompt: 300, Reply: 40, Spread: 0.4},
		Culprit: "nightly",
	}
}

func causesOf(x *explain.Explanation) []string {
	var causes []string
	for _, e := range x.Episodes {
		causes = append(causes, e.Cause)
	}
	return causes
}

func requireText(t *testing.T, sentences []string, want string) {
	t.Helper()
	if text := strings.Join(sentences, "\n"); !strings.Contains(text, want) {
		t.Errorf("no %q in:\n%s", want, text)
	}
}

func TestAHealthyRunIsNothingUnusual(t *testing.T) {
	x := explainRun(t, smallRun())
	requireText(t, []string{x.Verdict()}, "Nothing unusual")
}

func TestARunThatIsSaturatedThroughoutIsOneEpisode(t *testing.T) {
	for name, overload := range map[string]func(*simulated.Run){
		"requests come faster than they are served": func(r *simulated.Run) { r.Traffic.Streams = 4 },
		"more clients than slots": func(r *simulated.Run) {
			r.Traffic.Clients = 12
			r.Traffic.Streams = 12
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := smallRun()
			r.Server.Slots = 3
			overload(r)
			x := explainRun(t, r)
			if !slices.Equal(causesOf(x), []string{"queueing"}) {
				t.Fatalf("got %v", causesOf(x))
			}
			e := x.Episodes[0]
			requireText(t, e.Evidence, "ran 3 streams at a time")
			requireText(t, e.Evidence, "full for nearly the whole run")
			if e.Culprit != nil || 10*e.Affected < 8*x.Requests {
				t.Errorf("blames %q, and counts %d of %d requests", culpritOf(e), e.Affected, x.Requests)
			}
		})
	}
}

func TestABurstDoesNotOutvoteTheCalm(t *testing.T) {
	r := smallRun()
	r.Traffic.Streams = 0.6
	r.Server.Slots = 30
	truth := r.Stage("queueing", 0.4, 0.6)
	x := explainRun(t, r)
	if found := mistakes(x, truth); found != nil {
		t.Fatal(found)
	}
	if 2*x.Episodes[0].Affected < x.Requests {
		t.Errorf("the burst should be most of the run, and delayed %d of %d", x.Episodes[0].Affected, x.Requests)
	}
}

func TestTheBacklogAfterAPauseIsPartOfIt(t *testing.T) {
	r := smallRun()
	r.Server.Slots = 7
	r.Stage("server-pause", 0.4, 0.6)
	x := explainRun(t, r)
	if !slices.Equal(causesOf(x), []string{"server-pause"}) {
		t.Fatalf("got %v", causesOf(x))
	}
	requireText(t, x.Episodes[0].Evidence, "With it came a queue")
}

func TestOrdinaryPromptsOnASlowReaderAreNoPause(t *testing.T) {
	// Here a few prompts in one step stop the engine for over half a second.
	if causes := causesOf(explainRun(t, simulated.Random(1001))); causes != nil {
		t.Errorf("got %v", causes)
	}
}

// changed yields the exchanges of a small run for which change returns true.
func changed(change func(n int, x *tape.Exchange) bool) iter.Seq[*tape.Exchange] {
	var kept []*tape.Exchange
	for n, x := range slices.Collect(smallRun().Exchanges()) {
		if change(n, x) {
			kept = append(kept, x)
		}
	}
	return slices.Values(kept)
}

func TestATapeThatCannotTellSaysSo(t *testing.T) {
	for want, change := range map[string]func(int, *tape.Exchange) bool{
		"3 requests were not judged": func(n int, _ *tape.Exchange) bool { return n < 3 },
		"too short to be sure":       func(n int, _ *tape.Exchange) bool { return n < 10 },
		"a sample of as little as 25%": func(n int, x *tape.Exchange) bool {
			x.Request.SampleRate = new(0.25)
			return n%4 == 0
		},
		"no start or no times for 1 request": func(n int, x *tape.Exchange) bool {
			if n == 50 {
				x.Start = time.Time{}
			}
			return true
		},
		", 1 failed: ": func(n int, x *tape.Exchange) bool {
			if n == 50 {
				x.Response.Status = 500
			}
			return true
		},
	} {
		x := timelineOf(t, changed(change)).Explain(explain.Options{})
		requireText(t, x.Notes, want)
		if strings.Contains(x.Verdict(), "Nothing unusual") || len(x.Episodes) > 0 {
			t.Errorf("with %q it says: %s", want, x.Verdict())
		}
	}

	timeline := timelineOf(t, smallRun().Exchanges())
	timeline.Add(run.Item{Losses: []tape.Loss{{}, {}}, Chosen: true}, explain.Facts{})
	requireText(t, timeline.Explain(explain.Options{}).Notes, "lossy: it notes 2 gaps")
}

func TestAStoryNamesThePromptThatHeldARequestUp(t *testing.T) {
	r := smallRun()
	r.Stage("prefill-interference", 0.4, 0.6)
	x := timelineOf(t, r.Exchanges()).Explain(explain.Options{Stories: true})
	stories := map[string]explain.Story{}
	for _, story := range x.Stories {
		stories[story.Exchange] = story
	}
	victims := 0
	for _, story := range x.Stories {
		var lost float64
		for _, delay := range story.Delays {
			lost += delay.Added
			if delay.By != nil {
				victims++
				requireText(t, story.Account, "while the prompt of "+*delay.By+" was read")
				requireText(t, stories[*delay.By].Account, "Reading its prompt delayed")
			}
		}
		if lost > story.Total {
			t.Errorf("%s lost %v s of %v", story.Exchange, lost, story.Total)
		}
	}
	if victims < 5 {
		t.Errorf("only %d requests were held up", victims)
	}
}

func TestTheDrawingMarksTheBurst(t *testing.T) {
	r := smallRun()
	r.Stage("queueing", 0.4, 0.6)
	tenants := map[string]string{}
	for x := range r.Exchanges() {
		tenants[x.ID] = x.Request.Labels["tenant"]
	}
	lanes := timelineOf(t, r.Exchanges()).Explain(explain.Options{Drawings: 1}).Episodes[0].Drawing.Lanes
	if len(lanes) < 30 {
		t.Fatalf("%d lanes", len(lanes))
	}
	for _, lane := range lanes {
		if lane.Culprit != (tenants[lane.Exchange] == "nightly") {
			t.Errorf("%+v is %s's", lane, tenants[lane.Exchange])
		}
	}
}

// A moving window puts the same facts on one timeline after another.
func TestFactsGiveTheSameAnswerAgainAndInAnyOrder(t *testing.T) {
	r := smallRun()
	r.Stage("server-pause", 0.4, 0.6)
	analyzer, err := analyze.New(analyze.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var facts []explain.Facts
	for x := range r.Exchanges() {
		facts = append(facts, explain.Observe(analyzer.Generations(x)[0]))
	}
	answer := func() string {
		var timeline explain.Timeline
		for _, f := range facts {
			timeline.Add(run.Item{Chosen: true}, f)
		}
		e := timeline.Explain(explain.Options{}).Episodes[0]
		text, _ := json.Marshal([]any{e.When(), e.Harm(), e.Evidence})
		return string(text)
	}
	first := answer()
	slices.Reverse(facts)
	if diff := cmp.Diff(first, answer()); diff != "" {
		t.Error(diff)
	}
}
