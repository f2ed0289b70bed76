package input

import (
	"errors"
	"strings"

	"github.com/tokentape/tokentape/formats/internal/archive"
	"github.com/tokentape/tokentape/formats/internal/saved"
	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/packets"
	"github.com/tokentape/tokentape/formats/store"
)

// formats are the kinds of file besides Parquet, journals and packet captures. They are tried in
// order, so those that search any text for their signs come last.
var formats = []source.Format{
	saved.Markdown,
	saved.TextTape,
	saved.HAR,
	saved.Cassette,
	saved.Nock,
	archive.VLLM,
	archive.SGLang,
	archive.AIPerfRecords,
	archive.AIPerfRaw,
	archive.AIPerfSummary,
	archive.GenAIPerf,
	archive.GenAIBench,
	archive.InferencePerf,
	archive.InferencePerfSummary,
	archive.GuideLLM,
	archive.LLMPerf,
	archive.Mooncake,
	saved.BinaryBody,
	saved.CurlTrace,
	saved.Grpcurl,
	saved.Paste,
	saved.NodeBuffers,
}

func readOther(stored store.File, path string, peek source.Peek, keyLog string) (exchanges, error) {
	file, err := source.Open(stored, stored.Size())
	switch {
	case err != nil:
		return nil, err
	case strings.TrimSpace(file.Head) == "":
		return nil, errors.New("the file is empty; check that whatever wrote it had finished")
	case strings.HasPrefix(file.Head, "PAR1"):
		return nil, store.ErrCompressedParquet
	}
	if captures := packets.Format(keyLog); captures.Recognises(file) {
		return captures.Exchanges(file), nil
	}
	for _, format := range formats {
		if format.Recognises(file) {
			if format.At != nil {
				format = format.At(path, peek)
			}
			return format.Exchanges(file), nil
		}
	}
	return nil, errors.New("not a tape, a model's response, a recording or a benchmark result; tokentape convert --help lists what can be read")
}
