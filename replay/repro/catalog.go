package repro

import (
	"embed"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay/play"
)

// A kind is a sort of response. A client need not understand every kind on a tape.
type kind struct {
	dialect  string
	streamed bool
	isSocket bool
}

func (k kind) String() string {
	switch {
	case k.isSocket:
		return k.dialect + " socket"
	case k.streamed:
		return k.dialect + " stream"
	default:
		return k.dialect + " reply"
	}
}

// A health says whether a sound client could be right to fail on an exchange.
type health uint8

const (
	sound   health = iota
	broken         // the server failed after status 200
	refused        // an error status, or a recording that stops short
)

// A profile is what is known of an exchange without loading it.
type profile struct {
	kind   kind
	health health
	// novel means that no earlier exchange has the same kind and findings.
	novel bool
}

// A sideCall is a recorded GET, which a client may make before the call that matters.
type sideCall struct {
	x    *tape.Exchange
	used atomic.Bool
}

const maxSideCalls = 64

// catalog describes an exchange, and reports whether it is one to try.
func (s *search) catalog(x *tape.Exchange) (profile, bool) {
	if !play.Playable(x) {
		return profile{}, false
	}
	x = play.Prepare(x.Clone())
	v := judge(x)
	p := profile{kind: v.kind}
	if x.Request.Method == http.MethodGet && !p.kind.streamed && !p.kind.isSocket {
		if route := play.UnderV1(play.Route(http.MethodGet, x.Target())); s.sideCalls[route] == nil && len(s.sideCalls) < maxSideCalls {
			s.sideCalls[route] = &sideCall{x: x}
		}
		return profile{}, false
	}
	switch {
	case x.Response.Status >= http.StatusBadRequest || x.Response.Status == 0:
		p.health = refused
	case len(x.Losses) > 0:
		p.health = refused
	case x.End.Outcome != tape.Complete && x.End.Outcome != tape.UpstreamError && !p.kind.isSocket:
		p.health = refused
	case v.failed:
		p.health = broken
	}
	signature := fmt.Sprint(p.kind, p.health, x.Response.Status, v.checks)
	p.novel = !s.signatures[signature]
	s.signatures[signature] = true
	return p, true
}

// pick returns the exchanges that wanted accepts: the novel ones, and then the rest.
func (s *search) pick(wanted func(profile) bool) []int {
	var novel, rest []int
	for at, item := range s.shelf.Items {
		switch {
		case !wanted(item.Note):
		case item.Note.novel:
			novel = append(novel, at)
		default:
			rest = append(rest, at)
		}
	}
	return append(novel, rest...)
}

// harmless has, for most kinds, a response that says harmlessText in one piece.
//
//go:embed harmless
var harmless embed.FS

const harmlessText = "Hello"

func harmlessResponse(k kind) *tape.Exchange {
	if k.isSocket {
		return nil // it would have to fit all that the client says
	}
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
