package capture

import "golang.org/x/net/bpf"

// maxPorts keeps the filter short, since the kernel runs it on every packet of the interface.
const maxPorts = 64

// portFilter is a program for the kernel that keeps the TCP of some ports. It sees packets from their IP header on.
func portFilter(ports []uint16) []bpf.Instruction {
	const (
		loopbackDevice, outgoing = 772, 4
		tcp                      = 6
		ipv6HeaderSize           = 40
		fragmentOffset           = 0x1fff
	)
	drop := bpf.RetConstant{Val: 0}
	keep := bpf.RetConstant{Val: 1 << 20}
	program := []bpf.Instruction{
		// A loopback device shows each packet twice: as it goes out, and as it comes in.
		bpf.LoadExtension{Num: bpf.ExtLinkLayerType},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: loopbackDevice, SkipFalse: 3},
		bpf.LoadExtension{Num: bpf.ExtType},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: outgoing, SkipFalse: 1},
		drop,
	}
	// Each of these two drops all but TCP, and leaves the place of its header in X.
	ipv4 := []bpf.Instruction{
		bpf.LoadAbsolute{Off: 9, Size: 1},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: tcp, SkipFalse: 2},
		bpf.LoadAbsolute{Off: 6, Size: 2},
		bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: fragmentOffset, SkipFalse: 1},
		drop,
		bpf.LoadMemShift{Off: 0},
	}
	ipv6 := []bpf.Instruction{
		bpf.LoadAbsolute{Off: 6, Size: 1},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: tcp, SkipTrue: 1},
		drop,
		bpf.LoadConstant{Dst: bpf.RegX, Val: ipv6HeaderSize},
	}
	const ipv4Protocol, ipv6Protocol = 0x0800, 0x86dd
	program = append(program,
		bpf.LoadExtension{Num: bpf.ExtProto},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: ipv4Protocol, SkipTrue: 2},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: ipv6Protocol, SkipTrue: uint8(len(ipv4) + 2)},
		drop)
	program = append(program, ipv4...)
	program = append(program, bpf.Jump{Skip: uint32(len(ipv6))})
	program = append(program, ipv6...)
	for _, portAt := range [...]uint32{0, 2} {
		program = append(program, bpf.LoadIndirect{Off: portAt, Size: 2})
		for _, port := range ports {
			program = append(program, bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(port), SkipFalse: 1}, keep)
		}
	}
	return append(program, drop)
}
