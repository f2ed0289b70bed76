package main

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

// A load is what one run of traffic through one proxy showed.
type load struct {
	cpuPerChunk time.Duration
	// The delays are from the server's write to the client's read, and the
	// errors from that write to the time on the tape.
	delay50, delay99, error50, error99 time.Duration
}

func (b *bench) startStreamingServer() (*server, error) {
	a := newAuthor(b.words)
	events := workloads[0].events(a, a.write(max(replyTokens/b.shrink, 2)))
	return startServer(events[:len(events)-1]) // [DONE] has no place for a time
}

func (b *bench) recording() error {
	s, err := b.startStreamingServer()
	if err != nil {
		return err
	}
	defer func() { _ = s.close() }()

	// The first of the peers is the yardstick, if it is nginx.
	var peers []proxy
	if path := installed("nginx"); path != "" {
		peers = append(peers, nginx(path))
	}
	hasNginx := len(peers) > 0
	if path := installed("mitmdump"); path != "" {
		peers = append(peers, mitmproxy(path))
	}
	// beside gives a figure, and for tokentape how it stands to nginx's.
	beside := func(p proxy, figure, yardstick time.Duration, target float64) string {
		if !hasNginx || !p.records {
			return microseconds(figure) + " | "
		}
		return fmt.Sprintf("%s | %.2f; %s", microseconds(figure), ratio(figure, yardstick), b.atMost(ratio(figure, yardstick), target))
	}

	proxies := append(slices.Clip(peers), b.recorder("tokentape"))
	streams := max(500/b.shrink, 2)
	loads, err := b.loads(s, proxies, streams)
	if err != nil {
		return err
	}
	startTable(fmt.Sprintf("record, %d streams of 50 chunks/s", streams), "proxy", "CPU a chunk", "against nginx")
	for i, p := range proxies {
		fmt.Printf("| %s | %s |\n", p.name, beside(p, loads[i].cpuPerChunk, loads[0].cpuPerChunk, 1.3))
	}

	proxies = append(proxies, b.recorder("tokentape, sealing every 2 s", "--roll-age", "2s"))
	streams = max(100/b.shrink, 2)
	loads, err = b.loads(s, proxies, streams)
	if err != nil {
		return err
	}
	startTable(fmt.Sprintf("record, %d such streams: delay from server to client", streams),
		"proxy", "median", "against nginx", "p99", "against nginx", "timestamp error: median, p99")
	for i, p := range proxies {
		l, stamps := loads[i], ""
		if p.records {
			stamps = microseconds(l.error50) + ", " + microseconds(l.error99)
		}
		fmt.Printf("| %s | %s | %s | %s |\n", p.name, beside(p, l.delay50, loads[0].delay50, 1.25), beside(p, l.delay99, loads[0].delay99, 2), stamps)
	}
	return nil
}

func microseconds(d time.Duration) string { return fmt.Sprintf("%.1f µs", ratio(d, time.Microsecond)) }

// loads runs the proxies in turn and returns each one's medians.
func (b *bench) loads(s *server, proxies []proxy, streams int) ([]load, error) {
	all := make([][]load, len(proxies))
	for range b.runs {
		for i, p := range proxies {
			l, err := b.load(s, p, streams)
			if err != nil {
				return nil, err
			}
			all[i] = append(all[i], l)
		}
	}
	medians := make([]load, len(proxies))
	for i, runs := range all {
		medians[i] = load{
			median(runs, func(l load) time.Duration { return l.cpuPerChunk }),
			median(runs, func(l load) time.Duration { return l.delay50 }), median(runs, func(l load) time.Duration { return l.delay99 }),
			median(runs, func(l load) time.Duration { return l.error50 }), median(runs, func(l load) time.Duration { return l.error99 }),
		}
	}
	return medians, nil
}

func (b *bench) load(s *server, p proxy, streams int) (load, error) {
	dir, err := os.MkdirTemp(b.dir, "proxy-")
	if err != nil {
		return load{}, err
	}
	defer os.RemoveAll(dir)
	// Starting up is not a cost of any chunk.
	idle, err := p.around(dir, s.url, func(string) error { return nil })
	if err != nil {
		return load{}, err
	}
	var delays []time.Duration
	busy, err := p.around(dir, s.url, func(url string) (err error) {
		delays, err = s.drive(url, streams)
		return err
	})
	if err != nil {
		return load{}, err
	}
	l := load{cpuPerChunk: (busy - idle) / time.Duration(len(delays)), delay50: percentile(delays, 50), delay99: percentile(delays, 99)}
	if p.records {
		late, err := timestampErrors(dir, len(delays))
		if err != nil {
			return load{}, err
		}
		l.error50, l.error99 = percentile(late, 50), percentile(late, 99)
	}
	return l, nil
}

// timestampErrors returns how long after its sending each event was stamped,
// and requires that the tape has every event that the clients got.
func timestampErrors(dir string, want int) (late []time.Duration, err error) {
	for x, err := range tape.Read(dir) {
		if err != nil {
			return nil, err
		}
		var pending []byte
		for _, chunk := range x.Chunks {
			events := bytes.Split(append(pending, chunk.Data...), []byte("\n\n"))
			for _, event := range events[:len(events)-1] {
				if sent, ok := sentAt(event); ok {
					late = append(late, x.Start.Add(chunk.Offset.Duration).Sub(sent))
				}
			}
			pending = events[len(events)-1]
		}
	}
	if len(late) != want {
		return nil, fmt.Errorf("the clients got %d events and the tape has %d", want, len(late))
	}
	return late, nil
}
