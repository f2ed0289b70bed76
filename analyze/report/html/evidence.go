package html

import (
	"bytes"
	"cmp"
	"unicode/utf8"

	"github.com/tokentape/tokentape/analyze/internal/check"
	"github.com/tokentape/tokentape/analyze/report"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/printable"
)

const (
	maxPieces   = 12
	pieceLength = 80
)

// evidence is where a request first shows a fault.
type evidence struct {
	Check   string   `json:"check"`
	Event   *int     `json:"event,omitempty"`
	Time    *float64 `json:"time,omitempty"`
	Message string   `json:"message,omitempty"`
	Excerpt string   `json:"excerpt,omitempty"`
	// Pieces are those around a fault of repetition, out of PieceCount.
	Pieces     []piece `json:"pieces,omitempty"`
	PieceCount int     `json:"piece_count,omitempty"`
}

// A piece has a part that was sent before and a part that is new. Lengths are in bytes.
type piece struct {
	Number       int    `json:"number"`
	Repeated     int    `json:"repeated"`
	Fresh        int    `json:"fresh"`
	RepeatedText string `json:"repeated_text,omitempty"`
	FreshText    string `json:"fresh_text,omitempty"`
}

func evidenceOf(s *stream.Stream, text bool) []evidence {
	var all []evidence
	check.Each(s, func(c *check.Check, found *check.Evidence) {
		e := evidence{Check: c.ID}
		if found.Event != stream.NoEvent {
			e.Event = &found.Event
			if s.Timed {
				e.Time = new(milliseconds(s.Events[found.Event].At))
			}
		}
		if text || report.NeverQuotes(c.ID) {
			e.Message = passage(found.Message, messageLength)
		}
		if channel := found.Repeated; channel != nil {
			e.Pieces, e.PieceCount = piecesOf(channel, text), channel.Pieces.Len()
		} else if text {
			e.Excerpt = passage(cmp.Or(found.Excerpt, rawEvent(s, found.Event)), messageLength)
		}
		all = append(all, e)
	})
	return all
}

func rawEvent(s *stream.Stream, event int) string {
	if event == stream.NoEvent || s.Framing == framing.GRPC || s.Framing == framing.EventStream {
		return ""
	}
	return string(bytes.TrimSpace(s.Raw(event)))
}

// piecesOf returns a few pieces, with the one that shows the pattern among them.
func piecesOf(c *stream.Channel, text bool) []piece {
	if c.Fresh == nil {
		return nil
	}
	first := max(min(c.Witness-maxPieces/2, c.Pieces.Len()-maxPieces), 0)
	var pieces []piece
	for i := first; i < min(first+maxPieces, c.Pieces.Len()); i++ {
		data := c.Pieces.At(i)
		cut := len(data) - c.Fresh[i]
		for cut > 0 && cut < len(data) && !utf8.RuneStart(data[cut]) {
			cut--
		}
		p := piece{Number: i + 1, Repeated: cut, Fresh: len(data) - cut}
		if text {
			p.RepeatedText = printable.Line(printable.Tail(string(data[:cut]), pieceLength))
			p.FreshText = printable.Line(printable.Head(string(data[cut:]), pieceLength))
		}
		pieces = append(pieces, p)
	}
	return pieces
}
