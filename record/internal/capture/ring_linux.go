package capture

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/gopacket/gopacket/afpacket"
	"github.com/gopacket/gopacket/layers"
	"golang.org/x/net/bpf"

	"github.com/tokentape/tokentape/formats/packets"
	"github.com/tokentape/tokentape/formats/printable"
)

// The ring takes 32 MiB. A block is handed over after blockTimeout however empty it
// is, so the ring also holds no more than three seconds. A block fits the largest packet.
const (
	blockSize = 256 << 10
	blocks    = 128
)

type ring struct{ socket *afpacket.TPacket }

func openRing(device string, ports []uint16) (frameSource, error) {
	if device == "any" {
		device = ""
	} else if err := checkDevice(device); err != nil {
		return nil, err
	}
	filter, err := bpf.Assemble(portFilter(ports))
	if err != nil {
		return nil, err
	}
	// SocketDgram leaves out the link's header, so one filter suits every kind of device.
	socket, err := afpacket.NewTPacket(afpacket.OptInterface(device), afpacket.SocketDgram, afpacket.TPacketVersion3,
		afpacket.OptBlockSize(blockSize), afpacket.OptNumBlocks(blocks), afpacket.OptBlockTimeout(blockTimeout), afpacket.OptPollTimeout(lag))
	if errors.Is(err, os.ErrPermission) {
		return nil, errors.New("capturing needs CAP_NET_RAW; grant it with sudo setcap cap_net_raw+ep \"$(command -v tokentape)\", " +
			"AmbientCapabilities=CAP_NET_RAW in systemd, --cap-add NET_RAW in Docker or capabilities.add in Kubernetes, or run as root")
	}
	if err != nil {
		return nil, fmt.Errorf("opening a packet socket: %w", err)
	}
	if err := socket.SetBPF(filter); err != nil {
		socket.Close()
		return nil, fmt.Errorf("setting the packet filter: %w", err)
	}
	return ring{socket}, nil
}

func checkDevice(name string) error {
	devices, err := net.Interfaces()
	if err != nil {
		return err
	}
	var names []string
	for _, device := range devices {
		if device.Name == name {
			return nil
		}
		names = append(names, device.Name)
	}
	return fmt.Errorf("there is no interface %s; use any, or one of %s", printable.Quote(name), strings.Join(names, ", "))
}

func (r ring) next() (packets.Frame, error) {
	data, info, err := r.socket.ZeroCopyReadPacketData()
	if errors.Is(err, afpacket.ErrTimeout) {
		err = errEmpty
	}
	return packets.Frame{Link: layers.LinkTypeRaw, Data: data, Time: info.Timestamp}, err
}

func (r ring) dropped() int64 {
	_, stats, _ := r.socket.SocketStats() // it fails only on a socket that is closed
	return int64(stats.Drops())
}

func (r ring) close() { r.socket.Close() }
