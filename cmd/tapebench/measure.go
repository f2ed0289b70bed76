package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"
)

// A measurement is of one run of a program, or is the median of several.
type measurement struct {
	wall, cpu time.Duration
	// peakBytes is 0 where the system does not tell.
	peakBytes int64
	output    []byte
}

// A program is a command line and additions to its environment.
type program struct{ args, env []string }

func command(args ...string) program { return program{args: args} }

func (p program) run() (measurement, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(p.args[0], p.args[1:]...)
	cmd.Env, cmd.Stderr = append(os.Environ(), p.env...), &stderr
	start := time.Now()
	output, err := cmd.Output()
	if err != nil {
		return measurement{}, fmt.Errorf("%s: %w: %s", p.args[0], err, stderr.Bytes())
	}
	return measurement{time.Since(start), cpuTime(cmd.ProcessState), peakMemory(cmd.ProcessState), output}, nil
}

func cpuTime(state *os.ProcessState) time.Duration { return state.UserTime() + state.SystemTime() }

// inTurn runs the programs round by round, so that a drift in the machine's speed
// touches them alike, and returns each one's medians.
func inTurn(runs int, programs ...program) ([]measurement, error) {
	all := make([][]measurement, len(programs))
	for range runs {
		for i, p := range programs {
			m, err := p.run()
			if err != nil {
				return nil, err
			}
			all[i] = append(all[i], m)
		}
	}
	medians := make([]measurement, len(programs))
	for i, ms := range all {
		medians[i] = measurement{
			wall:      median(ms, func(m measurement) time.Duration { return m.wall }),
			cpu:       median(ms, func(m measurement) time.Duration { return m.cpu }),
			peakBytes: median(ms, func(m measurement) int64 { return m.peakBytes }),
			output:    ms[0].output,
		}
	}
	return medians, nil
}

func median[T any, N ~int64](items []T, figure func(T) N) N {
	figures := make([]N, len(items))
	for i, item := range items {
		figures[i] = figure(item)
	}
	return percentile(figures, 50)
}

// percentile sorts the figures.
func percentile[N ~int64](figures []N, percent int) N {
	slices.Sort(figures)
	return figures[(len(figures)-1)*percent/100]
}

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }
