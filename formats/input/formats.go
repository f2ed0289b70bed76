package input

import (
	"bytes"
	"errors"
	"io"
	"regexp"

	"github.com/tokentape/tokentape/formats/store"
	"github.com/tokentape/tokentape/formats/tape"
)

// A format is a kind of file, other than Parquet, that holds exchanges.
type format struct {
	recognises func(head []byte) bool
	read       func(io.Reader) exchanges
}

// formats are tried in order.
var formats = []format{
	{textTapeStart.Match, tape.ReadText},
	{bareBodyStart.Match, readBareBody},
}

const headSize = 64 << 10

func readOther(file store.File) (exchanges, error) {
	head, err := io.ReadAll(io.NewSectionReader(file, 0, headSize))
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(head)) == 0 {
		return nil, errors.New("the file is empty; check that whatever wrote it had finished")
	}
	for _, f := range formats {
		if f.recognises(head) {
			return f.read(io.NewSectionReader(file, 0, file.Size())), nil
		}
	}
	return nil, errors.New("not a tape or a saved response; pass a tape, or a body as saved by curl -N")
}

var (
	textTapeStart = regexp.MustCompile(`^\x{feff}?\s*\{[^\n]*"exchange"\s*:`)
	bareBodyStart = regexp.MustCompile(`^\x{feff}?\s*(data:|event:|id:|retry:|:|\{|\[|\x00\x00)`)
)

func readBareBody(r io.Reader) exchanges {
	return func(yield func(*tape.Exchange, error) bool) {
		body, err := io.ReadAll(r)
		if err != nil {
			yield(nil, err)
			return
		}
		yield(&tape.Exchange{
			ID:      "e1",
			Request: tape.Request{Source: "body", Fidelity: tape.Exact},
			Chunks:  []tape.Chunk{{Data: body}},
			End:     tape.End{Outcome: tape.Complete},
		}, nil)
	}
}
