package explain

import (
	"cmp"
	"slices"
)

// A stall is a run of gaps that are far wider than the rest of their stream's.
// Its times are seconds from the request's start.
type stall struct {
	from, to float32
	// The widest gap of the run is its silence, which is empty in a slowdown.
	silentFrom, silentTo float32
	gaps                 int32
	claimed              bool
}

const (
	// sameArrival is the gap in seconds below which two events came together.
	sameArrival = 0.0002
	// A gap is wide if it is this many of the stream's usual ones.
	wideGap = 3
	// A stall loses at least this many usual gaps, and at least shortestStall seconds.
	stallGaps     = 8
	shortestStall = 0.02
	// Only the longest stalls of a stream are kept, which bounds its memory.
	mostStalls = 8
)

func (r *request) spanOf(s *stall) span {
	return span{r.start + float64(s.from), r.start + float64(s.to)}
}

func (r *request) silenceOf(s *stall) span {
	return span{r.start + float64(s.silentFrom), r.start + float64(s.silentTo)}
}

// isSlowdown reports whether a stall is many gaps of like width, of which the widest is no silence.
func (s *stall) isSlowdown() bool {
	widest := s.silentTo - s.silentFrom
	return s.gaps >= 6 && widest < 5*(s.to-s.from-widest)/float32(s.gaps-1)
}

// countBlocks counts the arrivals that brought events at these times, and the events in the first.
func countBlocks(times []float64) (blocks, inFirst int32) {
	blocks = 1
	inFirst = 1
	for i := 1; i < len(times); i++ {
		if times[i]-times[i-1] >= sameArrival {
			blocks++
		} else if blocks == 1 {
			inFirst++
		}
	}
	return blocks, inFirst
}

// findStalls returns the stalls between events at these times, in order.
func findStalls(times []float64) []stall {
	usual := usualGap(times)
	var room [mostStalls]stall
	stalls := room[:0]
	for i := 1; i < len(times); i++ {
		if times[i]-times[i-1] < wideGap*usual {
			continue
		}
		found := stall{from: float32(times[i-1])}
		for ; i < len(times) && times[i]-times[i-1] >= wideGap*usual; i++ {
			found.to = float32(times[i])
			found.gaps++
			if float32(times[i]-times[i-1]) > found.silentTo-found.silentFrom {
				found.silentFrom = float32(times[i-1])
				found.silentTo = found.to
			}
		}
		lost := float64(found.to-found.from) - float64(found.gaps)*usual
		if found.isSlowdown() {
			found.silentTo = found.silentFrom
		}
		if lost >= max(stallGaps*usual, shortestStall) {
			stalls = append(stalls, found)
		}
	}
	if len(stalls) > mostStalls {
		slices.SortFunc(stalls, func(a, b stall) int { return cmp.Compare(b.to-b.from, a.to-a.from) })
		stalls = stalls[:mostStalls]
		slices.SortFunc(stalls, func(a, b stall) int { return cmp.Compare(a.from, b.from) })
	}
	if len(stalls) == 0 {
		return nil
	}
	return slices.Clone(stalls)
}

// usualGap is the lower quartile of some of the gaps between arrivals, so that
// it stays true of a stream that was slowed for most of its life.
func usualGap(times []float64) float64 {
	var room [32]float64
	gaps := room[:0]
	tried := 0
	// An odd stride does not fall in step with bursts of two, four or eight events.
	stride := (len(times)/len(room) + 1) | 1
	for i := 1; i < len(times); i += stride {
		tried++
		if gap := times[i] - times[i-1]; gap >= sameArrival {
			gaps = append(gaps, gap)
		}
	}
	if len(gaps) == 0 || 8*len(gaps) < tried {
		return sameArrival
	}
	slices.Sort(gaps)
	return gaps[(len(gaps)-1)/4]
}
