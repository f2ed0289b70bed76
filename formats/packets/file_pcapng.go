package packets

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/tokentape/tokentape/formats/internal/source"
)

const (
	blockHeaderSize = 8
	interfaceBlock  = 1
	secretsBlock    = 10
	tlsKeyLog       = 0x544c534b

	bigEndianMark    = "\x1a\x2b\x3c\x4d"
	littleEndianMark = "\x4d\x3c\x2b\x1a"

	// maxUnmerged is how much of some interfaces' packets is held while another's may still be earlier.
	maxUnmerged = 32 << 20
)

var errNoTime = errors.New("it is stored without a time")

// isPcapng looks at the byte-order mark too, since the magic number alone is four line ends.
func isPcapng(f *source.File) bool {
	if !strings.HasPrefix(f.Head, pcapngMagic) || len(f.Head) < blockHeaderSize+4 {
		return false
	}
	mark := f.Head[blockHeaderSize : blockHeaderSize+4]
	return mark == bigEndianMark || mark == littleEndianMark
}

// surveyPcapng adds the file's secrets to keys, wherever they lie, and counts its
// interfaces. pcapgo has no way to get at the secrets. Damage is left for it to report.
func surveyPcapng(file io.Reader, keys *Keys) (interfaces int) {
	in := bufio.NewReaderSize(file, 64<<10)
	var order binary.ByteOrder = binary.LittleEndian
	for {
		start, _ := in.Peek(blockHeaderSize + 8)
		if len(start) < blockHeaderSize+8 {
			return interfaces
		}
		if string(start[:4]) == pcapngMagic {
			order = binary.LittleEndian
			if string(start[8:12]) == bigEndianMark {
				order = binary.BigEndian
			}
		}
		kind := order.Uint32(start)
		size := int(order.Uint32(start[4:]))
		if size < blockHeaderSize+4 {
			return interfaces
		}
		if kind == interfaceBlock {
			interfaces++
		}
		if kind == secretsBlock && order.Uint32(start[8:]) == tlsKeyLog {
			logSize := min(int64(order.Uint32(start[12:])), source.MaxWhole)
			skipped, _ := in.Discard(len(start))
			log, _ := io.ReadAll(io.LimitReader(in, logSize))
			keys.Add(string(log))
			size -= skipped + len(log)
		}
		if _, err := in.Discard(size); err != nil {
			return interfaces
		}
	}
}

func (r *fileReader) readPcapng() error {
	r.collector.source = "pcapng"
	interfaces := surveyPcapng(r.file.Reader(), &r.keys)
	// Statistics count from the start of the capture, so the last for each interface holds.
	dropped := map[int]uint64{}
	reader, err := pcapgo.NewNgReader(r.file.Reader(), pcapgo.NgReaderOptions{
		WantMixedLinkType: true,
		StatisticsCallback: func(id int, stats pcapgo.NgInterfaceStatistics) {
			if stats.PacketsDropped != pcapgo.NgNoValue64 {
				r.dropped += stats.PacketsDropped - dropped[id]
				dropped[id] = stats.PacketsDropped
			}
		},
	})
	if err != nil {
		return err
	}
	merged := merger{interfaces: interfaces, queues: map[int][]Frame{}, add: r.add}
	defer merged.flush()
	for !r.collector.stopped {
		data, info, err := reader.ZeroCopyReadPacketData()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if info.Timestamp.IsZero() {
			return errNoTime
		}
		r.frames++
		link, _ := info.AncillaryData[0].(layers.LinkType)
		merged.take(info.InterfaceIndex, Frame{Link: link, Data: data, Time: info.Timestamp})
	}
	return nil
}

// A merger puts the frames of several interfaces in order of time. A file has them in batches.
type merger struct {
	interfaces int
	// queues has the interfaces that have frames waiting.
	queues map[int][]Frame
	size   int
	add    func(Frame)
}

func (m *merger) take(id int, frame Frame) {
	if m.interfaces <= 1 {
		m.add(frame)
		return
	}
	frame.Data = bytes.Clone(frame.Data)
	m.queues[id] = append(m.queues[id], frame)
	m.size += frameOverhead + len(frame.Data)
	for len(m.queues) >= min(m.interfaces, maxMerged) || m.size > maxUnmerged {
		m.passEarliest()
	}
}

const (
	// maxMerged bounds the work of finding the earliest frame.
	maxMerged     = 64
	frameOverhead = 64
)

func (m *merger) passEarliest() {
	earliest := -1
	for id, queue := range m.queues {
		if earliest < 0 {
			earliest = id
			continue
		}
		order := queue[0].Time.Compare(m.queues[earliest][0].Time)
		if order < 0 || order == 0 && id < earliest {
			earliest = id
		}
	}
	queue := m.queues[earliest]
	frame := queue[0]
	queue[0] = Frame{}
	m.queues[earliest] = queue[1:]
	if len(queue) == 1 {
		delete(m.queues, earliest)
	}
	m.size -= frameOverhead + len(frame.Data)
	m.add(frame)
}

func (m *merger) flush() {
	for len(m.queues) > 0 {
		m.passEarliest()
	}
}
