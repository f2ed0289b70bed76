package saved

import (
	"slices"

	"github.com/tokentape/tokentape/formats/internal/source"
)

// Markdown is a text with a tape, a HAR or a cassette in a code fence.
var Markdown = source.Format{Recognises: hasFencedRecording, Read: readFences}

func recordings() []source.Format { return []source.Format{TextTape, HAR, Cassette} }

func formatOf(f *source.File, formats []source.Format) int {
	return slices.IndexFunc(formats, func(format source.Format) bool { return format.Recognises(f) })
}

func hasFencedRecording(f *source.File) bool {
	for block := range source.Fenced(f.Head) {
		if formatOf(block, recordings()) >= 0 {
			return true
		}
	}
	return false
}

func readFences(f *source.File, sink *source.Sink) error {
	text, err := f.Whole()
	sink.Notef("mended what pasting did: left out the text around the code fences")
	formats := append(recordings(), CurlTrace, Grpcurl, Paste)
	for block := range source.Fenced(text) {
		if i := formatOf(block, formats); i >= 0 {
			if err := formats[i].Read(block, sink); err != nil && !sink.Damage(err) {
				break
			}
		}
	}
	return err
}
