package saved

import (
	"errors"
	"regexp"

	"github.com/tokentape/tokentape/formats/internal/source"
)

// NodeBuffers is what console.log makes of a body's reads. It is recognised only to say why it cannot be read.
var NodeBuffers = source.Format{
	Recognises: func(f *source.File) bool { return shortenedBuffer.MatchString(f.Head) },
	Read: func(*source.File, *source.Sink) error {
		return errors.New("console.log shows only the first 50 bytes of each Buffer, where chunk.toString() would show all")
	},
}

var shortenedBuffer = regexp.MustCompile(`<Buffer [0-9a-f ]+\.\.\. \d+ more bytes?>`)
