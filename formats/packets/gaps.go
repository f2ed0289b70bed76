package packets

import (
	"fmt"
	"iter"
	"net/netip"

	"github.com/tokentape/tokentape/formats/printable"
)

// A Gap is a reason why some or all of a connection could not be read.
type Gap int

// The gaps.
const (
	NoKeys Gap = iota
	UnsupportedTLS
	JoinedLate
	OneDirection
	CutPackets
	MissedPackets
	Malformed
	OverLimit
	Refused
	gapKinds
)

var gapTexts = [gapKinds]struct{ what, remedy string }{
	NoKeys: {
		"encrypted, with no keys that fit",
		"run the client with SSLKEYLOGFILE=FILE and give --keylog FILE, or capture behind the proxy that ends TLS",
	},
	UnsupportedTLS: {
		"encrypted in a way that cannot be read",
		"use TLS 1.2 or 1.3 with AES-GCM or ChaCha20, without early data or renegotiation",
	},
	JoinedLate: {
		"already open when the capture began, and read in part or not at all",
		"start the capture before the clients connect",
	},
	OneDirection: {
		"captured in one direction only",
		"filter by port and not by source or destination, on an interface that both directions cross",
	},
	CutPackets: {
		"captured with packets cut short",
		"capture whole packets, as with tcpdump -s 0",
	},
	MissedPackets: {
		"captured with packets missing",
		"give the capture more CPU, a narrower filter or a larger buffer (tcpdump -B 65536)",
	},
	Malformed: {
		"not valid HTTP from some point on, and not read past it",
		"look at the packets in Wireshark",
	},
	OverLimit: {
		fmt.Sprintf("given up to keep the state of connections under %d MiB", maxMemory>>20),
		"capture fewer ports",
	},
	Refused: {
		"refused before a request could be sent",
		"check that the server was up",
	},
}

// Gaps counts connections by what kept them from being read.
type Gaps [gapKinds]struct {
	connections int64
	firstServer netip.AddrPort
}

// Add counts a connection.
func (g *Gaps) Add(gap Gap, server netip.AddrPort) {
	if g[gap].connections == 0 {
		g[gap].firstServer = server
	}
	g[gap].connections++
}

// Messages yields a sentence for each kind of gap that was counted: how many, why, and what to do.
func (g *Gaps) Messages() iter.Seq2[Gap, string] {
	return func(yield func(Gap, string) bool) {
		for gap, count := range g {
			if count.connections == 0 {
				continue
			}
			subject := fmt.Sprintf("1 connection with %s was", count.firstServer)
			if count.connections > 1 {
				subject = fmt.Sprintf("%s, the first with %s, were", printable.Count(count.connections, "connection"), count.firstServer)
			}
			text := gapTexts[gap]
			if !yield(Gap(gap), subject+" "+text.what+"; "+text.remedy) {
				return
			}
		}
	}
}
