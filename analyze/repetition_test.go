package analyze

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var prose = []string{
	"The ferry leaves at dawn, and it reaches the island well before noon. In the winter the crossing is slow, so that " +
		"the the post is often late. A keeper checks each lamp twice, writes down what he saw, and walks home along the wall.",
	"Утром над рекой стоял густой туман, и паром долго не выходил из гавани. Люди ждали на берегу, пили чай и говорили о погоде.",
	"Το πρωί η θάλασσα ήταν ήρεμη και το πλοίο έφυγε στην ώρα του. Οι επιβάτες κοιτούσαν τα νησιά από μακριά.",
	"في الصباح كان البحر هادئا وغادرت السفينة في موعدها. وقف الناس على الشاطئ ينتظرون البريد والأخبار.",
	"सुबह नदी पर घना कोहरा था और नाव देर से चली। लोग किनारे पर चाय पीते हुए मौसम की बातें करते रहे।",
	"早上 河面 上 有 很 浓 的 雾 ， 渡船 很 久 没有 出发 。 人们 在 岸边 一边 喝茶 ， 一边 慢慢 地 聊 天气 。",
	"朝 の 川 には 深い 霧 が かかって いて 、 船 は なかなか 出ません でした 。 人々 は 岸 で お茶 を 飲み ました 。",
}

// A writer makes up healthy replies.
type writer struct{ *rand.Rand }

func pick[T any](w writer, options ...T) T { return options[w.IntN(len(options))] }

func (w writer) prose() string {
	language := w.IntN(len(prose))
	words := strings.Fields(prose[language])
	var out []string
	for range 2 + w.IntN(10) {
		start := w.IntN(len(words))
		out = append(out, words[start:min(len(words), start+2+w.IntN(6))]...)
	}
	if language >= 5 {
		return strings.Join(out, "")
	}
	return pick(w, "", "", "\n\n", "## ", "**") + strings.Join(out, " ")
}

func (w writer) code() (text string) {
	for range 2 + w.IntN(8) {
		name := pick(w, "total", "total_count", "row", "rows", "self.buffer", "x")
		text += strings.Repeat("    ", w.IntN(4)) + strings.ReplaceAll(pick(w,
			"N = N + 1", "if N is None:", "return N", "for i in range(len(N)):", "N.append(N[-1])", "}", "print(N)", "# ----------"), "N", name) + "\n"
	}
	return text
}

func (w writer) digits() (text string) {
	separator, n, step := pick(w, "", ", ", " ", "\n", " | "), pick(w, 0, 1, 10, 997), pick(w, 0, 1, 11, 100)
	for range 6 + w.IntN(30) {
		text += fmt.Sprint(n, separator)
		n = pick(w, n+step, n+step, n*10%1e9)
	}
	return text
}

func (w writer) loop() string {
	unit := pick(w, "ha", "la ", "very ", "no, ", "-", "=-", "哈", "да ", "I am sorry. ", "again and ", "| --- ", "0", "buffalo ", "\n")
	return pick(w, "", "", "Oh ", w.prose()+" ") + strings.Repeat(unit, 3+w.IntN(40)) + pick(w, "", "!", " "+w.prose())
}

// cut divides text as a server might: into tokens of a few characters or a word,
// and those one to an event or in bursts.
func (w writer) cut(text string) (pieces []string) {
	runes, burst := []rune(text), pick(w, 1, 1, 1, 3, 6)
	for len(runes) > 0 {
		end := 0
		for tokens := 1 + w.IntN(burst); tokens > 0 && end < len(runes); tokens-- {
			limit := end + 1 + w.IntN(9)
			for end++; end < min(limit, len(runes)) && runes[end] != ' '; {
				end++
			}
		}
		pieces, runes = append(pieces, string(runes[:end])), runes[end:]
	}
	return pieces
}

var kindsOfText = map[string]func(writer) string{"prose": writer.prose, "code": writer.code, "digits": writer.digits, "loops": writer.loop}

func TestHealthyStreamsRaiseNothing(t *testing.T) {
	t.Parallel()
	streams := 100_000
	if testing.Short() {
		streams = 2000
	}
	if alarms := falseAlarms(t, 3, streams); len(alarms) > 0 {
		t.Error(strings.Join(alarms, "\n"))
	}
}

// BenchmarkFalseAlarms gives the rate in docs/checks.md. Keep the rules from being fitted to its seed.
func BenchmarkFalseAlarms(b *testing.B) {
	for b.Loop() {
		alarms := falseAlarms(b, 2000, 1_000_000)
		b.Log(strings.Join(alarms, "\n"))
		b.ReportMetric(float64(len(alarms)), "in-a-million")
	}
}

func falseAlarms(t testing.TB, seed uint64, streams int) (alarms []string) {
	a, w := newAnalyzer(t, Options{Text: true}), writer{rand.New(rand.NewPCG(seed, 0))}
	kinds := slices.Sorted(maps.Keys(kindsOfText))
	for i := range streams {
		text := kindsOfText[kinds[i%len(kinds)]](w)
		pieces := w.cut(text)
		if r := a.Requests(chatStream("", chatPieces(pieces...)...))[0]; r.Text != text || len(r.Findings) > 0 {
			alarms = append(alarms, fmt.Sprintf("%q: %v", pieces, r.Findings))
		}
	}
	return alarms
}

