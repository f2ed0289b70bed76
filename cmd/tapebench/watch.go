package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/tokentape/tokentape/analyze"
)

// watching follows a recorder's folder while that records 500 streams.
func (b *bench) watching() error {
	s, err := b.startStreamingServer()
	if err != nil {
		return err
	}
	defer func() { _ = s.close() }()
	dir, err := os.MkdirTemp(b.dir, "watched-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	forgetPeakMemory()
	watch := exec.Command(b.tokentape, "watch", dir, "--format", "jsonl", "--since", "1m")
	rows, err := watch.StdoutPipe()
	if err != nil {
		return err
	}
	if err := watch.Start(); err != nil {
		return err
	}
	shown := make(chan []time.Duration)
	go func() { shown <- delaysOfRows(rows) }()

	streams := max(500/b.shrink, 2)
	recording, err := b.recorder("tokentape", "--roll-age", "10s").around(dir, s.url, func(url string) (err error) {
		for round := 0; round < b.runs && err == nil; round++ {
			_, err = s.drive(url, streams)
		}
		time.Sleep(2 * time.Second) // for the last rows
		return err
	})
	err = errors.Join(err, watch.Process.Signal(os.Interrupt))
	delays := <-shown
	_ = watch.Wait() // its status is that of being interrupted
	if err != nil {
		return err
	}
	if want := b.runs * streams * repliesPerStream; len(delays) != want {
		return fmt.Errorf("watch showed %d rows for %d requests", len(delays), want)
	}

	startTable(fmt.Sprintf("watch, following %d streams for %d requests", streams, len(delays)), "figure", "measured", "target")
	share := ratio(cpuTime(watch.ProcessState), recording)
	slowest := percentile(delays, 100).Seconds()
	fmt.Printf("| CPU time against the recorder's | %.2f | %s |\n", share, b.atMost(share, 1))
	fmt.Printf("| from a request's end to its row: median, worst | %.2f s, %.2f s | %s |\n", percentile(delays, 50).Seconds(), slowest, b.atMost(slowest, 1))
	fmt.Printf("| peak memory | %d MiB | |\n", peakMemory(watch.ProcessState)>>20)
	return nil
}

// delaysOfRows returns how long after its request's end each row came.
func delaysOfRows(rows io.Reader) (delays []time.Duration) {
	for lines := bufio.NewScanner(rows); lines.Scan(); {
		var r analyze.Request
		if json.Unmarshal(lines.Bytes(), &r) == nil && r.StartUnixNS != nil && r.E2E != nil {
			end := time.Unix(0, *r.StartUnixNS).Add(time.Duration(*r.E2E * float64(time.Millisecond)))
			delays = append(delays, time.Since(end))
		}
	}
	return delays
}
