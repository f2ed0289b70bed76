package tape

import (
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
)

// A codec is zstd for one writer. A large page gets a window as long as itself,
// so that an agent's prompt is matched with its earlier turns.
type codec struct {
	compress.Codec
	longWindow *zstd.Encoder
}

func newCodec() *codec { return &codec{Codec: &parquet.Zstd} }

func (c *codec) Encode(dst, src []byte) (_ []byte, err error) {
	if len(src) < 2*pageBytes {
		return c.Codec.Encode(dst, src)
	}
	if c.longWindow == nil {
		c.longWindow, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false),
			zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithWindowSize(promptPageBytes))
		if err != nil {
			return nil, err
		}
	}
	return c.longWindow.EncodeAll(src, dst[:0]), nil
}
