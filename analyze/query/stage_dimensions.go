package query

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/tokentape/tokentape/analyze"
)

// foundStages is the dimension of "stages" with no list of boundaries.
func foundStages() dimension {
	return dimension{name: "stage", needsOutline: true, needsStages: true, of: func(r *analyze.Request, run *RunOutline) value {
		stage := run.stageOf(r)
		if stage == nil {
			return value{}
		}
		return value{text: stage.name, order: float64(stage.position), known: true, stage: stage}
	}}
}

func (run *RunOutline) stageOf(r *analyze.Request) *Stage {
	if run == nil {
		return nil
	}
	if _, key, isStated := statedStageOf(r); isStated {
		return run.statedStages[key]
	}
	if r.StartUnixNS == nil || len(run.stages) == 0 {
		return nil
	}
	next := sort.Search(len(run.stages), func(i int) bool { return *run.stages[i].StartUnixNS > *r.StartUnixNS })
	return run.stages[max(next-1, 0)]
}

// addStages takes boundaries that are all durations from the start of the run, or all instants.
func (by *GroupBy) addStages(boundaries []string) error {
	_, notDuration := ParseDuration(strings.TrimSpace(boundaries[0]))
	elapsed := notDuration == nil
	epoch := time.Unix(0, 0)
	var offsets []time.Duration
	for i := range boundaries {
		boundaries[i] = strings.TrimSpace(boundaries[i])
		offset, err := ParseDuration(boundaries[i])
		if !elapsed && err != nil {
			var at time.Time
			at, err = ParseTime(boundaries[i], time.Now())
			offset = at.Sub(epoch)
		}
		if err != nil || offset < 0 || i > 0 && offset <= offsets[i-1] {
			return fmt.Errorf("give rising boundaries, all durations from the first request (stages:60s,2m) or all times, not %q", boundaries[i])
		}
		offsets = append(offsets, offset)
	}
	names := slices.Concat([]string{"start"}, boundaries, []string{"end"})
	d := byStart("stage", elapsed, func(start time.Time, run *RunOutline) value {
		origin := epoch
		if elapsed {
			origin = run.Start
		}
		i := sort.Search(len(offsets), func(i int) bool { return offsets[i] > start.Sub(origin) })
		v := knownValue(names[i]+" to "+names[i+1], float64(i))
		if elapsed && i < len(run.stages) {
			v.stage = run.stages[i]
		}
		return v
	})
	d.needsStages = elapsed
	d.boundaries = offsets
	*by = append(*by, d)
	return nil
}
