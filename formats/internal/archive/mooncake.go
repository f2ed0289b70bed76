package archive

import (
	"errors"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/measured"
)

// Mooncake is a trace of arrivals and lengths.
var Mooncake = source.Format{
	Recognises: func(f *source.File) bool { return f.Has("timestamp", "input_length", "output_length") },
	Read:       readMooncake,
}

func readMooncake(f *source.File, sink *source.Sink) error {
	run := measured.Run{ID: runID(f.Head), Tool: "mooncake", Lacks: "a workload and not a result, so it has arrivals and lengths but no latency or throughput"}
	f.Records(sink, func(record gjson.Result) error {
		row := &measured.Row{
			Run: run, Result: measured.OK, ArrivalMS: scaled(record.Get("timestamp"), 1), TokenSource: measured.FromBenchmark,
			InputTokens: count(record.Get("input_length")), OutputTokens: count(record.Get("output_length")),
		}
		if row.ArrivalMS == nil || row.InputTokens == nil || row.OutputTokens == nil {
			return errors.New(`it needs numbers for "timestamp", "input_length" and "output_length"`)
		}
		for _, id := range record.Get("hash_ids").Array() {
			row.PrefixBlocks = append(row.PrefixBlocks, id.Int())
		}
		sink.Add(newExchange(row, time.Time{}))
		return nil
	})
	return nil
}
