package explain_test

import (
	"flag"
	"fmt"
	"iter"
	"slices"
	"testing"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/explain"
	"github.com/tokentape/tokentape/analyze/explain/simulated"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/formats/tape"
)

var (
	seeds     = flag.Uint64("seeds", 0, "simulate this many runs for each cause, to measure the rates in docs/explain.md")
	firstSeed = flag.Uint64("first-seed", 1, "the seed of the first simulated run")
	showAll   = flag.Bool("show", false, "print the server and the episodes of each wrong run")
)

// timelineOf puts exchanges on a timeline as the pipeline does.
func timelineOf(t testing.TB, exchanges iter.Seq[*tape.Exchange]) *explain.Timeline {
	analyzer, err := analyze.New(analyze.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var timeline explain.Timeline
	for x := range exchanges {
		for _, g := range analyzer.Generations(x) {
			timeline.Add(run.Item{Request: g.Request, Chosen: true}, explain.Observe(g))
		}
	}
	return &timeline
}

func explainRun(t testing.TB, r *simulated.Run) *explain.Explanation {
	return timelineOf(t, r.Exchanges()).Explain(explain.Options{Suggester: run.Source{Paths: []string{"tapes"}}.Suggester()})
}

// mistakes lists what an explanation misses, and what it says that is not so.
func mistakes(x *explain.Explanation, truths ...simulated.Truth) []string {
	overlaps := func(e explain.Episode, truth simulated.Truth) bool {
		return e.StartUnixNS <= truth.End.UnixNano() && truth.Start.UnixNano() <= e.EndUnixNS
	}
	var found []string
	for _, truth := range truths {
		var culprits []string
		for _, e := range x.Episodes {
			if e.Cause == truth.Cause && overlaps(e, truth) {
				culprits = append(culprits, culpritOf(e))
			}
		}
		if culprits == nil {
			found = append(found, "missed "+truth.Cause)
		} else if truth.Culprit != "" && !slices.Contains(culprits, truth.Culprit) {
			found = append(found, fmt.Sprintf("blamed %q for %s", culprits, truth.Culprit))
		}
	}
	for _, e := range x.Episodes {
		isTrue := slices.ContainsFunc(truths, func(truth simulated.Truth) bool {
			return overlaps(e, truth) && (e.Cause == truth.Cause || slices.Contains(truth.Also, e.Cause))
		})
		if !isTrue {
			found = append(found, "false "+e.Cause)
		}
	}
	return found
}

func culpritOf(e explain.Episode) string {
	if e.Culprit == nil {
		return ""
	}
	return *e.Culprit
}

// wrongRuns simulates runs that stage prepares, and counts those whose explanation has any mistake.
func wrongRuns(t *testing.T, runs uint64, stage func(*simulated.Run) []simulated.Truth) uint64 {
	var wrong uint64
	for seed := *firstSeed; seed < *firstSeed+runs; seed++ {
		r := simulated.Random(seed)
		truths := stage(r)
		x := explainRun(t, r)
		found := mistakes(x, truths...)
		if found == nil {
			continue
		}
		wrong++
		t.Logf("seed %d: %v", seed, found)
		if *showAll {
			t.Logf("%.0f s, %+v, %+v, %v", r.Seconds, r.Server, r.Traffic, truths)
			for _, e := range x.Episodes {
				t.Logf("%s %s: %s %q", e.When(), e.Cause, e.Harm(), e.Evidence)
			}
			t.Log(x.Notes)
		}
	}
	t.Logf("%d of %d runs are right", runs-wrong, runs)
	return wrong
}

// runsToTry is what -seeds asks for, or else a number that is quick.
func runsToTry(quick uint64) uint64 {
	switch {
	case *seeds > 0:
		return *seeds
	case testing.Short():
		return 1
	default:
		return quick
	}
}

func TestRatesOfHealthyRuns(t *testing.T) {
	if wrongRuns(t, runsToTry(10), func(*simulated.Run) []simulated.Truth { return nil }) > 0 {
		t.Error("no healthy run may get an episode")
	}
}

// In the first run a burst of prompts stops every stream, and in the second a crowd gathers by chance after the surge.
func TestLargeBatchIsNeitherPreemptionNorUnknown(t *testing.T) {
	for _, seed := range []uint64{700057, 700027} {
		r := simulated.Random(seed)
		truth := r.Stage("batch-size", 0.4, 0.6)
		if found := mistakes(explainRun(t, r), truth); found != nil {
			t.Errorf("seed %d: %v", seed, found)
		}
	}
}

func TestRatesOfEachCause(t *testing.T) {
	for _, cause := range explain.Causes() {
		t.Run(cause.ID, func(t *testing.T) {
			t.Parallel()
			runs := runsToTry(2)
			wrong := wrongRuns(t, runs, func(r *simulated.Run) []simulated.Truth {
				return []simulated.Truth{r.Stage(cause.ID, 0.4, 0.6)}
			})
			if 10*wrong > runs {
				t.Error("nine runs in ten must be right")
			}
		})
	}
}
