package repro

import (
	"cmp"
	"embed"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"sync/atomic"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay/internal/reshape"
	"github.com/tokentape/tokentape/replay/play"
)

// A kind is a sort of response. A client need not understand every kind on a tape.
type kind struct {
	dialect  string
	streamed bool
}

func (k kind) String() string {
	if k.streamed {
		return k.dialect + " stream"
	}
	return k.dialect + " reply"
}

// A health says whether a sound client could be right to fail on an exchange.
type health uint8

const (
	sound   health = iota
	broken         // the server failed after status 200
	refused        // an error status, or a recording that stops short
)

// A card is what is known of an exchange without loading it.
type card struct {
	kind   kind
	health health
	// novel means that no earlier exchange has the same kind and findings.
	novel bool
}

// An aside is a recorded GET, which a client may make before the call that matters.
type aside struct {
	x    *tape.Exchange
	used atomic.Bool
}

const maxAsides = 64

var asksForStream = regexp.MustCompile(`"stream"\s*:\s*true`)

func (s *search) catalog(x *tape.Exchange) (card, bool) {
	if !play.Playable(x) {
		return card{}, false
	}
	x = play.Prepare(x.Clone())
	v := judge(x)
	parsed, _ := reshape.Parse(x) // a body that does not parse is still tried as it is
	c := card{kind: kind{v.dialect, len(parsed.Events) > 1 || parsed.Framing == framing.SSE}}
	if x.Request.Method == http.MethodGet && !c.kind.streamed {
		if route := play.UnderV1(play.Route(http.MethodGet, x.Target())); s.asides[route] == nil && len(s.asides) < maxAsides {
			s.asides[route] = &aside{x: x}
		}
		return card{}, false
	}
	switch {
	case x.Response.Status >= http.StatusBadRequest || x.Response.Status == 0:
		c.health, c.kind.streamed = refused, asksForStream.Match(x.RequestBody())
	case x.End.Outcome != tape.Complete && x.End.Outcome != tape.UpstreamError || len(x.Losses) > 0:
		c.health = refused
	case v.failed:
		c.health = broken
	}
	signature := fmt.Sprint(c.kind, c.health, x.Response.Status, v.checks)
	c.novel, s.signatures[signature] = !s.signatures[signature], true
	return c, true
}

// pick returns the exchanges that wanted accepts: the novel ones, and then the rest.
func (s *search) pick(wanted func(card) bool) (picked []int) {
	for at, item := range s.shelf.Items {
		if wanted(item.Note) {
			picked = append(picked, at)
		}
	}
	rank := map[bool]int{true: 0, false: 1}
	slices.SortStableFunc(picked, func(a, b int) int {
		return cmp.Compare(rank[s.shelf.Items[a].Note.novel], rank[s.shelf.Items[b].Note.novel])
	})
	return picked
}

// harmless has, for most kinds, a response that says harmlessText in one piece.
//
//go:embed harmless
var harmless embed.FS

const harmlessText = "Hello"

func harmlessResponse(k kind) *tape.Exchange {
	extensions := []string{".json"}
	if k.streamed {
		extensions = []string{".sse", ".ndjson"}
	}
	for _, extension := range extensions {
		if body, err := harmless.ReadFile("harmless/" + k.dialect + extension); err == nil {
			return play.Prepare(&tape.Exchange{ID: "harmless", Chunks: []tape.Chunk{{Data: body}}, End: tape.End{Outcome: tape.Complete}})
		}
	}
	return nil
}
