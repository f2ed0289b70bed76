package bucket

import (
	"regexp"
	"time"
)

// Uploaded files lie in ROOT/date=…/hour=…/, by the time they were sealed.
//
// An exchange starts before its file is sealed, so earlier folders never hold
// it. Any later folder may: a journal can be sealed days after a crash, and a
// stream can last for weeks. Such late files are few, and each has an empty
// object of the same name in ROOT/_late/, so readers need not search for them.
const (
	dayLayout  = "date=2006-01-02/"
	hourLayout = dayLayout + "hour=15/"

	lateIndex = "_late/"
	// indexNote is in the index of every root that has one. Without it no later folder is skipped.
	indexNote     = "README"
	indexNoteText = "tokentape lists here the files that were sealed long after an exchange in them began,\n" +
		"so that --until finds them without opening every later file. Keep this folder with the tapes.\n"

	// lateAfter is part of the layout: buckets were written with this value.
	lateAfter = 2 * time.Hour
	// clockSlack allows for a clock that is set back between a start and its seal.
	clockSlack = 10 * time.Minute
)

func hourFolder(sealed time.Time) string { return sealed.UTC().Format(hourLayout) }

// A period is a dated folder.
type period struct {
	root     string
	from, to time.Time
}

var datedKey = regexp.MustCompile(`^(|.*/)(date=\d{4}-\d\d-\d\d/)(hour=\d\d/)?`)

// periodOf returns the narrowest dated folder that a key lies in.
func periodOf(key string) (period, bool) {
	match := datedKey.FindStringSubmatch(key)
	if match == nil {
		return period{}, false
	}
	layout, length := dayLayout, 24*time.Hour
	if match[3] != "" {
		layout, length = hourLayout, time.Hour
	}
	from, err := time.Parse(layout, match[2]+match[3])
	return period{match[1], from, from.Add(length)}, err == nil
}

// endsBefore reports whether all that the folder holds started before t.
func (p period) endsBefore(t time.Time) bool { return p.to.Add(clockSlack).Before(t) }

// beginsAfter reports whether all that the folder holds started after t, late files aside.
func (p period) beginsAfter(t time.Time) bool { return !t.IsZero() && p.from.Add(-lateAfter).After(t) }
