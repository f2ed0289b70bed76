package packets

import (
	"net/netip"
	"slices"
	"testing"
	"time"
)

func TestRefusalCountsUnlessTheOtherFamilyAcceptsSoon(t *testing.T) {
	refusing := netip.MustParseAddrPort("[::1]:80")
	for _, c := range []struct {
		accepting string
		after     time.Duration
		want      []Gap
	}{
		{"127.0.0.1:80", 300 * time.Millisecond, nil},
		{"127.0.0.1:80", 2 * time.Second, []Gap{Refused}},
		{"127.0.0.1:81", 0, []Gap{Refused}},
		{"[::2]:80", 0, []Gap{Refused}},
	} {
		seen := new(transcript)
		a := NewAssembler(seen, Options{})
		a.Advance(epoch)
		a.holdRefusal(refusing)
		a.Advance(epoch.Add(c.after))
		a.excuseRefusal(netip.MustParseAddrPort(c.accepting))
		a.Close(errCaptureEnded)
		if !slices.Equal(seen.gaps, c.want) {
			t.Errorf("accepted by %s after %v: gaps = %v", c.accepting, c.after, seen.gaps)
		}
	}
}
