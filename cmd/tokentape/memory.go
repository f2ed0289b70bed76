package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector keeps a run from taking twice the memory that it needs. Go lets the
// heap double between collections, to spread the cost of following pointers. A heap
// that is mostly bodies and samples has few, so it can be collected sooner for little.
func paceCollector() {
	if os.Getenv("GOGC") == "" {
		afterNextCollection(0)
	}
}

func afterNextCollection(collections uint64) {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/globals:bytes"}, {Name: "/gc/scan/total:bytes"}}
	metrics.Read(heap)
	live := heap[0].Value.Uint64() + heap[1].Value.Uint64()
	debug.SetGCPercent(gcPercent(live, heap[2].Value.Uint64(), collections))
	garbage := new(*byte) // its cleanup runs once it is collected
	runtime.AddCleanup(garbage, afterNextCollection, collections+1)
}

// gcPercent lets the heap grow by as much as has pointers in it, and never by more than Go would.
func gcPercent(live, withPointers, collections uint64) int {
	// Every collection has a fixed cost too. The more of them a run has needed, the more each should be worth.
	leastGrowth := min(20+collections, 64) << 20
	const leastPercent, usualPercent = 8, 100
	growth := max(withPointers, leastGrowth)
	return int(min(max(100*growth/max(live, 1), leastPercent), usualPercent))
}
