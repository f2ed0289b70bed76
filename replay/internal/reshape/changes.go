package reshape

import (
	"cmp"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
)

// A change is a shape or a fault. Where it does not apply, it leaves the response as it is.
type change struct {
	name string
	// A change has one of these. It either ends the response early, or alters
	// events on their way out, so that the result need never be held whole.
	end   func(Response, *rand.Rand) Response
	alter alteration
}

type alteration func(events iter.Seq[Event], kind framing.Kind, random *rand.Rand) iter.Seq[Event]

// eachEvent yields the events with alter applied.
func eachEvent(events iter.Seq[Event], alter func(*Event)) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for e := range events {
			alter(&e)
			if !yield(e) {
				return
			}
		}
	}
}

// Changed makes the named faults and then the named shapes, in the order of their
// lists. It returns the exchange without chunks, and the chunks, which are made
// as they are taken and can be taken once.
func (r Response) Changed(names []string, seed uint64) (*tape.Exchange, iter.Seq[tape.Chunk]) {
	random := rand.New(rand.NewPCG(seed, 0))
	chosen := slices.DeleteFunc(slices.Concat(faults, shapes), func(c change) bool { return !slices.Contains(names, c.name) })
	for _, c := range chosen {
		if c.end != nil {
			r = c.end(r, random)
		}
	}
	events := slices.Values(r.Events)
	for _, c := range chosen {
		if c.alter != nil {
			events = c.alter(events, r.Framing, random)
		}
	}
	return &r.Head, chunksOf(events)
}

// These bound a changed response that is held in memory.
const (
	maxHeldBytes = 64 << 20
	maxHeldReads = 1 << 20
)

// Apply returns a copy of x with the named changes, as [Response.Changed] makes them.
func Apply(x *tape.Exchange, names []string, seed uint64) (*tape.Exchange, error) {
	r, err := Parse(x)
	if err != nil {
		return nil, err
	}
	changed, chunks := r.Changed(names, seed)
	size := 0
	for c := range chunks {
		size += len(c.Data)
		if size > maxHeldBytes || len(changed.Chunks) == maxHeldReads {
			return nil, fmt.Errorf("it would be over the limit of %d MiB or %d reads", maxHeldBytes>>20, maxHeldReads)
		}
		changed.Chunks = append(changed.Chunks, c)
	}
	return changed, nil
}

// ShapeNames lists the shapes.
func ShapeNames() []string { return namesOf(shapes) }

func namesOf(changes []change) []string {
	names := make([]string, len(changes))
	for i, c := range changes {
		names[i] = c.name
	}
	return names
}

// CheckNames returns an error unless all the shapes and faults exist.
func CheckNames(shapeNames, faultNames []string) error {
	return cmp.Or(checkNames("shape", shapes, shapeNames), checkNames("fault", faults, faultNames))
}

func checkNames(sort string, changes []change, names []string) error {
	known := namesOf(changes)
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("there is no %s %q; use %s", sort, name, strings.Join(known, ", "))
		}
	}
	return nil
}
