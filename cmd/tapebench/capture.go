package main

import (
	"fmt"
	"os"
	"runtime"
	"time"
)

// capturing sets live capture beside nginx, which forwards the same streams and records nothing.
func (b *bench) capturing() error {
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		fmt.Fprintln(os.Stderr, "live capture needs Linux and root, so it is left out")
		return nil
	}
	s, err := b.startStreamingServer()
	if err != nil {
		return err
	}
	defer func() { _ = s.close() }()
	proxies := []proxy{b.capturer()}
	if path := installed("nginx"); path != "" {
		proxies = append(proxies, nginx(path))
	}
	streams := max(500/b.shrink, 2)
	loads, err := b.loads(s, proxies, streams)
	if err != nil {
		return err
	}

	captured := loads[0]
	startTable(fmt.Sprintf("live capture, %d streams of 50 chunks/s; every event is on the tape", streams), "figure", "measured", "target")
	fmt.Printf("| CPU a chunk | %s | |\n", microseconds(captured.cpuPerChunk))
	if len(loads) > 1 {
		share := ratio(captured.cpuPerChunk, loads[1].cpuPerChunk)
		fmt.Printf("| against nginx's %s | %.2f | %s |\n", microseconds(loads[1].cpuPerChunk), share, b.atMost(share, 0.5))
	}
	fmt.Printf("| timestamp error, median | %s | %s |\n", microseconds(captured.error50), b.atMost(ratio(captured.error50, time.Microsecond), 30))
	fmt.Printf("| timestamp error, p99 | %s | |\n", microseconds(captured.error99))
	return nil
}
