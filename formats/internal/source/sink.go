package source

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"strconv"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

// A Note is yielded in place of an error, to say what was mended or is missing.
type Note string

func (n Note) Error() string { return string(n) }

// A Sink takes what a format finds in one file.
type Sink struct {
	yield   func(*tape.Exchange, error) bool
	count   int
	noted   map[Note]bool
	stopped bool
}

// Exchanges reads a file of this format.
func (format Format) Exchanges(f *File) iter.Seq2[*tape.Exchange, error] {
	return func(yield func(*tape.Exchange, error) bool) {
		sink := &Sink{yield: yield, noted: map[Note]bool{}}
		if err := format.Read(f, sink); err != nil {
			sink.Damage(err)
		}
	}
}

// Pass hands on an exchange or an error as it is, and reports whether to go on.
func (s *Sink) Pass(x *tape.Exchange, err error) bool {
	s.stopped = s.stopped || !s.yield(x, err)
	return !s.stopped
}

// Add names x after its position, takes its credentials out and hands it on.
// It reports whether to go on.
func (s *Sink) Add(x *tape.Exchange) bool {
	s.count++
	x.ID = "e" + strconv.Itoa(s.count)
	redactAll(x)
	return s.Pass(x, nil)
}

// Count returns the number of exchanges added so far.
func (s *Sink) Count() int { return s.count }

// Notef tells the user something about the file, once.
func (s *Sink) Notef(format string, args ...any) {
	if note := Note(fmt.Sprintf(format, args...)); !s.noted[note] {
		s.noted[note] = true
		s.Pass(nil, note)
	}
}

// Damage reports that a part of the file could not be read, and whether to go on.
func (s *Sink) Damage(cause error) bool { return s.Pass(nil, damage{cause}) }

type damage struct{ cause error }

func (d damage) Unwrap() []error { return []error{d.cause, tape.ErrDamaged} }

func (d damage) Error() string {
	if errors.Is(d.cause, errTooLarge) {
		return d.cause.Error() + "; split the file"
	}
	return d.cause.Error() + "; mend the file or copy it again"
}

// Milliseconds returns an offset, which is unknown if ms is negative or absurd.
func Milliseconds(ms float64) tape.Offset {
	const century = 100 * 365 * 24 * 3600e3
	if ms >= 0 && ms < century {
		return tape.At(time.Duration(math.Round(ms * 1e6)))
	}
	return tape.Offset{}
}
