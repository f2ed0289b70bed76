package demo

import (
	"path/filepath"
	"time"

	"github.com/tokentape/tokentape/analyze/explain/simulated"
	"github.com/tokentape/tokentape/formats/store"
	"github.com/tokentape/tokentape/formats/tape"
)

// WriteIncident adds a tape to dir: the minute before now on a simulated server,
// which one tenant floods. A replay of that would take the minute.
func WriteIncident(dir string, now time.Time) error {
	const length = time.Minute
	run := simulated.Run{
		Seed:    1,
		Start:   now.Add(-length),
		Seconds: length.Seconds(),
		Server:  simulated.Server{Slots: 12, Step: 0.02, PerStream: 0.01, Jitter: 0.1, PrefillRate: 15_000, Chunk: 2048, Latency: 0.005},
		Traffic: simulated.Traffic{Streams: 4, Tenants: []string{"web", "search", "support"}, Prompt: 300, Reply: 60, Spread: 0.4},
		Culprit: "nightly",
	}
	run.Stage("queueing", 0.4, 0.6)

	draft, err := store.Create(filepath.Join(dir, "simulated-incident.parquet"), true)
	if err != nil {
		return err
	}
	defer draft.Discard()
	writer := tape.NewParquetWriter(draft, "")
	for x := range run.Exchanges() {
		if err := writer.Write(x); err != nil {
			return err
		}
	}
	if err := writer.Close(); err != nil {
		return err
	}
	return draft.Publish()
}
