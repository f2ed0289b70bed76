package main

import (
	"bytes"
	"errors"
	"fmt"
)

func (b *bench) scale() error {
	small, err := b.chatTape(workloads[0], 1e7)
	if err != nil {
		return err
	}
	large, err := b.chatTape(workloads[0], 1e8)
	if err != nil {
		return err
	}
	forgetPeakMemory()
	results, err := inTurn(min(b.runs, 3), b.analyzeCommand(small, "GOMAXPROCS=1"), b.analyzeCommand(small, "GOMAXPROCS=2"), b.analyzeCommand(large, "GOMAXPROCS=2"))
	if err != nil {
		return err
	}
	one, two, tenfold := results[0], results[1], results[2]
	if !bytes.Equal(one.output, two.output) {
		return errors.New("one core and two give different summaries")
	}
	if _, err := checkSummary(tenfold.output, large); err != nil {
		return err
	}
	before := bytesRead()
	shown, err := command(b.tokentape, "show", large.path, exchangeID(large.exchanges/2)).run()
	if err != nil {
		return err
	}
	read := bytesRead() - before

	startTable("analyze and show on one large file", "what", "measured", "target")
	share, growth := ratio(two.wall, one.wall), ratio(tenfold.wall, two.wall)
	fmt.Printf("| %.3g million chunks, two cores against one | %.2f s against %.2f s: %.2f | %s |\n",
		float64(small.chunks)/1e6, two.wall.Seconds(), one.wall.Seconds(), share, b.atMost(share, 0.6))
	fmt.Printf("| ten times the chunks | %.1f s: %.1f times | %s |\n", tenfold.wall.Seconds(), growth, b.atMost(growth, 11))
	if peak := max(two.peakBytes, tenfold.peakBytes) >> 20; peak > 0 {
		fmt.Printf("| peak memory at the two sizes | %d and %d MiB | %s |\n", two.peakBytes>>20, tenfold.peakBytes>>20, b.atMost(float64(peak), 256))
	}
	if read > 0 {
		fmt.Printf("| `show` of one exchange | %.2f s; reads %.1f MB of %.0f MB | |\n", shown.wall.Seconds(), float64(read)/1e6, float64(large.size)/1e6)
	}
	return nil
}
