package html

import (
	"slices"
	"time"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
)

const (
	maxMarks      = 400
	textLength    = 2000
	messageLength = 400
)

// A trace is what happened inside one request.
type trace struct {
	// Chunks is how many there were. Beyond maxMarks, a mark stands for several.
	Chunks int `json:"chunks"`
	// For each mark: the microseconds since the last if the stream is timed, its bytes, and one of the kinds below.
	Gaps  []int64 `json:"gaps,omitempty"`
	Bytes []int   `json:"bytes,omitempty"`
	Kinds string  `json:"kinds"`
	// Pauses are the silences after the first output, from and to in milliseconds.
	Pauses   [][2]float64 `json:"pauses,omitempty"`
	Evidence []evidence   `json:"evidence,omitempty"`
	Passages []namedText  `json:"passages,omitempty"`
}

type namedText struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// The kinds of mark. Where several apply, the greatest wins.
const (
	noOutput  byte = '0'
	reasoning byte = '1'
	toolCall  byte = '2'
	answer    byte = '3'
)

func newTrace(s *stream.Stream, text bool) *trace {
	first, last := 0, len(s.Chunks)
	if s.Inference != nil { // the chunks may be shared with other inferences
		last = 0
		if len(s.Events) > 0 {
			first, last = int(s.Events[0].Chunk), int(s.Events[len(s.Events)-1].Chunk)+1
		}
	}
	marks := marksOf(s, first, last)
	t := &trace{Chunks: len(marks), Pauses: pausesOf(s), Evidence: evidenceOf(s, text)}
	var before time.Duration
	var kinds []byte
	for _, m := range thinned(marks) {
		if s.Timed {
			t.Gaps = append(t.Gaps, m.at.Microseconds()-before.Microseconds())
		}
		t.Bytes = append(t.Bytes, m.bytes)
		kinds = append(kinds, m.kind)
		before = m.at
	}
	t.Kinds = string(kinds)
	if text {
		t.Passages = passagesOf(s)
	}
	return t
}

type mark struct {
	at    time.Duration
	bytes int
	kind  byte
}

// marksOf describes the chunks from first up to last.
func marksOf(s *stream.Stream, first, last int) []mark {
	marks := make([]mark, len(s.Chunks))
	for i, c := range s.Chunks {
		marks[i] = mark{c.Offset.Duration - s.Origin, len(c.Data), noOutput}
	}
	for _, o := range s.Outputs {
		kind := answer
		if channel := s.Channels[o.Channel].Type; channel.IsReasoning() {
			kind = reasoning
		} else if channel == dialect.Arguments {
			kind = toolCall
		}
		if i := int(s.Events[o.Event].Chunk); i < len(marks) {
			marks[i].kind = max(marks[i].kind, kind)
		}
	}
	return marks[min(first, len(marks)):min(last, len(marks))]
}

// thinned joins neighbouring marks until there are about maxMarks. Those on
// both sides of a gap that would show on the page stay, so silences keep their length.
func thinned(marks []mark) []mark {
	if len(marks) <= maxMarks {
		return marks
	}
	every := len(marks)/(maxMarks/2) + 1
	visible := (marks[len(marks)-1].at - marks[0].at) / (maxMarks / 4)
	followsGap := func(i int) bool { return marks[i].at-marks[i-1].at > visible }
	var out []mark
	var joined mark
	for i, m := range marks {
		joined = mark{m.at, joined.bytes + m.bytes, max(joined.kind, m.kind)}
		if i%every == 0 || i == len(marks)-1 || len(out) < maxMarks && (followsGap(i) || followsGap(i+1)) {
			out = append(out, joined)
			joined = mark{}
		}
	}
	return out
}

func pausesOf(s *stream.Stream) (pauses [][2]float64) {
	for _, silence := range s.Silences() {
		pauses = append(pauses, [2]float64{milliseconds(silence.From), milliseconds(silence.To)})
	}
	return pauses
}

func milliseconds(d time.Duration) float64 { return rounded(d.Seconds() * 1000) }

func passagesOf(s *stream.Stream) []namedText {
	passages := []namedText{
		{"Prompt", s.Prompt()},
		{"Reasoning", s.Text(0, dialect.ChannelType.IsReasoning)},
		{"Output", s.Text(0, stream.IsText)},
		{"Refusal", s.Text(0, func(t dialect.ChannelType) bool { return t == dialect.Refusal })},
		{"Tool arguments", s.Text(0, func(t dialect.ChannelType) bool { return t == dialect.Arguments })},
	}
	for i := range passages {
		passages[i].Text = passage(passages[i].Text, textLength)
	}
	return slices.DeleteFunc(passages, func(p namedText) bool { return p.Text == "" })
}
