package watch

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/streamtest"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/journal"
	"github.com/tokentape/tokentape/formats/tape"
)

// A writtenJournal stands in for a recorder's.
type writtenJournal struct {
	t      *testing.T
	file   *os.File
	marker journal.Marker
	seqs   map[string]int64
}

func segment(n int) string { return journal.SegmentName(time.Unix(1e9, 0), "r", n) }

func newJournal(t *testing.T, dir, segment string) *writtenJournal {
	file, err := os.Create(filepath.Join(dir, segment+journal.Extension))
	if err != nil || journal.Lock(file) != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	j := &writtenJournal{t, file, journal.NewMarker(), map[string]int64{}}
	_, _ = file.Write(j.marker.Header(segment))
	return j
}

func (j *writtenJournal) write(id string, kind journal.Kind, at time.Duration, data string) {
	_, _ = j.file.Write(j.marker.Append(nil, journal.Record{Kind: kind, Exchange: []byte(id), Seq: j.seqs[id], Offset: at, Data: []byte(data)}))
	j.seqs[id]++
}

func (j *writtenJournal) begin(id, model string, ago time.Duration) {
	j.write(id, journal.Request, 0, fmt.Sprintf(`{"start_unix_ns":%d,"method":"POST","target":"/v1/chat/completions"}`, time.Now().Add(-ago).UnixNano()))
	j.write(id, journal.RequestChunk, 0, `{"stream":true,"model":`+streamtest.Quoted(model)+`,"messages":[]}`)
	j.write(id, journal.Response, 0, `{"status":200}`)
}

func (j *writtenJournal) say(id string, at time.Duration) {
	j.write(id, journal.Chunk, at, streamtest.SSE(streamtest.ChatPieces(fmt.Sprint(" word", at))...)[0])
}

func (j *writtenJournal) end(id string, at time.Duration) {
	j.write(id, journal.Chunk, at, strings.Join(streamtest.SSE(streamtest.ChatFinish("stop"), "[DONE]"), ""))
	j.write(id, journal.End, at, `{"outcome":"complete"}`)
}

func (j *writtenJournal) whole(id string) {
	j.begin(id, "m", 0)
	j.say(id, time.Millisecond)
	j.end(id, 2*time.Millisecond)
}

// seal writes the exchanges that have ended, or else all of them, and removes the journal.
func (j *writtenJournal) seal(onlyEnded bool) {
	data, _ := os.ReadFile(j.file.Name())
	var sealed bytes.Buffer
	writer := tape.NewParquetWriter(&sealed, "")
	for x, err := range tape.ReadJournal(bytes.NewReader(data), int64(len(data)), onlyEnded) {
		if err != nil || !x.Open && writer.Write(x) != nil {
			j.t.Fatal(err)
		}
	}
	path := strings.TrimSuffix(j.file.Name(), journal.Extension) + journal.SealedExtension
	if writer.Close() != nil || os.WriteFile(path, sealed.Bytes(), 0o600) != nil || os.Remove(j.file.Name()) != nil {
		j.t.Fatal("could not seal")
	}
}

type watched struct {
	*Watcher
	t    *testing.T
	seen []string
}

func watching(t *testing.T, dir string, options Options) *watched {
	source := run.Source{Paths: []string{dir}, Input: input.Options{Notify: func(n input.Notice) { t.Error(n.Text) }}}
	w, err := New(t.Context(), source, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Close)
	return &watched{Watcher: w, t: t}
}

// await polls until just these have been seen.
func (w *watched) await(want ...string) {
	w.t.Helper()
	ended := func(r *analyze.Request) { w.seen = append(w.seen, r.Name()+" "+string(r.Result)) }
	w.Poll(ended)
	for deadline := time.Now().Add(10 * time.Second); len(w.seen) < len(want) && time.Now().Before(deadline); w.Poll(ended) {
		time.Sleep(10 * time.Millisecond)
	}
	if !slices.Equal(w.seen, want) {
		w.t.Fatalf("saw %q, want %q", w.seen, want)
	}
	w.seen = nil
}

