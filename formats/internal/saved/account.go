package saved

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/formats/printable"
)

// The kinds of damage that pasting does, and that the server is not blamed for.
const (
	surroundingText = iota
	indentation
	lostBlankLines
	wrappedLines
	spreadEvents
	repeatedByLog
	quotationMarks
	reversedLog
)

var mendNames = [...]string{
	surroundingText: "left out surrounding text",
	indentation:     "removed indentation",
	lostBlankLines:  "restored blank lines",
	wrappedLines:    "joined wrapped lines",
	spreadEvents:    "put each event on one line",
	repeatedByLog:   "left out what the log shows again",
	quotationMarks:  "restored quotation marks",
	reversedLog:     "put the oldest line of the log first",
}

// An account says how a paste was understood.
type account struct {
	mended [len(mendNames)]bool
	// forms are the ways in which the responses were written down.
	forms []string
	// printed means that some response was not in the server's own bytes.
	printed     bool
	usedCommand bool
	excerpts    int
	// unknown names the parts of the excerpts that are not shown.
	unknown      []string
	droppedTimes bool
}

func (a *account) hasMends() bool { return slices.Contains(a.mended[:], true) }

// summary returns the account as one line, or "" for a file that was read just as it is.
func (a *account) summary(responses int) string {
	if !a.hasMends() && !a.printed && a.excerpts == 0 {
		return ""
	}
	line := "read " + printable.Count(responses, "response")
	if len(a.forms) > 0 {
		line += " from " + listed(a.forms)
	}
	if a.usedCommand {
		line += ", with the curl command as the request"
	}
	var mends []string
	for mend, name := range mendNames {
		if a.mended[mend] {
			mends = append(mends, name)
		}
	}
	if mends != nil {
		line += "; mended what pasting did: " + strings.Join(mends, ", ")
	}
	const unjudged = "so only what is shown is judged"
	switch {
	case a.excerpts == 0:
	case responses == 1:
		line += fmt.Sprintf("; it is an excerpt without %s, %s", listed(a.unknown), unjudged)
	default:
		line += fmt.Sprintf("; %d of them without %s, %s", a.excerpts, listed(a.unknown), unjudged)
	}
	return line
}

// listed joins names as "a, b and c".
func listed(names []string) string {
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

func appendNew(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}
