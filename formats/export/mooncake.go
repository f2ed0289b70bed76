package export

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"slices"
	"time"

	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/tape"
)

// An Arrival is a request of an exchange, as a workload sees it.
type Arrival struct {
	// Start is zero where there is no wall clock.
	Start                     time.Time
	InputTokens, OutputTokens *int64
}

const (
	blockTokens = 512
	// blockBytes is about as much text as a block has tokens. A tape has the
	// prompt but not its tokens, so shared prefixes are found in the text.
	blockBytes = 4 * blockTokens
	// maxInputTokens keeps a wrong count from asking for endless blocks.
	maxInputTokens = 1 << 26
)

type mooncakeLine struct {
	Timestamp    int64   `json:"timestamp"`
	InputLength  int64   `json:"input_length"`
	OutputLength int64   `json:"output_length"`
	HashIDs      []int64 `json:"hash_ids"`

	start time.Duration
	// blocks are hashes, each of a block and all before it.
	blocks []uint64
}

// A mooncakeWriter holds the lines until Close, since they must be in order of arrival.
type mooncakeWriter struct {
	Options
	out      io.Writer
	seed     maphash.Seed
	lines    []mooncakeLine
	leftOut  int
	relative int // lines that have no wall clock
}

func newMooncakeWriter(w io.Writer, options Options) Writer {
	return &mooncakeWriter{Options: options, out: w, seed: maphash.MakeSeed()}
}

func (w *mooncakeWriter) Write(x *tape.Exchange) error {
	row := new(measured.Row)
	if x.Measured != nil {
		row, _ = measured.Parse(x.Measured) // Measure reports a row that is bad
	}
	for _, a := range w.Measure(x) {
		counted := a.InputTokens != nil && a.OutputTokens != nil && *a.InputTokens <= maxInputTokens
		timed := !a.Start.IsZero() || row.ArrivalMS != nil
		if !counted || !timed {
			w.leftOut++
			continue
		}
		line := mooncakeLine{InputLength: *a.InputTokens, OutputLength: *a.OutputTokens, start: time.Duration(a.Start.UnixNano())}
		if a.Start.IsZero() {
			line.start = time.Duration(*row.ArrivalMS * float64(time.Millisecond))
			w.relative++
		}
		for _, id := range row.PrefixBlocks {
			line.blocks = append(line.blocks, maphash.Comparable(w.seed, id))
		}
		if line.blocks == nil {
			line.blocks = w.hashBlocks(promptOf(x), line.InputLength)
		}
		w.lines = append(w.lines, line)
	}
	return nil
}

// promptOf returns the part of a request that a server can have cached.
func promptOf(x *tape.Exchange) (prompt []byte) {
	body, _ := decoded(x.Request.Headers, []tape.Chunk{{Data: x.RequestBody()}})
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(body, &fields) // without a prompt, nothing is shared
	for _, name := range []string{"tools", "system", "instructions", "systemInstruction", "messages", "contents", "input", "prompt", "inputs", "text", "text_input"} {
		prompt = append(prompt, fields[name]...)
	}
	return prompt
}

func (w *mooncakeWriter) hashBlocks(prompt []byte, tokens int64) []uint64 {
	blocks := make([]uint64, (max(tokens, 0)+blockTokens-1)/blockTokens)
	var hash maphash.Hash
	hash.SetSeed(w.seed)
	if len(prompt) == 0 {
		maphash.WriteComparable(&hash, len(w.lines)) // so that it shares no block with another
	}
	for i := range blocks {
		size := min(len(prompt), blockBytes)
		if i == len(blocks)-1 {
			size = len(prompt)
		}
		_, _ = hash.Write(prompt[:size])
		maphash.WriteComparable(&hash, i)
		blocks[i] = hash.Sum64()
		prompt = prompt[size:]
	}
	return blocks
}

func (w *mooncakeWriter) Close() error {
	switch {
	case len(w.lines) == 0:
		return errors.New("no request has a start time and both token counts, which a Mooncake trace needs; record with usage, or pass --tokenizer")
	case w.relative > 0 && w.relative < len(w.lines):
		return errors.New("some inputs have wall-clock times and some only relative ones; convert them apart")
	case w.leftOut > 0:
		w.Warn(fmt.Sprintf("left out %s that did not end ok, or had no start time or token counts", printable.Count(w.leftOut, "request")))
	}
	slices.SortStableFunc(w.lines, func(a, b mooncakeLine) int { return cmp.Compare(a.start, b.start) })
	// Blocks are numbered as they appear, so the trace tells nothing of their text.
	ids := map[uint64]int64{}
	encoder := json.NewEncoder(w.out)
	for _, line := range w.lines {
		line.Timestamp = (line.start - w.lines[0].start).Round(time.Millisecond).Milliseconds()
		line.HashIDs = []int64{}
		for _, block := range line.blocks {
			if _, known := ids[block]; !known {
				ids[block] = int64(len(ids))
			}
			line.HashIDs = append(line.HashIDs, ids[block])
		}
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return nil
}
