package packets

import (
	"bytes"
	"errors"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

const (
	frameHeaderSize = 9
	// defaultTableSize is that of an HPACK table until the settings say otherwise.
	defaultTableSize = 4 << 10
	// maxTableSize is the largest HPACK table that is followed.
	maxTableSize = 16 << 20
)

var errBadFrame = errors.New("the connection is not valid HTTP/2")

// A frameReader follows one direction of HTTP/2. The payload of DATA is passed
// on as it comes, so that each byte has its own packet's time. Other frames are
// gathered, and parsed by x/net.
type frameReader struct {
	// preface is how much of the client's preface is still to come.
	preface int
	// frame is the header so far, and then the payload unless it is DATA.
	frame  []byte
	header http2.FrameHeader
	// remaining is how much of the payload is still to come, of which padding is not data.
	remaining, padding int
	awaitsPadLength    bool

	source bytes.Reader
	framer *http2.Framer
	hpack  *hpack.Decoder
	// tableSize is the most that the HPACK table may hold.
	tableSize int

	// block is the header block that is being read.
	block headerBlock
}

// A headerBlock is a HEADERS or PUSH_PROMISE frame with its continuations.
type headerBlock struct {
	fields             []hpack.HeaderField
	size               int
	endsStream, isPush bool
}

func newFrameReader() *frameReader {
	r := &frameReader{tableSize: defaultTableSize}
	r.framer = http2.NewFramer(nil, &r.source)
	r.framer.AllowIllegalReads = true // it never sees DATA, and would refuse a continued PUSH_PROMISE
	r.hpack = hpack.NewDecoder(defaultTableSize, func(field hpack.HeaderField) {
		r.block.size += int(field.Size())
		if r.block.size <= maxHead {
			r.block.fields = append(r.block.fields, field)
		}
	})
	r.hpack.SetMaxStringLength(maxHead)
	return r
}

// allowTable takes a limit from the other side's settings. It never lowers
// the limit, because blocks that were sent before are still on their way.
func (r *frameReader) allowTable(size uint32) {
	r.tableSize = max(r.tableSize, int(min(size, maxTableSize)))
	r.hpack.SetAllowedMaxDynamicTableSize(uint32(r.tableSize))
}

// next takes some of data. It returns the bytes of a body among them, and whether a frame ended.
func (r *frameReader) next(data []byte) (body, rest []byte, ended bool, err error) {
	switch {
	case r.preface > 0:
		size := min(r.preface, len(data))
		r.preface -= size
		return nil, data[size:], false, nil
	case len(r.frame) < frameHeaderSize:
		size := min(frameHeaderSize-len(r.frame), len(data))
		r.frame = append(r.frame, data[:size]...)
		if len(r.frame) < frameHeaderSize {
			return nil, nil, false, nil
		}
		err = r.startFrame()
		return nil, data[size:], r.remaining == 0, err
	case r.awaitsPadLength:
		r.awaitsPadLength = false
		r.padding = int(data[0])
		r.remaining--
		if r.padding > r.remaining {
			err = errBadFrame
		}
		return nil, data[1:], r.remaining == 0, err
	}
	size := min(r.remaining, len(data))
	if r.header.Type == http2.FrameData {
		body = data[:min(size, max(r.remaining-r.padding, 0))]
	} else {
		r.frame = append(r.frame, data[:size]...)
	}
	r.remaining -= size
	return body, data[size:], r.remaining == 0, nil
}

func (r *frameReader) startFrame() (err error) {
	r.source.Reset(r.frame)
	r.header, err = http2.ReadFrameHeader(&r.source)
	isData := r.header.Type == http2.FrameData
	r.remaining = int(r.header.Length)
	r.padding = 0
	r.awaitsPadLength = isData && r.header.Flags.Has(http2.FlagDataPadded) && r.remaining > 0
	if !isData && r.remaining > maxHead {
		return errBadFrame
	}
	return err
}

// takeFrame returns the frame that has just ended, which is valid until the next, or nil for DATA.
func (r *frameReader) takeFrame() (http2.Frame, error) {
	r.source.Reset(r.frame)
	r.frame = r.frame[:0]
	if r.header.Type == http2.FrameData {
		return nil, nil
	}
	return r.framer.ReadFrame()
}

// addFragment decodes a part of a header block. Every block changes the table, wanted or not.
func (r *frameReader) addFragment(fragment []byte, last bool) error {
	_, err := r.hpack.Write(fragment)
	if err == nil && last {
		err = r.hpack.Close()
	}
	if err != nil || r.block.size > maxHead {
		return errBadFrame
	}
	return nil
}

// memory counts the largest frame twice, because the framer keeps a buffer for it too.
func (r *frameReader) memory() int { return 2*cap(r.frame) + r.block.size + r.tableSize }
