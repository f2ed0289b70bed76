package main

import (
	"encoding/json"
	"fmt"

	"github.com/tokentape/tokentape/analyze"
)

// conversations measures the linking of agents' requests, at two sizes to show how it grows.
func (b *bench) conversations() error {
	const atOnce = 20
	startTable("analyze, linking requests of 100 KB", "requests", "continue another", "CPU time", "peak memory", "target")
	for _, requests := range []int{10_000, 100_000} {
		g, err := b.agentTape(atOnce, requests)
		if err != nil {
			return err
		}
		forgetPeakMemory()
		m, err := command(b.tokentape, "analyze", g.path, "--where", "turn>1", "--format", "json").run()
		if err != nil {
			return err
		}
		var summary analyze.Summary
		if err := json.Unmarshal(m.output, &summary); err != nil {
			return err
		}
		peak := m.peakBytes >> 20
		fmt.Printf("| %d | %d | %.1f s | %d MiB | %s |\n", g.exchanges, summary.Requests.Total, m.cpu.Seconds(), peak, b.atMost(float64(peak), 512))
	}
	return nil
}
