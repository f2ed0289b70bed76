package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/printable"
)

// NeverQuotes names the checks whose messages have only numbers and words of
// our own. Any other, and so any new one, is taken to quote the stream.
func NeverQuotes(id string) bool {
	switch id {
	case "buffered-stream", "coalesced-events", "data-after-end", "duplicate-event", "final-text-mismatch", "lost-spaces",
		"missing-finish-reason", "missing-terminator", "prompt-echo", "replacement-character", "slow-client",
		"split-character", "split-event", "stall", "timing-mismatch", "usage-mismatch":
		return true
	}
	return false
}

// A complaint is one thing for a CI system to show. Many people read those, so it has words from the tape only if asked.
type complaint struct {
	id, level, headline string
	file                string
	details             []string
}

// someSucceeded is the id under which a run fails if none of its requests did.
const someSucceeded = "some-request-succeeded"

func (f *Findings) complaints(withText bool) (all []complaint) {
	if len(f.Failures) > 0 {
		c := complaint{id: someSucceeded, level: "warning", file: f.Failures[0].first.File}
		c.headline = printable.Count(totalFailed(f.Failures.counts()), "request") + " failed: " + failuresLine(f.Failures.counts())
		if f.NoneSucceeded() {
			c.level = "error"
			c.headline = "No request succeeded. " + c.headline
		}
		c.details = []string{f.suggester.Show(f.Failures[0].first)}
		all = append(all, c)
	}
	for _, group := range f.Groups {
		c := complaint{id: group.ID, level: group.Level, headline: group.Summary + " (" + printable.Count(group.Count, "request") + ")"}
		for _, example := range group.Examples {
			c.file = group.Examples[0].File
			c.details = append(c.details, f.suggester.ShowNamed(example.File, example.name))
			if withText || NeverQuotes(group.ID) {
				c.details = append(c.details, "  "+printable.Line(example.Message))
			}
			if withText && example.Excerpt != nil {
				c.details = append(c.details, "  "+printable.Line(*example.Excerpt))
			}
		}
		c.details = append(c.details, "Whose: "+group.Blame, "Fix: "+group.Remedy)
		all = append(all, c)
	}
	return all
}

// text repeats the headline, since some systems show nothing else.
func (c complaint) text() string { return c.headline + "\n" + strings.Join(c.details, "\n") }

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitOutcome `xml:"failure"`
	Skipped *junitOutcome `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes a test case for each check, passed ones too, so that branches can be compared by name.
// JUnit has no warnings: a finding below the level passes, with its text as the case's output.
func (f *Findings) WriteJUnit(w io.Writer, failOn string, withText bool) error {
	ids := []string{someSucceeded}
	for _, c := range analyze.Checks() {
		ids = append(ids, c.ID)
	}
	// With "never" the exit status is 0, and the report still shows errors as such.
	leastFailing := max(slices.Index(Levels, failOn), 0)
	complaints := f.complaints(withText)
	suite := junitSuite{Name: "tokentape", Tests: len(ids)}
	for _, id := range ids {
		test := junitCase{Class: "tokentape.check", Name: id}
		found := slices.IndexFunc(complaints, func(c complaint) bool { return c.id == id })
		switch {
		case slices.Contains(f.ignored, id):
			test.Skipped = &junitOutcome{Message: "ignored"}
			suite.Skipped++
		case found < 0 && f.Requests == f.Unchecked:
			test.Skipped = &junitOutcome{Message: "there was no request to check"}
			suite.Skipped++
		case found < 0:
		case f.fails(complaints[found], leastFailing):
			test.Failure = &junitOutcome{complaints[found].headline, complaints[found].level, complaints[found].text()}
			suite.Failures++
		default:
			test.Output = complaints[found].level + ": " + complaints[found].text()
		}
		suite.Cases = append(suite.Cases, test)
	}
	document, err := xml.MarshalIndent(struct {
		XMLName struct{}   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite}, "", "  ")
	fmt.Fprintf(w, "%s%s\n", xml.Header, document)
	return err
}

// fails agrees with the exit status, which some failed requests among good ones never change.
func (f *Findings) fails(c complaint, leastFailing int) bool {
	if c.id == someSucceeded {
		return f.NoneSucceeded()
	}
	return slices.Index(Levels, c.level) <= leastFailing
}

var (
	// The runner takes "##[" for the start of a command anywhere in a line.
	workflowMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", "##[", "## [")
	workflowProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", "##[", "## [", ":", "%3A", ",", "%2C")
)

// WriteGitHub writes an annotation for each kind of finding, as the commands of a GitHub workflow.
func (f *Findings) WriteGitHub(w io.Writer, withText bool) {
	// A step shows ten annotations of each level, so the tenth names the rest.
	const mostShown = 10
	complaints := f.complaints(withText)
	for _, level := range Levels {
		ofLevel := slices.DeleteFunc(slices.Clone(complaints), func(c complaint) bool { return c.level != level })
		if len(ofLevel) > mostShown {
			rest := complaint{id: "more findings", level: level, headline: "tokentape check has the evidence for these too:"}
			for _, c := range ofLevel[mostShown-1:] {
				rest.details = append(rest.details, c.id+": "+c.headline)
			}
			ofLevel = append(ofLevel[:mostShown-1], rest)
		}
		for _, c := range ofLevel {
			c.writeAnnotation(w)
		}
	}
	f.writeTotals(w, Style{})
}

func (c complaint) writeAnnotation(w io.Writer) {
	command := strings.Replace(c.level, noteLevel, "notice", 1)
	title := strings.Replace(c.id, someSucceeded, "failed requests", 1)
	properties := "title=" + workflowProperty.Replace(title)
	if c.file != "" && c.file != "-" {
		properties = "file=" + workflowProperty.Replace(printable.Line(c.file)) + "," + properties
	}
	fmt.Fprintf(w, "::%s %s::%s\n", command, properties, workflowMessage.Replace(c.text()))
}
