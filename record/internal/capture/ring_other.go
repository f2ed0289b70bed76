//go:build !linux

package capture

import "errors"

func openRing(string, []uint16) (frameSource, error) {
	return nil, errors.New("live capture needs Linux; elsewhere, write a file with tcpdump or Wireshark, and give that to tokentape analyze")
}