func snapshotsAt(pieces []string, isSnapshot func(i int) bool) []string {
	out := slices.Clone(pieces)
	for i := range out {
		if isSnapshot(i) {
			out[i] = strings.Join(pieces[:i+1], "")
		}
	}
	return out
}

var repetitionFaults = []struct {
	name, id string
	inject   func(w writer, pieces []string) []string
}{
	{"snapshots", "cumulative-text", func(_ writer, p []string) []string { return snapshotsAt(p, func(int) bool { return true }) }},
	{"snapshots, then deltas", "mixed-mode", func(_ writer, p []string) []string {
		return snapshotsAt(p, func(i int) bool { return i <= len(p)*2/3 })
	}},
	{"deltas, then snapshots", "mixed-mode", func(w writer, p []string) []string {
		// Leading spaces, one to a piece, are as good snapshots as they are deltas.
		first := slices.IndexFunc(p, func(piece string) bool { return strings.TrimSpace(piece) != "" })
		from := min(first+2+w.IntN(len(p)/2), len(p)-2)
		return snapshotsAt(p, func(i int) bool { return i >= from })
	}},
	{"one snapshot", "mixed-mode", func(_ writer, p []string) []string {
		return snapshotsAt(p, func(i int) bool { return i == len(p)*2/3 })
	}},
	{"the text again", "repeated-final-text", func(_ writer, p []string) []string { return append(slices.Clone(p), strings.Join(p, "")) }},
	{"pairs", "duplicate-event", func(_ writer, p []string) (out []string) {
		for _, piece := range p {
			out = append(out, piece, piece)
		}
		return out
	}},
	{"the last piece again", "overlapping-text", func(_ writer, p []string) []string {
		out := slices.Clone(p)
		for i := 1; i < len(p); i++ {
			out[i] = p[i-1] + p[i]
		}
		return out
	}},
	{"the last five characters again", "overlapping-text", func(_ writer, p []string) []string {
		out := slices.Clone(p)
		for i := 1; i < len(p); i++ {
			before := []rune(out[i-1])
			out[i] = string(before[max(len(before)-5, 0):]) + p[i]
		}
		return out
	}},
}

// TestInjectedFaultsAreNamedAndUndone logs the table in docs/checks.md. A fault
// in text that is itself a loop, or has no letters, often cannot be told from
// the text, so there it is counted and not required.
func TestInjectedFaultsAreNamedAndUndone(t *testing.T) {
	t.Parallel()
	trials := 500
	if testing.Short() {
		trials = 100
	}
	a := newAnalyzer(t, Options{Text: true})
	for _, fault := range repetitionFaults {
		line := []string{fmt.Sprintf("| %s | `%s` |", fault.name, fault.id)}
		for _, kind := range []string{"prose", "code", "digits", "loops"} {
			w, hits := writer{rand.New(rand.NewPCG(4, 0))}, 0
			for range trials {
				var text string
				var pieces []string
				for len(pieces) < 12 {
					text = kindsOfText[kind](w)
					pieces = w.cut(text)
				}
				r := a.Requests(chatStream("", chatPieces(fault.inject(w, pieces)...)...))[0]
				if r.Text == text && faults(r) == fault.id {
					hits++
				}
			}
			line = append(line, fmt.Sprintf(" %.1f%% |", 100*float64(hits)/float64(trials)))
			if (kind == "prose" || kind == "code") && hits < trials*9/10 {
				t.Errorf("%s in %s: %d of %d", fault.name, kind, hits, trials)
			}
		}
		t.Log(strings.Join(line, ""))
	}
}

func TestRepetitionLeavesTheMetricsRight(t *testing.T) {
	pieces := strings.SplitAfter("An owl turns its head because its eyes cannot move.", " ")
	usage := fmt.Sprintf(`{"choices":[],"usage":{"completion_tokens":%d}}`, len(pieces))
	for _, fault := range []int{0, 4} {
		r := analyse(t, chatStream("", append(chatPieces(repetitionFaults[fault].inject(writer{}, pieces)...), usage)...))
		if *r.TPOT != 10 || len(r.ITL) != len(pieces)-1 {
			t.Errorf("%s: TPOT %v from %d gaps", repetitionFaults[fault].name, *r.TPOT, len(r.ITL))
		}
	}
}

// BenchmarkLongStreams shows, by a steady MB/s, that time is linear in a stream's bytes.
func BenchmarkLongStreams(b *testing.B) {
	for _, c := range []struct{ events, fault int }{{1000, -1}, {10_000, -1}, {100_000, -1}, {100_000, 6}, {500, 0}, {5000, 0}, {500, 2}, {5000, 2}} {
		w, name := writer{rand.New(rand.NewPCG(5, 0))}, "healthy"
		var pieces []string
		for len(pieces) < c.events {
			pieces = append(pieces, w.cut(w.prose())...)
		}
		pieces = pieces[:c.events]
		if c.fault >= 0 {
			name, pieces = repetitionFaults[c.fault].id, repetitionFaults[c.fault].inject(w, pieces)
		}
		a, x := newAnalyzer(b, Options{}), chatStream("", chatPieces(pieces...)...)
		b.Run(fmt.Sprint(name, "/", c.events), func(b *testing.B) {
			b.SetBytes(int64(len(x.Body())))
			for b.Loop() {
				a.Requests(x)
			}
		})
	}
}
