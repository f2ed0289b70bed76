// Package replay stands in for a model server: it answers requests with the
// responses on a tape, with their chunk boundaries, timing and endings.
package replay

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay/internal/reshape"
	"github.com/tokentape/tokentape/replay/play"
)

// Match tells which recordings may answer a request. Those that may take turns
// in recorded order, and start again after the last.
type Match string

// The ways to match.
const (
	// MatchBody needs the same method, path, query and body. JSON is compared
	// by meaning, and credentials are ignored. It is the default.
	MatchBody Match = "body"
	// MatchPath needs the same method and path.
	MatchPath Match = "path"
	// MatchSequence takes any request.
	MatchSequence Match = "sequence"
)

// Options adjust a [Handler]. The zero value suits tests: it matches by body
// and does not wait.
type Options struct {
	Match Match
	// Speed multiplies the recorded pace: 1 is as recorded, and 0 is no waiting.
	Speed float64
	// Gap is the pause that keeps two chunks from merging into one read, at any
	// speed. Zero means 1 ms, and a negative value none.
	Gap time.Duration
	// Shapes re-shape every response in ways that a client must accept: "split",
	// "split-characters", "split-line-ends", "bytes", "merge", "crlf", "comments"
	// and "no-space". Faults act a faulty server: "cumulative", "cut" and "error".
	Shapes, Faults []string
	// Seed decides where shapes and faults fall.
	Seed uint64
	// OnMiss, if set, hears of each request that nothing answers. The client
	// gets the same text, with status 404. It may be called concurrently.
	OnMiss func(error)
}

// A Handler serves a tape to any number of clients. It keeps an index in memory
// and, for a large tape, the exchanges in a temporary file.
//
// To serve gRPC, enable HTTP/2 on the server that runs it.
type Handler struct {
	options Options
	player  *play.Player
	shelf   *play.Shelf[entry]
	index   *index
}

// Open returns a handler for a tape, a folder of tapes, or any other file that
// tokentape reads. A damaged file is an error.
func Open(path string, options Options) (*Handler, error) {
	return New(func(yield func(*tape.Exchange, error) bool) {
		var damage error
		notify := func(n input.Notice) {
			if n.Incomplete && damage == nil {
				damage = errors.New(n.Text)
			}
		}
		for e, err := range input.Read(context.Background(), []string{path}, input.Options{Notify: notify}) {
			if !yield(e.Exchange, err) {
				return
			}
		}
		if damage != nil {
			yield(nil, damage)
		}
	}, options)
}

// New reads all exchanges, stopping at the first error, and returns a handler for them.
func New(exchanges iter.Seq2[*tape.Exchange, error], options Options) (*Handler, error) {
	if err := options.applyDefaults(); err != nil {
		return nil, err
	}
	s, err := play.FillShelf(exchanges, options.Match.entry)
	if err != nil {
		return nil, err
	}
	if len(s.Items) == 0 {
		_ = s.Close()
		return nil, errors.New("there is no response to replay; check the filters, and that the input holds bytes and not only timings")
	}
	player := &play.Player{Speed: options.Speed, Gap: options.Gap}
	return &Handler{options: options, player: player, shelf: s, index: newIndex(s.Items)}, nil
}

func (o *Options) applyDefaults() error {
	switch o.Match {
	case "":
		o.Match = MatchBody
	case MatchBody, MatchPath, MatchSequence:
	default:
		return fmt.Errorf("cannot match by %q; use body, path or sequence", o.Match)
	}
	if o.Speed < 0 || math.IsNaN(o.Speed) {
		return fmt.Errorf("the speed is %v; use 1 for the recorded pace, more for faster, or 0 for no waits", o.Speed)
	}
	if o.Gap == 0 {
		o.Gap = time.Millisecond
	}
	o.Gap = max(o.Gap, 0)
	return reshape.CheckNames(o.Shapes, o.Faults)
}

// Len returns the number of exchanges that h can serve.
func (h *Handler) Len() int { return len(h.shelf.Items) }

// Close frees the temporary file. Stop the server first.
func (h *Handler) Close() error { return h.shelf.Close() }

// ServeHTTP answers with a recorded response. Where the recording was cut, it
// cuts the connection by panicking with [http.ErrAbortHandler].
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	call := play.Call{Arrived: time.Now()}
	asked, err := h.receive(w, r, &call)
	if err != nil {
		refuse(w, r, http.StatusBadRequest, err)
		return
	}
	asked.Route = h.index.recordedRoute(asked.Route)
	at, exact, found := h.index.next(asked)
	if !found {
		h.miss(w, r, asked)
		return
	}
	reply, err := h.load(at)
	if err != nil {
		refuse(w, r, http.StatusInternalServerError, err)
		return
	}
	if call.Inbox != nil && exact {
		call.Inbox.Differ = messageDiffer(r, reply.Exchange)
	}
	h.player.Play(w, r, call, reply)
}

func (h *Handler) load(at int) (play.Reply, error) {
	x, err := h.shelf.Load(at)
	if err != nil {
		return play.Reply{}, err
	}
	play.Prepare(x)
	changes := slices.Concat(h.options.Faults, h.options.Shapes)
	if len(changes) == 0 {
		return play.Reply{Exchange: x}, nil
	}
	response, err := reshape.Parse(x)
	if err != nil {
		return play.Reply{}, fmt.Errorf("exchange %s cannot be re-shaped: %w", x.ID, err)
	}
	changed, chunks := response.Changed(changes, h.options.Seed+uint64(at))
	changed.Chunks = x.Chunks // they are not sent, and tell the player about how many are
	return play.Reply{Exchange: changed, Reshaped: chunks}, nil
}
