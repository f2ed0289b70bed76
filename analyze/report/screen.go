package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/tokentape/tokentape/analyze/watch"
	"github.com/tokentape/tokentape/formats/printable"
)

// A Screen is the size of a terminal, and what stays on it from one snapshot to the next.
type Screen struct {
	Width, Height int
	Style         Style
	Folder        string
	// Notice is the latest trouble with a file.
	Notice string
}

// A panel is a heading and its lines, the most important first.
type panel struct {
	heading string
	lines   []screenLine
}

type screenLine struct {
	text string
	// level colours it, if it is "error" or "warning".
	level string
}

// Lines lays a snapshot out in at most as many lines as the screen has, none wider than it.
func (s Screen) Lines(snapshot *watch.Snapshot) []string {
	lines := []string{s.Style.bold(s.clip(s.title(snapshot)))}
	if s.Notice != "" {
		lines = append(lines, s.Style.level("warning", s.clip(printable.Line(s.Notice))))
	}
	if !snapshot.HasFiles {
		return append(lines, "", s.clip("Waiting for a recorder to write to this folder."))[:min(len(lines)+2, s.Height)]
	}
	panels := []panel{s.figuresPanel(snapshot), episodesPanel(snapshot), findingsPanel(snapshot), s.openPanel(snapshot)}
	panels = slices.DeleteFunc(panels, func(p panel) bool { return p.heading == "" })
	// Each panel has a blank line and its heading.
	for i, room := range shareOut(s.Height-len(lines)-2*len(panels), panels) {
		lines = append(lines, "", s.Style.bold(s.clip(panels[i].heading)))
		for _, line := range panels[i].cutTo(room) {
			text := s.clip(line.text)
			if line.level != "" {
				text = s.Style.level(line.level, text)
			}
			lines = append(lines, text)
		}
	}
	return lines[:min(len(lines), s.Height)]
}

func (s Screen) clip(text string) string { return runewidth.Truncate(text, s.Width, "…") }

// shareOut gives a line to each panel in turn, for as long as there is room and it has more.
func shareOut(room int, panels []panel) []int {
	shares := make([]int, len(panels))
	for wanted := true; wanted; {
		wanted = false
		for i, p := range panels {
			if room > 0 && shares[i] < len(p.lines) {
				shares[i]++
				room--
				wanted = true
			}
		}
	}
	return shares
}

func (p panel) cutTo(room int) []screenLine {
	if room >= len(p.lines) || room < 2 {
		return p.lines[:min(room, len(p.lines))]
	}
	return append(slices.Clone(p.lines[:room-1]), screenLine{text: "and " + printable.Number(len(p.lines)-room+1) + " more"})
}

func (s Screen) title(snapshot *watch.Snapshot) string {
	right := fmt.Sprintf("  last %.0f s, to %s UTC  q quits", snapshot.Covers.Seconds(), snapshot.At.UTC().Format(time.TimeOnly))
	const left = "tokentape watch "
	room := max(s.Width-len(left)-len(right), 8)
	return left + runewidth.FillRight(printable.Tail(printable.Line(s.Folder), room-1), room) + right
}

// panelOf takes a table whose first row is its header, and a level for each of the others.
func panelOf(t table, levels []string) panel {
	lines := t.lines()
	p := panel{heading: lines[0]}
	for i, line := range lines[1:] {
		p.lines = append(p.lines, screenLine{line, levels[i]})
	}
	return p
}

func (s Screen) figuresPanel(snapshot *watch.Snapshot) panel {
	const figuresWidth = 62
	nameRoom := max(s.Width-figuresWidth-1, 8)
	t := table{align: "lrrrrrrr"}
	t.add(printable.Head(printable.Line(strings.Join(snapshot.GroupBy, ",")), nameRoom), "req/s", "failed", "gave up", "TTFT p50", "p99 ms", "TPOT ms", "tok/s")
	perSecond := func(n int64) *float64 { return new(float64(n) / snapshot.Covers.Seconds()) }
	groups := snapshot.Groups
	if len(groups) != 1 {
		groups = append([]watch.Figures{snapshot.All}, groups...)
	}
	var levels []string
	for _, g := range groups {
		tokens := unknown
		if g.OutputTokens != nil {
			tokens = figure(perSecond(*g.OutputTokens))
		}
		t.add(printable.Tail(printable.Line(g.Name), nameRoom), figure(perSecond(g.Requests.Total)), printable.Number(g.Requests.Failed),
			printable.Number(g.Requests.Cancelled), figure(g.TTFT.P50), figure(g.TTFT.P99), figure(g.TPOT.P50), tokens)
		level := ""
		if g.Requests.Failed > 0 {
			level = "error"
		}
		levels = append(levels, level)
	}
	p := panelOf(t, levels)
	if cut := snapshot.All.Requests.Interrupted; snapshot.Lost > 0 || cut > 0 {
		lost := fmt.Sprintf("Recording is incomplete: %s, and %s cut off.", printable.Count(snapshot.Lost, "gap"), printable.Count(cut, "request"))
		p.lines = slices.Insert(p.lines, 1, screenLine{lost, "warning"})
	}
	return p
}

func (s Screen) openPanel(snapshot *watch.Snapshot) panel {
	const worryingSilence = 10 * time.Second
	t := table{align: "lrrl"}
	t.add("Open: "+printable.Number(len(snapshot.Open)), "age", "last token", "model")
	var levels []string
	// No more can be shown, and the count is in the heading.
	shown := snapshot.Open[:min(len(snapshot.Open), s.Height)]
	for _, r := range shown {
		last := "none yet"
		if r.HasOutput {
			last = shortSeconds(r.Silence) + " ago"
		}
		t.add(printable.Line(printable.Head(r.Name(), 26)), shortSeconds(r.Age), last, word(r.Model))
		level := ""
		if r.Silence >= worryingSilence {
			level = "warning"
		}
		levels = append(levels, level)
	}
	p := panelOf(t, levels)
	p.lines = append(p.lines, make([]screenLine, len(snapshot.Open)-len(shown))...)
	return p
}

func shortSeconds(d time.Duration) string {
	if d < 100*time.Second {
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	return d.Round(time.Second).String()
}

func findingsPanel(snapshot *watch.Snapshot) panel {
	if len(snapshot.Findings) == 0 {
		return panel{}
	}
	t := table{align: "lrll"}
	t.add("Findings, 10 min", "n", "last at", "in")
	var levels []string
	for _, f := range snapshot.Findings {
		t.add(f.ID, printable.Number(f.Count), f.At.UTC().Format(time.TimeOnly), printable.Line(f.Last.Name()))
		levels = append(levels, f.Level)
	}
	return panelOf(t, levels)
}

func episodesPanel(snapshot *watch.Snapshot) panel {
	if len(snapshot.Episodes) == 0 {
		return panel{}
	}
	p := panel{heading: "Episodes (tokentape explain has the evidence)"}
	for _, e := range snapshot.Episodes {
		start := time.Unix(0, e.StartUnixNS).UTC().Format(time.TimeOnly)
		p.lines = append(p.lines, screenLine{start + " " + e.Cause + ": " + e.Harm(), "warning"})
		if e.Culprit != nil {
			p.lines = append(p.lines, screenLine{text: "         culprit: " + printable.Line(*e.Culprit)})
		}
	}
	return p
}
