package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tokentape/tokentape/formats/journal"
	"github.com/tokentape/tokentape/formats/store"
	"github.com/tokentape/tokentape/formats/tape"
)

// A Follower reads a folder that recorders are writing, and gives each exchange once, as it ends.
// It reads a journal as that grows, and a sealed file only for what the journal did not give.
type Follower struct {
	dir string
	// endedSince leaves out what was in the folder at the start, and had ended before this.
	endedSince time.Time
	notify     func(Notice)

	// files are by name, and segments by their early name.
	files    map[string]*followedFile
	segments map[string]*followedSegment
	listed   listing
	// parts hold the exchanges that last over an hour, by id, until their last part.
	parts map[string]*tape.Joiner
	// lastParts are the ids of those whose last part came in this poll.
	lastParts map[string]string
}

type followedFile struct {
	name, segment string
	isJournal     bool
	// wasThere means that the first look at the folder found it.
	wasThere bool
	isDone   bool
	// tail is set while a journal is being followed.
	tail *journalTail
	// wasFollowed means that a journal was read until it was sealed, and leftOpen is how many of its exchanges had not ended.
	wasFollowed bool
	leftOpen    int
	// read counts its exchanges so far.
	read int
}

// A followedSegment remembers its exchanges while they may still turn up in another of its files.
type followedSegment struct {
	seen     map[string]bool
	lastUsed time.Time
}

type listing struct {
	at, folderChanged time.Time
	names             map[string]bool
}

// NewFollower returns a follower of a folder, which need not exist yet.
func NewFollower(dir string, endedSince time.Time, notify func(Notice)) (*Follower, error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; give the folder that a recorder writes to, or read the file with tokentape requests", dir)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return &Follower{
		dir: dir, endedSince: endedSince, notify: notify,
		files: map[string]*followedFile{}, segments: map[string]*followedSegment{}, parts: map[string]*tape.Joiner{},
	}, nil
}

// Poll visits the exchanges that have ended since the last poll. Each is valid only during its visit.
func (f *Follower) Poll(visit func(Entry)) {
	f.list()
	f.lastParts = map[string]string{}
	for _, name := range f.unfinishedFiles() {
		file := f.files[name]
		for x, err := range f.newsOf(file) {
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				f.notify(Notice{Text: fmt.Sprintf("%s: %v", f.pathOf(file), err), Incomplete: true})
			}
			if err != nil {
				continue
			}
			file.read++
			if whole := f.admit(file, x); whole != nil {
				visit(Entry{File: f.pathOf(file), Index: file.read - 1, Exchange: whole})
			}
		}
	}
	// An exchange whose first part was sealed before the start is given as far as it is known.
	for id, path := range f.lastParts {
		for _, x := range f.parts[id].Rest() {
			visit(Entry{File: path, Exchange: x})
		}
		delete(f.parts, id)
	}
}

