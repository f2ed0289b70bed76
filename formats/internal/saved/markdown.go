package saved

import (
	"slices"

	"github.com/tokentape/tokentape/formats/internal/source"
)

// Markdown is a text with a tape, a HAR, a cassette or a nock recording in a code fence.
var Markdown = source.Format{Recognises: hasFencedRecording, Read: readFences}

// fencedPaste is a paste whose surrounding text has been taken away already.
var fencedPaste = source.Format{
	Recognises: isPaste,
	Read: func(f *source.File, sink *source.Sink) error {
		var p paste
		p.mended[surroundingText] = true
		return p.read(f, sink)
	},
}

func recordings() []source.Format { return []source.Format{TextTape, HAR, Cassette, Nock} }

// formatOf returns the position of the first format that recognises f, or -1.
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
	formats := append(recordings(), CurlTrace, Grpcurl, fencedPaste)
	for block := range source.Fenced(text) {
		i := formatOf(block, formats)
		if i < 0 {
			continue
		}
		damage := formats[i].Read(block, sink)
		if damage != nil && !sink.Damage(damage) {
			break
		}
	}
	return err
}
