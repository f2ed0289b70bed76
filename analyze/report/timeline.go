package report

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/kserve"
	"github.com/tokentape/tokentape/formats/printable"
)

// A timeline longer than fullTimeline keeps only its ends and what is near a finding.
const (
	fullTimeline = 120
	keptAtEnds   = 20
	keptNear     = 3
)

func (v viewer) timeline(g generation) {
	s := g.stream
	if len(s.Events) == 0 || !s.Streamed {
		return
	}
	found := map[int][]analyze.Evidence{}
	for _, evidence := range g.Evidence {
		if evidence.Event != nil && (v.all || checkOf(evidence).Level != noteLevel) {
			found[*evidence.Event] = append(found[*evidence.Event], evidence)
		}
	}
	said := v.describeEvents(s)

	rows := table{align: "rrrr"}
	rows.add("ms", "gap", "chunk", "event")
	texts := []string{""}
	for i := 0; i < len(s.Events); i++ {
		if skipped := v.skippable(len(s.Events), i, found); skipped > 1 {
			rows.add("", "", "", "…")
			texts = append(texts, v.style.dim(printable.Count(skipped, "event")+" left out; --all shows them"))
			i += skipped - 1
			continue
		}
		rows.add(eventCells(s, i)...)
		if len(said[i]) == 0 {
			said[i] = []string{v.style.dim(labelOf(s, i))}
		}
		texts = append(texts, strings.Join(said[i], "; "))
		for _, evidence := range found[i] {
			rows.add("", "", "", "^")
			texts = append(texts, v.style.title(checkOf(evidence))+": "+printable.Line(evidence.Message))
		}
	}
	if !s.Timed {
		for i := range rows.rows {
			rows.rows[i] = rows.rows[i][3:]
		}
	}
	v.heading("Timeline")
	for i, line := range rows.lines() {
		fmt.Fprintln(v.w, strings.TrimRight("  "+v.style.dim(line)+"  "+texts[i], " "))
	}
}

// skippable returns how many events from the i'th on may be left out.
func (v viewer) skippable(events, i int, found map[int][]analyze.Evidence) int {
	if v.all || events <= fullTimeline || i < keptAtEnds {
		return 0
	}
	end := events - keptAtEnds
	for event := range found {
		if event+keptNear >= i {
			end = min(end, event-keptNear)
		}
	}
	return end - i
}

func eventCells(s *stream.Stream, i int) []string {
	e, gap := s.Events[i], ""
	if i > 0 && e.Chunk != s.Events[i-1].Chunk {
		gap = "+" + preciseMS(e.At-s.Events[i-1].At)
	}
	return []string{preciseMS(e.At), gap, fmt.Sprint(e.Chunk), strconv.Itoa(i)}
}

// describeEvents says what each event added, if anything.
func (v viewer) describeEvents(s *stream.Stream) [][]string {
	said := make([][]string, len(s.Events))
	say := func(event int, choice int32, text string) {
		if len(s.Choices) > 1 {
			text = fmt.Sprintf("choice %d %s", choice, text)
		}
		said[event] = append(said[event], text)
	}
	for _, o := range s.Outputs {
		if o.Piece < 0 {
			c := s.Channels[o.Channel]
			say(int(o.Event), c.Choice, "call "+printable.Line(c.Call.Name))
		}
	}
	for _, audio := range s.Audio {
		text := "audio, " + printable.Count(audio.Bytes, "byte")
		if length, known := audio.Duration(); known {
			text = "audio, " + preciseMS(length) + " ms"
		}
		say(audio.Event, 0, text)
	}
	for _, c := range s.Channels {
		if c.Type == dialect.Unreadable && len(s.Audio) > 0 {
			continue
		}
		for i, event := range c.Events {
			say(int(event), c.Choice, v.piece(c, i))
		}
	}
	for _, t := range s.Tensors {
		if t.Name != "text_output" {
			said[t.Event] = append(said[t.Event], v.tensor(t.Tensor))
		}
	}
	for _, c := range s.Choices {
		if c.FinishEvent != stream.NoEvent {
			say(c.FinishEvent, c.Index, strings.TrimSpace("finish "+printable.Line(c.Reason)))
		}
	}
	if tokens, known := s.Usage.Get(dialect.Output); known {
		said[s.Usage.Event] = append(said[s.Usage.Event], "usage, "+printable.Count(tokens, "output token"))
	}
	if s.Terminator != stream.NoEvent {
		said[s.Terminator] = append(said[s.Terminator], "end")
	}
	return said
}

// piece shows a piece, with the part that only repeats set apart from what is new.
func (v viewer) piece(c *stream.Channel, i int) string {
	text := string(c.Pieces.At(i))
	split := 0
	if c.Fresh != nil {
		split = len(text) - c.Fresh[i]
	}
	for split > 0 && split < len(text) && !utf8.RuneStart(text[split]) {
		split--
	}
	repeated, fresh := text[:split], text[split:]
	if !v.all {
		repeated, fresh = printable.Tail(repeated, 30), printable.Head(fresh, 100)
	}
	if repeated == "" {
		return c.Type.String() + " " + printable.Quote(fresh)
	}
	return c.Type.String() + " " + v.style.dim("again "+printable.Quote(repeated)+" then") + " " + printable.Quote(fresh)
}

var eventName = regexp.MustCompile(`(?m)^event: ?([\w.-]{1,60})|"(?:event_)?type": ?"([\w.-]{1,60})"|:event-type\x07\x00.([a-zA-Z]{1,60})`)

// labelOf names an event that added nothing.
func labelOf(s *stream.Stream, event int) string {
	raw := s.Raw(event)
	switch role := s.Events[event].Role; role {
	case stream.Ping:
		return "ping"
	case stream.Sentinel:
		return dialect.Done
	case stream.Ignored:
		return "ignored: " + printable.Line(printable.Tail(string(bytes.TrimSpace(raw)), 80))
	}
	if name := eventName.FindSubmatch(raw); name != nil {
		return string(bytes.Join(name[1:], nil))
	}
	if name := liveSignal.FindSubmatch(raw); name != nil {
		return string(name[1])
	}
	if bytes.Contains(raw, []byte(`"role"`)) {
		return "role, no output"
	}
	return "no output"
}

// shownValues is how many of a tensor's values are shown by default.
const shownValues = 16

func (v viewer) tensor(t *kserve.Tensor) string {
	var values []string
	for i := 0; i < t.Len(); i++ {
		if left := t.Len() - shownValues; !v.all && left > 0 && i == shownValues*3/4 {
			values = append(values, fmt.Sprintf("… %s more; --all shows them …", printable.Number(left)))
			i += left
		}
		values = append(values, v.tensorValue(t, i))
	}
	shape := strings.ReplaceAll(fmt.Sprint(t.Shape), " ", ",")
	return fmt.Sprintf("%s %s %s = [%s]", printable.Line(t.Name), printable.Line(t.Datatype), shape, strings.Join(values, ", "))
}

func (v viewer) tensorValue(t *kserve.Tensor, i int) string {
	switch value := t.At(i).(type) {
	case string:
		if !v.all {
			value = printable.Head(value, 200)
		}
		return printable.Quote(value)
	case float64:
		if t.Datatype != "FP64" {
			return strconv.FormatFloat(value, 'g', -1, 32)
		}
	}
	return fmt.Sprint(t.At(i))
}
