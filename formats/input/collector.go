package input

import (
	"context"
	"errors"
	"fmt"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/tape"
)

// A note is yielded by a format, in place of an error, to say what it mended.
type note = source.Note

// maxNotices is how many places of damage are listed for one file.
const maxNotices = 5

// A collector sees everything that is read, in input order. It joins parts and
// decides which errors end the run.
type collector[T any] struct {
	options Options
	files   int
	process func(Entry) T
	yield   func(T, error) bool

	joiner     tape.Joiner
	firstParts map[string]Entry

	unreadable int
	yielded    bool
	// firstError is held back while a lone file has yielded nothing. If it never does, this is the run's error.
	firstError error
	// file is the last that had trouble, and notices counts what was said of it.
	file    string
	notices int
}

func newCollector[T any](files []string, options Options, process func(Entry) T, yield func(T, error) bool) *collector[T] {
	return &collector[T]{options: options, files: len(files), process: process, yield: yield, firstParts: map[string]Entry{}}
}

// take handles one entry or error, and reports whether to go on.
func (c *collector[T]) take(s *section, e Entry, err error) bool {
	if err != nil {
		return c.trouble(s.file, err)
	}
	if e.Exchange.InParts() && !c.options.KeepParts {
		id := e.Exchange.ID
		if _, begun := c.firstParts[id]; !begun {
			c.firstParts[id] = Entry{File: e.File, Index: e.Index}
		}
		whole := c.joiner.Take(e.Exchange)
		return whole == nil || c.emitJoined(whole)
	}
	return c.emit(c.process(e))
}

func (c *collector[T]) emitJoined(x *tape.Exchange) bool {
	e := c.firstParts[x.ID]
	delete(c.firstParts, x.ID)
	e.Exchange = x
	return c.emit(c.process(e))
}

func (c *collector[T]) emit(result T) bool {
	if c.firstError != nil {
		c.notify(Notice{c.firstError.Error(), true})
		c.firstError = nil
	}
	c.yielded = true
	return c.yield(result, nil)
}

func (c *collector[T]) fail(err error) bool {
	var none T
	c.yield(none, err)
	return false
}

func (c *collector[T]) trouble(file string, err error) bool {
	if file != c.file {
		c.file = file
		c.notices = 0
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return c.fail(err)
	}
	if err := c.options.buckets.Err(); err != nil {
		return c.fail(err)
	}
	_, isNote := errors.AsType[note](err)
	_, isUnreadable := errors.AsType[unreadable](err)
	if !isUnreadable {
		err = fmt.Errorf("%s: %w", file, err)
	}
	switch {
	case isNote:
		c.notify(Notice{Text: err.Error()})
	case !isUnreadable && !errors.Is(err, tape.ErrDamaged):
		return c.fail(err)
	case c.files == 1 && !c.yielded:
		if c.firstError == nil {
			c.firstError = err
		}
	case isUnreadable:
		c.unreadable++
		c.notify(Notice{"skipped " + err.Error(), true})
	default:
		c.notify(Notice{err.Error(), true})
	}
	return true
}

func (c *collector[T]) notify(n Notice) {
	if n.Incomplete {
		c.notices++
		if c.notices == maxNotices+1 {
			n.Text = c.file + ": there is more damage, which is not listed"
		}
	}
	if c.options.Notify != nil && (!n.Incomplete || c.notices <= maxNotices+1) {
		c.options.Notify(n)
	}
}

func (c *collector[T]) endSection(s *section) {
	if c.options.Progress != nil {
		c.options.Progress(s.progress)
	}
}

func (c *collector[T]) finish(ctx context.Context) {
	for _, x := range c.joiner.Rest() {
		if !c.emitJoined(x) {
			return
		}
	}
	switch {
	case ctx.Err() != nil:
		c.fail(ctx.Err())
	case c.options.buckets.Err() != nil:
		c.fail(c.options.buckets.Err())
	case c.firstError != nil:
		c.fail(c.firstError)
	case c.unreadable == c.files && c.files > 0:
		c.fail(fmt.Errorf("none of the %d files could be read; check the path", c.files))
	}
}
