package query

import (
	"bytes"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/jsonview"
	"github.com/tokentape/tokentape/formats/tape"
)

// socketTexts returns what can be searched of a WebSocket: each message of either side, unmasked and
// decompressed, and the transcript of the user's speech in one piece. Audio is left out, since an hour
// of base64 spells every short word by chance.
func socketTexts(x *tape.Exchange) (texts [][]byte, leftUnread bool) {
	var doc jsonview.Doc
	var spoken []byte
	socket := framing.OpenSocket(x)
	for m := range socket.Messages() {
		if doc.Parse(m.Data) != nil {
			texts = append(texts, bytes.Clone(m.Data))
			continue
		}
		text := dialect.WithoutMedia(m.Data, doc.Root())
		texts = append(append(texts, text), escapedStrings(text)...)
		spoken = dialect.SpokenPiece(doc.Root()).AppendText(spoken)
	}
	texts = append(texts, socket.Unfinished()...)
	return append(texts, spoken), socket.LeftUnread()
}
