package packets

import (
	"net/netip"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// A Frame is one captured packet.
type Frame struct {
	Link layers.LinkType
	// Data is valid until the next frame.
	Data []byte
	Time time.Time
}

// A segment is the TCP in a frame.
type segment struct {
	from, to              netip.AddrPort
	seq, ack              uint32
	syn, hasAck, fin, rst bool
	payload               []byte
	// size is the payload's length on the wire, which a short snap length makes more than was captured.
	size int
	at   time.Time
}

// A frameDecoder finds the segment in a frame, without allocating.
type frameDecoder struct {
	parsers map[gopacket.LayerType]*gopacket.DecodingLayerParser
	decoded []gopacket.LayerType
	ip4     layers.IPv4
	ip6     layers.IPv6
	tcp     layers.TCP
}

// firstLayer returns the outermost layer of a frame, and false for a link type that is not read.
func firstLayer(frame Frame) (gopacket.LayerType, bool) {
	// Some systems write their own number for raw IP into files.
	const rawOnMostSystems, rawOnOpenBSD = 12, 14
	switch frame.Link {
	case layers.LinkTypeEthernet:
		return layers.LayerTypeEthernet, true
	case layers.LinkTypeLinuxSLL:
		return layers.LayerTypeLinuxSLL, true
	case layers.LinkTypeLinuxSLL2:
		return layers.LayerTypeLinuxSLL2, true
	case layers.LinkTypeNull, layers.LinkTypeLoop:
		return layers.LayerTypeLoopback, true
	case layers.LinkTypeRaw, layers.LinkTypeIPv4, layers.LinkTypeIPv6, rawOnMostSystems, rawOnOpenBSD:
		if len(frame.Data) > 0 && frame.Data[0]>>4 == 6 {
			return layers.LayerTypeIPv6, true
		}
		return layers.LayerTypeIPv4, true
	}
	return 0, false
}

func (d *frameDecoder) parser(first gopacket.LayerType) *gopacket.DecodingLayerParser {
	parser := d.parsers[first]
	if parser != nil {
		return parser
	}
	parser = gopacket.NewDecodingLayerParser(first)
	parser.IgnoreUnsupported = true
	parser.SetDecodingLayerContainer(gopacket.DecodingLayerSparse(nil))
	for _, layer := range []gopacket.DecodingLayer{
		new(layers.Ethernet), new(layers.Dot1Q), new(layers.LinuxSLL), new(layers.LinuxSLL2), new(layers.Loopback),
		&d.ip4, &d.ip6, &d.tcp, new(layers.UDP), new(layers.VXLAN),
	} {
		parser.AddDecodingLayer(layer)
	}
	d.parsers[first] = parser
	return parser
}

// decode reports false for a frame without TCP. Checksums are not checked: with offloading, most are wrong.
func (d *frameDecoder) decode(frame Frame, s *segment) bool {
	first, known := firstLayer(frame)
	if !known {
		return false
	}
	err := d.parser(first).DecodeLayers(frame.Data, &d.decoded)
	depth := len(d.decoded)
	if err != nil || depth < 2 || d.decoded[depth-1] != layers.LayerTypeTCP {
		return false
	}
	var from, to netip.Addr
	var cut int
	switch d.decoded[depth-2] {
	case layers.LayerTypeIPv4:
		from = netip.AddrFrom4([4]byte(d.ip4.SrcIP))
		to = netip.AddrFrom4([4]byte(d.ip4.DstIP))
		cut = int(d.ip4.Length) - len(d.ip4.Contents) - len(d.ip4.Payload)
	case layers.LayerTypeIPv6:
		from = netip.AddrFrom16([16]byte(d.ip6.SrcIP))
		to = netip.AddrFrom16([16]byte(d.ip6.DstIP))
		cut = int(d.ip6.Length) - len(d.ip6.Payload)
		if d.ip6.HopByHop != nil {
			cut -= d.ip6.HopByHop.ActualLength
		}
	default:
		return false
	}
	tcp := &d.tcp
	*s = segment{
		from: netip.AddrPortFrom(from, uint16(tcp.SrcPort)), to: netip.AddrPortFrom(to, uint16(tcp.DstPort)),
		seq: tcp.Seq, ack: tcp.Ack, syn: tcp.SYN, hasAck: tcp.ACK, fin: tcp.FIN, rst: tcp.RST,
		payload: tcp.Payload, size: len(tcp.Payload) + max(cut, 0), at: frame.Time,
	}
	if s.rst { // what a reset carries is a diagnostic, and no part of the stream
		s.payload = nil
		s.size = 0
	}
	return true
}