// unfinishedFiles are in order of time, with a journal before its sealed form.
func (f *Follower) unfinishedFiles() (names []string) {
	for name, file := range f.files {
		if !file.isDone {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (f *Follower) pathOf(file *followedFile) string { return filepath.Join(f.dir, file.name) }

// list looks for new files if the folder has changed, and now and then in case its time is too coarse to show that.
func (f *Follower) list() {
	var changed time.Time
	if info, err := os.Stat(f.dir); err == nil {
		changed = info.ModTime()
	}
	if changed.Equal(f.listed.folderChanged) && time.Since(f.listed.at) < time.Second/2 {
		return
	}
	isFirst := f.listed.at.IsZero()
	entries, _ := os.ReadDir(f.dir) // a folder that is not there yet, or is there no more, is empty
	f.listed = listing{time.Now(), changed, map[string]bool{}}
	for _, entry := range entries {
		name := entry.Name()
		f.listed.names[name] = true
		if f.files[name] != nil {
			continue
		}
		if segment, isRecorded := journal.SegmentOf(name, filepath.Ext(name)); isRecorded {
			isJournal := name == segment+journal.Extension
			isOther := !isJournal && name != segment+journal.SealedExtension
			f.files[name] = &followedFile{name: name, segment: segment, isJournal: isJournal, wasThere: isFirst, isDone: isOther}
		}
	}
	f.forget()
}

// HasFiles reports whether a recorder has written anything to the folder.
func (f *Follower) HasFiles() bool { return len(f.files) > 0 }

// newsOf must be read to its end.
func (f *Follower) newsOf(file *followedFile) iter.Seq2[*tape.Exchange, error] {
	if file.isJournal {
		return f.newsOfJournal(file)
	}
	return f.newsOfSealed(file)
}

func (f *Follower) newsOfJournal(file *followedFile) iter.Seq2[*tape.Exchange, error] {
	return func(yield func(*tape.Exchange, error) bool) {
		early := journal.Early(file.segment) + journal.Extension
		if early != file.name && f.listed.names[early] {
			return // a late journal counts only once the early one is gone
		}
		if file.tail == nil {
			var err error
			file.tail, err = openTail(f.dir, file.name)
			if err != nil {
				file.isDone = true
				yield(nil, err)
				return
			}
		}
		// The file stays open, so the last of it can be read after it was sealed and removed.
		isGone := !f.listed.names[file.name]
		goesOn := file.tail.read(isGone, yield)
		if isGone || !goesOn {
			file.wasFollowed = isGone
			file.leftOpen = file.tail.close()
			file.tail = nil
			file.isDone = true
		}
	}
}

func (f *Follower) newsOfSealed(file *followedFile) iter.Seq2[*tape.Exchange, error] {
	return func(yield func(*tape.Exchange, error) bool) {
		source := f.files[file.segment+journal.Extension]
		if source != nil && !source.isDone {
			return
		}
		file.isDone = true
		if source != nil && source.wasFollowed && (source.leftOpen == 0 || f.wasCarriedOver(source)) {
			return
		}
		info, err := os.Stat(f.pathOf(file))
		if err == nil && (!file.wasThere || !info.ModTime().Before(f.endedSince)) {
			readSealed(f.pathOf(file), yield)
		}
	}
}

// readSealed leaves parts as they are, since the others are in other files.
func readSealed(path string, yield func(*tape.Exchange, error) bool) {
	content, err := store.Open(context.Background(), path)
	if err != nil {
		yield(nil, err)
		return
	}
	defer content.Close()
	parquet, err := tape.OpenParquet(content, content.Size())
	if err != nil {
		yield(nil, err)
		return
	}
	parquet.Exchanges()(yield)
}

// wasCarriedOver reports whether the exchanges that a journal left open went on in a late one.
func (f *Follower) wasCarriedOver(source *followedFile) bool {
	late := journal.Late(source.segment)
	return late != source.segment && (f.listed.names[late+journal.Extension] || f.listed.names[late+journal.SealedExtension])
}

// admit returns nil for an exchange that was given before, is too old, or waits for its other parts.
func (f *Follower) admit(file *followedFile, x *tape.Exchange) *tape.Exchange {
	early := journal.Early(file.segment)
	if f.segments[early] == nil {
		f.segments[early] = &followedSegment{seen: map[string]bool{}}
	}
	segment := f.segments[early]
	segment.lastUsed = time.Now()
	key := x.ID
	if x.InParts() {
		key = fmt.Sprint(x.ID, " ", *cmp.Or(x.Request.Part, new(int32)))
	}
	if segment.seen[key] {
		return nil
	}
	segment.seen[key] = true
	isOld := file.wasThere && !x.Start.IsZero() && lastMoment(x).Before(f.endedSince)
	switch {
	case isOld && x.End.Outcome != tape.Continued:
		delete(f.parts, x.ID)
		return nil
	case x.InParts():
		return f.join(file, x)
	default:
		return x
	}
}

// lastMoment is when an exchange ended, or was last heard of.
func lastMoment(x *tape.Exchange) time.Time {
	last := x.End.Offset.Duration
	if n := len(x.Chunks); n > 0 {
		last = max(last, x.Chunks[n-1].Offset.Duration)
	}
	return x.Start.Add(last)
}

func (f *Follower) join(file *followedFile, part *tape.Exchange) *tape.Exchange {
	if f.parts[part.ID] == nil {
		f.parts[part.ID] = new(tape.Joiner)
	}
	if part.End.Outcome != tape.Continued {
		f.lastParts[part.ID] = f.pathOf(file)
	}
	return f.parts[part.ID].Add(part)
}

// forget keeps the memory flat over a long run.
func (f *Follower) forget() {
	const longAfterSealing = time.Minute
	hasJournal := map[string]bool{}
	for name, file := range f.files {
		if file.isJournal && f.listed.names[name] {
			hasJournal[journal.Early(file.segment)] = true
		}
	}
	for early, segment := range f.segments {
		if hasJournal[early] {
			segment.lastUsed = time.Now()
		} else if time.Since(segment.lastUsed) > longAfterSealing {
			delete(f.segments, early)
		}
	}
	for name, file := range f.files {
		if file.isDone && !f.listed.names[name] && f.segments[journal.Early(file.segment)] == nil {
			delete(f.files, name)
		}
	}
}

// An OpenExchange is one that has begun and not ended.
type OpenExchange struct {
	journal.Progress
	file *followedFile
	path string
}

// Open lists the open exchanges, as of the last poll. They are valid until the next.
func (f *Follower) Open() (open []OpenExchange) {
	for _, file := range f.files {
		if file.tail == nil {
			continue
		}
		for progress := range file.tail.reader.Progress() {
			if !progress.OnlyLoss {
				open = append(open, OpenExchange{progress, file, f.pathOf(file)})
			}
		}
	}
	return open
}

// SoFar returns what has been recorded of the exchange. It takes time in proportion to that.
func (o OpenExchange) SoFar() (Entry, error) {
	x, err := o.file.tail.soFar(o.ID)
	return Entry{File: o.path, Exchange: x}, err
}

// Close closes the journals.
func (f *Follower) Close() {
	for _, file := range f.files {
		if file.tail != nil {
			file.tail.close()
		}
	}
}