func TestEachRequestIsSeenOnceWhateverBecomesOfItsJournal(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "later")
	w := watching(t, dir, Options{})
	w.await()
	_ = os.Mkdir(dir, 0o700)

	first := newJournal(t, dir, segment(1))
	first.whole("live")
	first.begin("long", "m", 0)
	w.await("live ok")

	first.whole("just before sealing")
	late := newJournal(t, dir, journal.Late(segment(1)))
	late.begin("long", "m", 0)
	first.seal(true)
	w.await("just before sealing ok")
	late.say("long", time.Second)
	late.end("long", time.Second)
	late.seal(true)
	w.await("long ok")

	missed := newJournal(t, dir, segment(2))
	missed.whole("between two polls")
	missed.seal(true)
	w.await("between two polls ok")

	crashed := newJournal(t, dir, segment(3))
	crashed.whole("before the crash")
	crashed.begin("in the crash", "m", 0)
	w.await("before the crash ok")
	_ = crashed.file.Close()
	w.await("in the crash interrupted")
	crashed.seal(false)
	newJournal(t, dir, segment(4)).whole("after the restart")
	w.await("after the restart ok")
}

func TestWhatEndedBeforeTheStartIsOnlyHistory(t *testing.T) {
	dir := t.TempDir()
	j := newJournal(t, dir, segment(1))
	j.begin("old", "m", 10*time.Second)
	j.end("old", time.Second)
	watching(t, dir, Options{}).await()

	metrics := new(Metrics)
	w := watching(t, dir, Options{ForSnapshots: true, Metrics: metrics})
	w.await("old ok")
	if s := w.Snapshot(); s.All.Requests.OK != 1 || strings.Contains(scrape(metrics), "tokentape_requests_total") {
		t.Errorf("%+v\n%s", s.All, scrape(metrics))
	}
}

func scrape(m *Metrics) string {
	response := httptest.NewRecorder()
	request := httptest.NewRequest(http.MethodGet, "/metrics", nil)
	request.Header.Set("Accept", "application/openmetrics-text")
	m.Handler().ServeHTTP(response, request)
	text, _ := io.ReadAll(response.Body)
	return string(text)
}

func TestKeepAlivesDoNotHideASilence(t *testing.T) {
	dir := t.TempDir()
	w := watching(t, dir, Options{})
	j := newJournal(t, dir, segment(1))
	for _, id := range []string{"flowing", "stalled", "waiting"} {
		j.begin(id, "m", time.Minute)
	}
	j.say("flowing", time.Second)
	j.say("stalled", 20*time.Second)
	w.await()
	w.Open(nil)
	for i := range 5 {
		j.say("flowing", 59*time.Second+time.Duration(i))
	}
	j.write("stalled", journal.Chunk, 59*time.Second, ": ping\n\n")
	w.await()

	var got []string
	for _, r := range w.Open(nil) {
		got = append(got, fmt.Sprint(r.Exchange, " ", r.HasOutput, " ", r.Silence.Round(20*time.Second)))
	}
	if want := []string{"waiting false 1m0s", "stalled true 40s", "flowing true 0s"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLabelsAreBoundedAndExemplarsNameTheExchange(t *testing.T) {
	dir := t.TempDir()
	metrics := new(Metrics)
	w := watching(t, dir, Options{Metrics: metrics})
	j := newJournal(t, dir, segment(1))
	var want []string
	for n := range 3 * mostGroups {
		id := fmt.Sprint("e", n)
		j.begin(id, fmt.Sprint("model \n\"", n), 0)
		j.say(id, 30*time.Millisecond)
		j.end(id, time.Second)
		want = append(want, id+" ok")
	}
	w.await(want...)
	text := scrape(metrics)
	if series := strings.Count(text, "\ntokentape_ttft_seconds_count{"); series != mostGroups+1 {
		t.Errorf("%d series", series)
	}
	if line := `tokentape_ttft_seconds_bucket{model="other",le="0.05"} 200 # {exchange="e299"} 0.03`; !strings.Contains(text, line) {
		t.Errorf("no %s", line)
	}
}
