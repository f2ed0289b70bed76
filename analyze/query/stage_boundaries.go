package query

import (
	"cmp"
	"math"
	"slices"
)

// A stage is a stretch of a run under one load: a rate of arrivals, or a number
// of clients that wait for their replies. Stages are found in three steps.
//
//  1. Propose boundaries generously, at the longest idle times and wherever
//     cutting a stretch in two explains its arrivals better.
//  2. Choose those of them that explain the whole run best, at a cost for each.
//  3. Join neighbours that differ by too little to matter, or are too small to stand alone.
//
// A slower server changes how many requests are in flight at a given rate, and the
// rate of a given number of clients. Neither is a new stage.

const (
	// maxProposals bounds the boundaries of each kind in the first step, and so the number of stages.
	maxProposals = 200
	// newLoadCost is what a stage must gain, besides the cost of placing its boundary among the arrivals.
	newLoadCost = 5
	// lullAllowance is given back at a lull, since most tools leave one between stages.
	lullAllowance = 7
)

// findBoundaries returns the position of each stage's first arrival.
func findBoundaries(arrivals []arrival) []int {
	if len(arrivals) == 0 {
		return nil
	}
	proposed := slices.Concat([]int{0}, proposeAtIdleTimes(arrivals), proposeAtChanges(arrivals))
	slices.Sort(proposed)
	chosen := chooseBoundaries(arrivals, slices.Compact(proposed))
	return joinNeighbours(arrivals, refineBoundaries(arrivals, chosen))
}

func proposeAtIdleTimes(arrivals []arrival) []int {
	var positions []int
	for i := range arrivals {
		if arrivals[i].idle >= shortestPause {
			positions = append(positions, i)
		}
	}
	slices.SortStableFunc(positions, func(a, b int) int { return cmp.Compare(arrivals[b].idle, arrivals[a].idle) })
	return positions[:min(len(positions), maxProposals)]
}

// A cut is the best place to divide arrivals[from:to].
type cut struct {
	from, at, to int
	// gain is how much better two loads explain the arrivals than one.
	gain float64
}

// proposeAtChanges makes the most gainful cut again and again. It goes on a
// little past those that pay, since a short stage pays only once both its ends are cut.
func proposeAtChanges(arrivals []arrival) []int {
	leastGain := (math.Log(float64(len(arrivals))) + newLoadCost) / 4
	var positions []int
	cuts := []cut{bestCut(arrivals, 0, len(arrivals))}
	for len(positions) < maxProposals {
		best := slices.MaxFunc(cuts, func(a, b cut) int { return cmp.Compare(a.gain, b.gain) })
		if best.gain < leastGain {
			break
		}
		positions = append(positions, best.at)
		cuts[slices.Index(cuts, best)] = bestCut(arrivals, best.from, best.at)
		cuts = append(cuts, bestCut(arrivals, best.at, best.to))
	}
	return positions
}

func bestCut(arrivals []arrival, from, to int) cut {
	// fitFrom[i] is the fit of the arrivals from position from+i on.
	fitFrom := make([]float64, to-from)
	var tail stretch
	for i := to - 1; i > from; i-- {
		tail = tail.plus(gapBefore(arrivals, i))
		fitFrom[i-1-from] = tail.fit()
	}
	best := cut{from: from, to: to, gain: math.Inf(-1)}
	var head stretch
	for at := from + 1; at < to; at++ {
		if gain := head.fit() + fitFrom[at-from] - fitFrom[0] - gapCost(&arrivals[at]); gain > best.gain {
			best.at = at
			best.gain = gain
		}
		head = head.plus(gapBefore(arrivals, at))
	}
	return best
}

// boundaryCost is what it costs to begin a stage at an arrival, in a run of n.
func boundaryCost(n int, first *arrival) float64 {
	cost := math.Log(float64(n)) + newLoadCost + gapCost(first)
	if first.endsLull() {
		cost -= lullAllowance
	}
	return cost
}

// gapCost stands in for the log-likelihood of the gap at a boundary, which is
// in neither stage. It may have any length, but a very short one is as unlikely there as anywhere.
func gapCost(first *arrival) float64 { return 1.8 - math.Log(min(first.relativeGap, 1)) }

// chooseBoundaries finds the best subset of the proposed ones by dynamic programming.
func chooseBoundaries(arrivals []arrival, proposed []int) []int {
	edges := append(slices.Clone(proposed), len(arrivals))
	pieces := make([]stretch, len(proposed))
	for i := range pieces {
		pieces[i] = stretchOf(arrivals[edges[i]:edges[i+1]])
	}
	// score[j] is that of the best division of the first j pieces, whose last stage begins with piece begins[j].
	score := make([]float64, len(edges))
	begins := make([]int, len(edges))
	for j := 1; j < len(edges); j++ {
		score[j] = math.Inf(-1)
		var last stretch
		for i := j - 1; i >= 0; i-- {
			last = last.plus(pieces[i])
			total := score[i] + last.fit()
			if i > 0 {
				total -= boundaryCost(len(arrivals), &arrivals[edges[i]])
				last = last.plus(gapBefore(arrivals, edges[i]))
			}
			if total > score[j] {
				score[j] = total
				begins[j] = i
			}
		}
	}
	var chosen []int
	for j := len(pieces); j > 0; j = begins[j] {
		chosen = append(chosen, edges[begins[j]])
	}
	slices.Reverse(chosen)
	return chosen
}

// refineBoundaries moves each boundary to its best place between its neighbours,
// which were not known when it was proposed. One at a lull stays.
func refineBoundaries(arrivals []arrival, boundaries []int) []int {
	edges := append(slices.Clone(boundaries), len(arrivals))
	for i := 1; i < len(boundaries); i++ {
		if !arrivals[edges[i]].endsLull() {
			edges[i] = bestCut(arrivals, edges[i-1], edges[i+1]).at
		}
	}
	return edges[:len(boundaries)]
}
