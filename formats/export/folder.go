package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/journal"
	"github.com/tokentape/tokentape/formats/store"
	"github.com/tokentape/tokentape/formats/tape"
)

// A Folder is a copy of some files as tapes, one for one, under their own names
// and with their segment names and losses.
type Folder struct {
	Path string
	// Format is Parquet or Text. If it is empty, each tape keeps its own.
	Format string
	// Replace allows files of the same names to be replaced.
	Replace bool
	// Keep chooses the exchanges. It is given them whole, even if they lie in parts.
	Keep func(input.Entry) bool
}

// A Tally counts the exchanges of a copy.
type Tally struct{ Files, Kept, Dropped int }

// Copy reads paths and writes the folder. No file appears unless all are written.
func (f Folder) Copy(ctx context.Context, paths []string, options input.Options) (Tally, error) {
	if err := f.check(paths); err != nil {
		return Tally{}, err
	}
	_, statErr := os.Stat(f.Path)
	if err := os.MkdirAll(f.Path, 0o700); err != nil {
		return Tally{}, store.Explain(f.Path, err)
	}
	if errors.Is(statErr, fs.ErrNotExist) {
		defer os.Remove(f.Path) // only if it stays empty
	}
	staging, err := os.MkdirTemp(f.Path, ".draft-")
	if err != nil {
		return Tally{}, store.Explain(f.Path, err)
	}
	defer os.RemoveAll(staging)

	c := folderCopy{Folder: f, paths: paths, staging: staging, sources: map[string]string{}, keptWhole: map[string]bool{}}
	defer c.discard()
	options.KeepParts = true
	for e, err := range input.Read(ctx, paths, options) {
		if err == nil {
			err = c.take(ctx, e)
		}
		if err != nil {
			return Tally{}, err
		}
	}
	if err := c.endFile(); err != nil {
		return Tally{}, err
	}
	return c.tally, c.publish()
}

func (f Folder) check(paths []string) error {
	if f.Format != "" && f.Format != Parquet && f.Format != Text {
		return fmt.Errorf("%s: a folder holds tapes; pass --to parquet or jsonl, or give the name of a file", f.Path)
	}
	if strings.Contains(f.Path, "://") {
		return fmt.Errorf("%s: convert writes to local folders only; upload the folder afterwards", f.Path)
	}
	for _, path := range paths {
		// Replacing files in place would leave behind the journals and copies that are not rewritten.
		if _, inside := relative(resolved(path), resolved(f.Path)); inside || path == "-" {
			return fmt.Errorf("%s: cannot be copied into %s; give a folder to read and another outside it to write", path, f.Path)
		}
	}
	return nil
}

// resolved returns the absolute path, without links as far as it exists.
func resolved(path string) string {
	path, _ = filepath.Abs(path)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolved(parent), filepath.Base(path))
	}
	return path
}

func relative(folder, path string) (name string, inside bool) {
	name, err := filepath.Rel(folder, path)
	return name, err == nil && filepath.IsLocal(name)
}

type folderCopy struct {
	Folder
	paths   []string
	staging string
	tally   Tally
	// sources maps each name in the copy to the file it was made from.
	sources map[string]string
	// keptWhole has the verdict on each exchange that lies in parts.
	keptWhole map[string]bool

	file   string
	draft  *store.Draft
	writer *tape.Writer
}

func (c *folderCopy) take(ctx context.Context, e input.Entry) error {
	if e.File != c.file {
		if err := c.endFile(); err != nil {
			return err
		}
		if err := c.beginFile(ctx, e.File); err != nil {
			return err
		}
	}
	x := e.Exchange
	if x.OnlyLoss() {
		return c.writer.Write(x)
	}
	keep, err := c.keeps(ctx, e)
	if err != nil {
		return err
	}
	count := 1
	if x.End.Outcome == tape.Continued {
		count = 0 // it counts at its last part
	}
	if !keep {
		c.tally.Dropped += count
		return nil
	}
	c.tally.Kept += count
	return c.writer.Write(x)
}

