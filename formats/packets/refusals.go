package packets

import (
	"net/netip"
	"slices"
	"time"
)

// A client of "localhost" tries IPv6 and IPv4 in turn, and a server often listens on only one.
// So a refusal is held back for fallbackPatience, and counts only if no such second try succeeds.
const (
	fallbackPatience = time.Second
	maxRefusals      = 1024
)

// A refusal is a connection that a server answered with a reset.
type refusal struct {
	server netip.AddrPort
	at     time.Time
}

func (a *Assembler) holdRefusal(server netip.AddrPort) {
	if len(a.refusals) == maxRefusals {
		a.reportOldestRefusal()
	}
	a.refusals = append(a.refusals, refusal{server, a.now})
}

// excuseRefusal drops one refusal that this accepted connection makes up for.
func (a *Assembler) excuseRefusal(server netip.AddrPort) {
	i := slices.IndexFunc(a.refusals, func(r refusal) bool {
		return r.server.Port() == server.Port() && r.server.Addr().Is4() != server.Addr().Is4()
	})
	if i >= 0 {
		a.refusals = slices.Delete(a.refusals, i, i+1)
	}
}

// reportRefusals passes on those that have been held for at least this long.
func (a *Assembler) reportRefusals(heldFor time.Duration) {
	for len(a.refusals) > 0 && a.now.Sub(a.refusals[0].at).Abs() >= heldFor {
		a.reportOldestRefusal()
	}
}

func (a *Assembler) reportOldestRefusal() {
	a.recorder.Miss(Refused, a.refusals[0].server)
	a.refusals = a.refusals[1:]
}
