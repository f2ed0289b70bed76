package packets

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/tokentape/tokentape/formats/internal/source"
)

const pcapngMagic = "\x0a\x0d\x0d\x0a"

// pcapMagics are those for microseconds and nanoseconds, in both byte orders.
var pcapMagics = []string{"\xd4\xc3\xb2\xa1", "\xa1\xb2\xc3\xd4", "\x4d\x3c\xb2\xa1", "\xa1\xb2\x3c\x4d"}

var errCaptureEnded = errors.New("the capture ends before the exchange does")

// Format reads pcap and pcapng files, with the secrets in the text of a key log besides any of their own.
func Format(keyLog string) source.Format {
	return source.Format{
		Recognises: func(f *source.File) bool {
			return isPcapng(f) || slices.Contains(pcapMagics, f.Head[:min(len(f.Head), 4)])
		},
		Read: func(f *source.File, sink *source.Sink) error {
			r := &fileReader{file: f, sink: sink, collector: &collector{sink: sink, source: "pcap"}}
			r.keys.Add(keyLog)
			return r.read()
		},
	}
}

// A fileReader takes the frames of one file through an assembler.
type fileReader struct {
	file      *source.File
	sink      *source.Sink
	keys      Keys
	collector *collector
	assembler *Assembler

	frames int64
	// dropped is how many packets the capturing program says that it lost.
	dropped uint64
	// unknownLink is the last link type that could not be read.
	unknownLink *layers.LinkType
}

func (r *fileReader) read() error {
	r.assembler = NewAssembler(r.collector, Options{Keys: &r.keys})
	var err error
	if isPcapng(r.file) {
		err = r.readPcapng()
	} else {
		err = r.readPcap()
	}
	r.assembler.Close(errCaptureEnded)
	r.collector.flush()
	if r.collector.stopped {
		return nil
	}
	// This is how a capture looks while it is being written, or after its program was killed.
	isCut := errors.Is(err, io.ErrUnexpectedEOF) && r.frames > 0
	if r.sink.Count() == 0 && (err == nil || isCut) {
		r.sink.Pass(nil, r.explainNothingRead(isCut))
		return nil
	}
	r.reportGaps(isCut)
	if err != nil && !isCut {
		return fmt.Errorf("packet %d: %w", r.frames+1, err)
	}
	return nil
}

func (r *fileReader) readPcap() error {
	reader, err := pcapgo.NewReader(r.file.Reader())
	if err != nil {
		return err
	}
	reader.SetSnaplen(maxPacket) // it sizes buffers by what the file claims
	for !r.collector.stopped {
		data, info, err := reader.ZeroCopyReadPacketData()
		switch {
		case errors.Is(err, io.EOF) && info.CaptureLength > 0:
			return io.ErrUnexpectedEOF
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		r.frames++
		r.add(Frame{Link: reader.LinkType(), Data: data, Time: info.Timestamp})
	}
	return nil
}

// maxPacket is above the size of any packet, even one that the kernel has yet to divide.
const maxPacket = 1 << 20

func (r *fileReader) add(frame Frame) {
	if _, known := firstLayer(frame); !known {
		r.unknownLink = new(frame.Link)
	}
	r.assembler.Add(frame)
	r.collector.passFinished(frame.Time)
}
