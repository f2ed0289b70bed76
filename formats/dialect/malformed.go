package dialect

import (
	"strings"

	"github.com/tokentape/tokentape/formats/internal/literal"
	"github.com/tokentape/tokentape/formats/jsonview"
)

// OfMalformed returns the dialect that an event seems to be in though it is not JSON, or nil.
// Without it, a saved stream whose every event is malformed would be one that no check judges.
func OfMalformed(data []byte) *Dialect {
	_, members, found := strings.Cut(string(data), "{")
	// The member that tells the dialect may come after the one that is broken.
	const mostSkipped = 8
	for skipped := 0; found && skipped <= mostSkipped; skipped++ {
		var doc jsonview.Doc
		if doc.Parse([]byte(literal.Parse("{"+members).JSON())) == nil {
			if d := OfEvent(doc.Root()); d != nil {
				return d
			}
		}
		_, members, found = strings.Cut(members, ",")
	}
	return nil
}
