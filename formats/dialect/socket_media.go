package dialect

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tokentape/tokentape/formats/jsonview"
)

// A Sound is the audio in a message.
type Sound struct {
	Bytes int
	// BytesPerSecond is 0 if the format is not known.
	BytesPerSecond int
}

// Duration returns how long the sound plays, if that is known.
func (s Sound) Duration() (time.Duration, bool) {
	if s.BytesPerSecond == 0 {
		return 0, false
	}
	return time.Duration(s.Bytes) * time.Second / time.Duration(s.BytesPerSecond), true
}

// Both APIs speak in 16-bit mono samples at 24 kHz unless they say otherwise.
const (
	defaultSampleRate  = 24000
	pcmSampleSize      = 2
	g711BytesPerSecond = 8000
)

// rateInName finds the sample rate in "audio/pcm;rate=16000" and in Azure's "pcm16_16000hz".
var rateInName = regexp.MustCompile(`(?:rate=|_)(\d{4,6})`)

// bytesPerSecond returns the speed at which a format plays, or 0 if it is not known.
func bytesPerSecond(format string, sampleRate int) int {
	format = strings.ToLower(format)
	switch {
	case strings.HasPrefix(format, "g711") || format == "audio/pcmu" || format == "audio/pcma":
		return g711BytesPerSecond
	case !strings.HasPrefix(format, "pcm16") && !strings.HasPrefix(format, "audio/pcm") && !strings.HasPrefix(format, "audio/l16"):
		return 0
	}
	if match := rateInName.FindStringSubmatch(format); match != nil {
		sampleRate, _ = strconv.Atoi(match[1])
	}
	return pcmSampleSize * max(sampleRate, 0)
}

// decodedSize returns how many bytes a string in base64 stands for.
func decodedSize(encoded value) int { return len(bytes.TrimRight(encoded.Bytes(), "=")) * 3 / 4 }

// spelledEither gets a member that protobuf's JSON may spell in two ways.
func spelledEither(object value, camelCase, snakeCase string) value {
	return object.Get(camelCase).Or(object.Get(snakeCase))
}

// MediaIn returns the strings of a socket's message that are sound or images in base64, in the order of their bytes.
func MediaIn(message jsonview.Value) []jsonview.Value {
	media := []value{message.Get("audio")}
	if kind := message.Get("type").Bytes(); bytes.HasSuffix(kind, []byte("audio.delta")) {
		media = append(media, message.Get("delta"))
	}
	for _, part := range message.Get("item").Get("content").Elements() {
		media = append(media, part.Get("audio"))
	}

	input := spelledEither(message, "realtimeInput", "realtime_input")
	media = append(media, input.Get("audio").Get("data"), input.Get("video").Get("data"))
	for _, chunk := range spelledEither(input, "mediaChunks", "media_chunks").Elements() {
		media = append(media, chunk.Get("data"))
	}
	for _, part := range message.Get("serverContent").Get("modelTurn").Get("parts").Elements() {
		media = append(media, part.Get("inlineData").Get("data"))
	}

	media = slices.DeleteFunc(media, func(v value) bool { return !v.HasText() })
	slices.SortFunc(media, func(a, b value) int {
		startOfA, _ := a.Span()
		startOfB, _ := b.Span()
		return startOfA - startOfB
	})
	return media
}

// WithoutMedia returns a copy of a socket's message in which a note stands for each sound or image.
func WithoutMedia(data []byte, message jsonview.Value) []byte {
	var short []byte
	copied := 0
	for _, encoded := range MediaIn(message) {
		start, end := encoded.Span()
		short = append(short, data[copied:start]...)
		short = fmt.Appendf(short, `"(%d bytes)"`, decodedSize(encoded))
		copied = end
	}
	return append(short, data[copied:]...)
}

// IsOnlyMedia reports whether a client's message only passes on what its microphone or camera took in.
func IsOnlyMedia(message jsonview.Value) bool {
	input := spelledEither(message, "realtimeInput", "realtime_input")
	return message.Get("type").Is("input_audio_buffer.append") || input.Len() == 1 && len(MediaIn(message)) > 0
}

// SpokenPiece returns what a server's message adds to the transcript of the user's speech.
func SpokenPiece(message jsonview.Value) jsonview.Value {
	if message.Get("type").Is("conversation.item.input_audio_transcription.delta") {
		return message.Get("delta")
	}
	return message.Get("serverContent").Get("inputTranscription").Get("text")
}
