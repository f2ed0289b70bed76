// Tapebench measures tokentape against its peers. It generates the workloads,
// runs each installed program in turn, checks that their answers agree, and
// prints medians and ratios beside the targets. docs/performance.md has results.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A bench is the setting that the suites share.
type bench struct {
	tokentape string
	dir       string
	words     []string
	runs      int
	// shrink divides every workload, to try the benchmark itself.
	shrink int
	missed int
}

type suite struct {
	name string
	run  func(*bench) error
}

var suites = []suite{
	{"analyze", (*bench).analysis}, {"size", (*bench).tapeSize}, {"record", (*bench).recording}, {"capture", (*bench).capturing},
	{"scrub", (*bench).scrubbing}, {"scale", (*bench).scale}, {"explain", (*bench).explaining},
	{"conversations", (*bench).conversations}, {"voice", (*bench).voice}, {"watch", (*bench).watching},
}

func main() {
	if err := runSuites(); err != nil {
		fmt.Fprintln(os.Stderr, "tapebench:", err)
		os.Exit(2)
	}
}

func runSuites() error {
	var b bench
	flag.StringVar(&b.tokentape, "tokentape", "", "the `binary` to measure (default: build it from this checkout)")
	flag.StringVar(&b.dir, "dir", "", "keep the generated tapes in this `folder`, and reuse them (default: a temporary one)")
	flag.IntVar(&b.runs, "runs", 5, "take the median of this `many` runs")
	flag.IntVar(&b.shrink, "shrink", 1, "make every workload this `many` times smaller; the figures then mean little")
	corpus := flag.String("corpus", "", "a `file` of prose for the replies (default: Newton's Opticks, from the Go distribution)")
	scan := flag.String("scan", "", "only read the pages of this Parquet `file`: the floor for any analysis")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: tapebench [flags] [analyze] [size] [record] [capture] [scrub] [scale] [explain]\n"+
			"                 [conversations] [voice] [watch]\n\nduckdb, nginx and mitmdump are measured too if they are on PATH.")
		flag.PrintDefaults()
	}
	flag.Parse()
	if *scan != "" {
		return scanPages(*scan)
	}
	for _, name := range flag.Args() {
		if !slices.ContainsFunc(suites, func(s suite) bool { return s.name == name }) {
			return fmt.Errorf("there is no suite %q; see tapebench -help", name)
		}
	}
	if b.runs < 1 || b.shrink < 1 {
		return errors.New("-runs and -shrink must be at least 1")
	}

	scratch, err := os.MkdirTemp("", "tapebench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := b.prepare(scratch, *corpus); err != nil {
		return err
	}
	for _, s := range suites {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), s.name) {
			continue
		}
		if err := s.run(&b); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	fmt.Printf("\nTargets missed: %d.\n", b.missed)
	return nil
}

func (b *bench) prepare(scratch, corpus string) (err error) {
	if b.dir == "" {
		b.dir = scratch
	}
	b.dir, err = filepath.Abs(b.dir)
	if err != nil {
		return err
	}
	b.words, err = readWords(corpus)
	if err != nil {
		return err
	}
	if b.tokentape == "" {
		b.tokentape = filepath.Join(scratch, "tokentape.exe")
		if out, err := exec.Command("go", "build", "-o", b.tokentape, "github.com/tokentape/tokentape/cmd/tokentape").CombinedOutput(); err != nil {
			return fmt.Errorf("building tokentape: %w: %s; run in the checkout, or pass -tokentape", err, out)
		}
	}
	return os.MkdirAll(b.dir, 0o755)
}

// atMost says how a figure stands to its target, and counts a miss.
func (b *bench) atMost(figure, target float64) string {
	if figure <= target {
		return fmt.Sprintf("≤ %g, met", target)
	}
	b.missed++
	return fmt.Sprintf("≤ %g, MISSED", target)
}

// installed returns the path of a peer, or says that it is left out and returns "".
func installed(program string) string {
	path, err := exec.LookPath(program)
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s is not on PATH, so it is left out\n", program)
	}
	return path
}

// startTable begins a Markdown table.
func startTable(title string, columns ...string) {
	fmt.Printf("\n%s\n\n| %s |\n%s|\n", title, strings.Join(columns, " | "), strings.Repeat("|---", len(columns)))
}
