package analyze

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/tokentape/tokentape/analyze/repetition"
	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/printable"
)

// The checks that a row without bytes can fail. Those on the words of a reply,
// such as special-token-leak, are not among them: benchmarks send random prompts
// and ignore the end token, so that healthy servers write such things.
const (
	cumulativeText  = "cumulative-text"
	streamError     = "stream-error"
	truncatedStream = "truncated-stream"
	emptyOutput     = "empty-output"
	stall           = "stall"
)

// faultsInErrors know the faults that a tool's error message names. The patterns
// are the words of aiohttp and httpx, and of the tools themselves.
var faultsInErrors = []struct {
	check   string
	message *regexp.Regexp
}{
	{streamError, regexp.MustCompile(`SSEResponseError|Streaming response returned an error`)},
	{truncatedStream, regexp.MustCompile(`Response payload is not completed|peer closed connection without sending complete message body`)},
	{emptyOutput, regexp.MustCompile(`No responses with actual content`)},
}

// measuredFaults is what a row shows of faults in its stream.
type measuredFaults struct {
	// evidence has the most serious first.
	evidence []Evidence
	// cumulative is set if every event had all the text so far.
	cumulative *snapshots
}

type snapshots struct {
	repetition.Pieces
	repetition.Verdict
}

func faultsOf(row *measured.Row) measuredFaults {
	faults := measuredFaults{cumulative: snapshotsOf(row)}
	if s := faults.cumulative; s != nil {
		const head = excerptLength * 2 / 3
		faults.evidence = append(faults.evidence, Evidence{
			Check:    cumulativeText,
			Message:  fmt.Sprintf("the text that %s saved is %d pieces, each of which starts with the one before", row.Run.Tool, s.Len()),
			Readings: &Readings{shorten(s.Joined, head), shorten(s.Meant, head), shorten(s.Meant, head)},
		})
	}
	for _, fault := range faultsInErrors {
		if row.Result == measured.Failed && fault.message.MatchString(row.Error) {
			message := row.Run.Tool + " reported: " + printable.Head(row.Error, 2*excerptLength)
			faults.evidence = append(faults.evidence, Evidence{Check: fault.check, Message: message})
		}
	}
	if evidence, found := stallIn(row); found {
		faults.evidence = append(faults.evidence, evidence)
	}
	return faults
}

// snapshotsOf holds a row's text to the same rule as a stream's pieces. It returns nil unless they are cumulative.
func snapshotsOf(row *measured.Row) *snapshots {
	texts := row.Snapshots()
	if texts == nil {
		return nil
	}
	pieces := repetition.Pieces{Joined: []byte(row.Text)}
	end := 0
	for _, text := range texts {
		end += len(text)
		pieces.Ends = append(pieces.Ends, end)
	}
	verdict := repetition.OfDeltas(pieces)
	if verdict.Pattern != repetition.Cumulative {
		return nil
	}
	return &snapshots{pieces, verdict}
}

// stallIn applies the rule of the check stall to a row's gaps.
func stallIn(row *measured.Row) (Evidence, bool) {
	const leastMS, timesUsual = 10_000, 20
	if len(row.ITLMS) == 0 || slices.Max(row.ITLMS) < leastMS {
		return Evidence{}, false
	}
	gaps := slices.Sorted(slices.Values(row.ITLMS))
	longest := gaps[len(gaps)-1]
	// The first gap may be from a role-only event to the first token.
	if longest < timesUsual*gaps[(len(gaps)-1)/2] || longest == row.ITLMS[0] {
		return Evidence{}, false
	}
	after := slices.Index(row.ITLMS, longest) + 1
	return Evidence{Check: stall, Message: fmt.Sprintf("nothing arrives for %.1f s after chunk %d", longest/1e3, after)}, true
}
