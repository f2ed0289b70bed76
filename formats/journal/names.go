package journal

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// The extensions of a segment's two forms.
const (
	Extension       = ".journal"
	SealedExtension = ".parquet"
)

const lateSuffix = "_late"

// SegmentName returns the name of a recorder's n'th segment. Names sort by time.
func SegmentName(opened time.Time, recorder string, n int) string {
	return fmt.Sprintf("%s-%s-%04d", opened.UTC().Format("20060102T150405Z"), recorder, n)
}

// Late names the segment that takes over the exchanges that are still open
// when this one is sealed. A late segment has no later one, so it is returned as it is.
func Late(segment string) string { return Early(segment) + lateSuffix }

// Early undoes [Late].
func Early(segment string) string { return strings.TrimSuffix(segment, lateSuffix) }

var segmentName = regexp.MustCompile(`^\d{8}T\d{6}Z-[0-9a-z]+-\d+(` + lateSuffix + `)?$`)

// SegmentOf returns the segment of a file that has this extension and is named
// as a recorder names its files.
func SegmentOf(path, extension string) (segment string, ok bool) {
	segment, ok = strings.CutSuffix(filepath.Base(path), extension)
	return segment, ok && segmentName.MatchString(segment)
}
