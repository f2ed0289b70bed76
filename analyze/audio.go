package analyze

import (
	"github.com/tokentape/tokentape/analyze/internal/stats"
	"github.com/tokentape/tokentape/analyze/stream"
)

// Audio describes a spoken answer on a WebSocket, in milliseconds.
type Audio struct {
	// TTFA is the time to the first audio.
	TTFA *float64 `json:"ttfa_ms"`
	// Length is how long the audio plays.
	Length *float64 `json:"length_ms"`
	// Dry is how long a player would have had nothing to play, if it began with the first audio.
	Dry *float64 `json:"dry_ms"`
}

func audioOf(s *stream.Stream) *Audio {
	if len(s.Audio) == 0 {
		return nil
	}
	length, dry, known := s.Playback()
	return &Audio{
		TTFA:   ifKnown(milliseconds(s.Events[s.Audio[0].Event].At), s.Timed && s.StartKnown()),
		Length: ifKnown(milliseconds(length), known),
		Dry:    ifKnown(milliseconds(dry), known && s.Timed),
	}
}

// AudioFigures are of all the spoken answers, however they ended: a listener is most likely to interrupt one that stutters.
type AudioFigures struct {
	TTFA Distribution `json:"ttfa_ms"`
	Dry  Distribution `json:"dry_ms"`
}

// audioSamples collects the samples of AudioFigures.
type audioSamples struct {
	seen      bool
	ttfa, dry stats.Distribution
}

func (a *audioSamples) add(audio *Audio, limit int) {
	if audio == nil {
		return
	}
	a.seen = true
	a.ttfa.Limit, a.dry.Limit = limit, limit
	a.ttfa.AddKnown(audio.TTFA)
	a.dry.AddKnown(audio.Dry)
}

func (a *audioSamples) figures(percentiles []float64) *AudioFigures {
	if !a.seen {
		return nil
	}
	return &AudioFigures{distributionOf(&a.ttfa, percentiles...), distributionOf(&a.dry, percentiles...)}
}
