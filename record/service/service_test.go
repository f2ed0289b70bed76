package service

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record"
)

func TestUpstreamsAreReadAsPeopleTypeThem(t *testing.T) {
	for _, c := range []struct{ flag, url, shown, provider string }{
		{"127.0.0.1:8000", "http://127.0.0.1:8000", "http://127.0.0.1:8000", ""},
		{"OpenAI=https://me:pass@host/v1?key=k", "https://me:pass@host/v1?key=k", "https://host/v1?key=[redacted]", "openai"},
		{"ollama=http://127.0.0.1:11434/v1/", "http://127.0.0.1:11434", "http://127.0.0.1:11434/v1/", "ollama"},
	} {
		got, err := ParseUpstream(c.flag)
		if err != nil || got.URL != c.url || got.String() != c.shown || got.Provider.Name != c.provider {
			t.Errorf("%s: got %#v, %v", c.flag, got, err)
		}
	}
}

func TestANameMustBeAProvidersOnlyIfThereIsACommand(t *testing.T) {
	for want, flags := range map[string][]string{
		"no provider":             {"blue=http://a"},
		"two upstreams are named": {"openai=http://a", "OPENAI=http://b"},
	} {
		if _, err := ParseUpstreams(flags, true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q with a command: %v", flags, err)
		}
		if got, err := ParseUpstreams(flags, false); err != nil || got[0].URL != "http://a" {
			t.Errorf("%q without a command: %v, %v", flags, got, err)
		}
	}
}

func TestFarewellTellsOfEveryLossAndWhereTheTapeIs(t *testing.T) {
	all := record.Options{SampleRate: 1}
	for _, c := range []struct {
		stats   record.Stats
		options record.Options
		want    string
	}{
		{record.Stats{}, all, "Nothing was recorded. Why not?"},
		{record.Stats{}, record.Options{SampleRate: 0.1}, "--sample"},
		{record.Stats{LostExchanges: 2, LostBytes: 3000}, all, "Nothing was recorded. 2 exchanges passed unrecorded. The tape lacks 3.0 kB"},
		{record.Stats{Exchanges: 5, Outcomes: map[tape.Outcome]int64{tape.Interrupted: 1}}, all, "Recorded 5 exchanges in 'my tapes'. The recording of 1 stops short."},
		{record.Stats{Exchanges: 1, UploadedFiles: 1}, record.Options{Upload: "s3://b/p", DeleteUploaded: true}, "tokentape analyze s3://b/p"},
	} {
		if got := farewell(c.stats, Config{Out: "my tapes", Recorder: c.options}, "Why not?"); !strings.Contains(got, c.want) {
			t.Errorf("no %q in %q", c.want, got)
		}
	}
}

func TestALogThatNobodyReadsDropsLinesAndSaysSo(t *testing.T) {
	in, out, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	c := newConsole(out, false, false)
	for range 5000 { // far more than the pipe and the queue hold
		c.logger.Info(strings.Repeat("x", 200))
	}
	printed := make(chan []byte)
	go func() {
		text, _ := io.ReadAll(in)
		printed <- text
	}()
	// The warning is queued when the queue runs empty, so it can come after a flush.
	for c.dropped.Load() > 0 {
		c.flush()
	}
	c.flush()
	c.flush()
	_ = out.Close()
	if text := string(<-printed); !strings.Contains(text, "log lines were dropped") {
		t.Errorf("the log ends with %q", text[len(text)-300:])
	}
}
