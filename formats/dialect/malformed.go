package dialect

import (
	"bytes"

	"github.com/tokentape/tokentape/formats/internal/literal"
	"github.com/tokentape/tokentape/formats/jsonview"
)

// OfMalformed returns the dialect that an event seems to be in though it is not JSON, or nil.
// Without it, a saved stream whose every event is malformed would be one that no check judges.
func OfMalformed(data []byte) *Dialect {
	start := bytes.IndexByte(data, '{')
	if start < 0 {
		return nil
	}
	var doc jsonview.Doc
	if doc.Parse([]byte(literal.Parse(string(data[start:])).JSON())) != nil {
		return nil
	}
	return OfEvent(doc.Root())
}
