package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector keeps a huge exchange from taking twice its size. Go lets the
// heap double between collections, to spread the cost of following pointers. A
// heap that is mostly bodies has few, so it can be collected sooner for little.
func paceCollector() {
	if os.Getenv("GOGC") == "" {
		afterNextCollection(struct{}{})
	}
}

func afterNextCollection(struct{}) {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
	metrics.Read(heap)
	debug.SetGCPercent(gcPercent(heap[0].Value.Uint64(), heap[1].Value.Uint64()))
	garbage := new(*byte) // its cleanup runs once it is collected
	runtime.AddCleanup(garbage, afterNextCollection, struct{}{})
}

// gcPercent lets a large heap grow by as much as has pointers in it.
func gcPercent(live, withPointers uint64) int {
	const largeHeap = 128 << 20
	const least, usual = 8, 100
	if live < largeHeap {
		return usual
	}
	return int(min(max(100*withPointers/live, least), usual))
}