// keeps judges a part by the whole exchange, which it looks up.
func (c *folderCopy) keeps(ctx context.Context, e input.Entry) (bool, error) {
	if !e.Exchange.InParts() {
		return c.Keep(e), nil
	}
	id := e.Exchange.ID
	if keep, judged := c.keptWhole[id]; judged {
		return keep, nil
	}
	for whole, err := range input.Read(ctx, c.paths, input.Options{ID: id}) {
		if err != nil {
			return false, err
		}
		if whole.Exchange.ID == id {
			c.keptWhole[id] = c.Keep(whole)
			break
		}
	}
	return c.keptWhole[id], nil
}

func (c *folderCopy) beginFile(ctx context.Context, file string) (err error) {
	name, segment := c.nameOf(ctx, file)
	if other, taken := c.sources[name]; taken {
		return fmt.Errorf("%s and %s would both become %s; convert them apart", other, file, name)
	}
	if _, err := os.Lstat(filepath.Join(c.Path, name)); err == nil && !c.Replace {
		return fmt.Errorf("%s: %w; choose another folder or pass --force", filepath.Join(c.Path, name), fs.ErrExist)
	}
	c.file = file
	c.sources[name] = file
	c.tally.Files++
	staged := filepath.Join(c.staging, name)
	if err := os.MkdirAll(filepath.Dir(staged), 0o700); err != nil {
		return store.Explain(c.Path, err)
	}
	c.draft, err = store.Create(staged, false)
	if err != nil {
		return err
	}
	if filepath.Ext(name) == "."+Parquet {
		c.writer = tape.NewParquetWriter(c.draft, segment)
	} else {
		c.writer = tape.NewTextWriter(c.draft)
	}
	return nil
}

// nameOf returns the name of a file's copy within the folder, and its segment.
func (c *folderCopy) nameOf(ctx context.Context, file string) (name, segment string) {
	name = filepath.Base(file)
	for _, path := range c.paths {
		if within, inside := relative(path, file); inside && within != "." {
			name = within
			break
		}
	}
	extension := filepath.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	if unsealed, isJournal := journal.SegmentOf(file, journal.Extension); isJournal {
		extension = "." + cmp.Or(c.Format, Parquet)
		// If the segment has a sealed file too, what is left in the journal is its late exchanges.
		if _, sealed := c.sources[stem+extension]; sealed {
			return journal.Late(stem) + extension, journal.Late(unsealed)
		}
		return stem + extension, unsealed
	}
	if extension != "."+Parquet && extension != "."+Text {
		stem, extension = name, Parquet
	}
	return stem + "." + cmp.Or(c.Format, strings.TrimPrefix(extension, ".")), segmentOf(ctx, file)
}

// segmentOf returns "" for a file that is not a recorder's.
func segmentOf(ctx context.Context, path string) string {
	file, err := store.Open(ctx, path)
	if err != nil {
		if segment, named := journal.SegmentOf(path, journal.SealedExtension); named {
			return segment // as for a file in a bucket
		}
		return ""
	}
	defer file.Close()
	if parquet, err := tape.OpenParquet(file, file.Size()); err == nil {
		return parquet.Segment()
	}
	return ""
}

func (c *folderCopy) endFile() error {
	if c.writer == nil {
		return nil
	}
	if err := c.writer.Close(); err != nil {
		return err
	}
	c.writer = nil
	return c.draft.Publish()
}

func (c *folderCopy) discard() {
	if c.draft != nil {
		c.draft.Discard()
	}
}

func (c *folderCopy) publish() error {
	folders := map[string]bool{}
	for name := range c.sources {
		path := filepath.Join(c.Path, name)
		folders[filepath.Dir(path)] = true
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.Rename(filepath.Join(c.staging, name), path)); err != nil {
			return store.Explain(path, err)
		}
	}
	for folder := range folders {
		store.SyncFolder(folder)
	}
	return nil
}
