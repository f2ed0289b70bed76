package tape

import (
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
)

// A codec is zstd for one writer. On a large page it looks back over the whole
// of it, where an agent's earlier turns are.
type codec struct {
	compress.Codec
	far *zstd.Encoder
}

func newCodec() *codec { return &codec{Codec: &parquet.Zstd} }

func (c *codec) Encode(dst, src []byte) (_ []byte, err error) {
	if len(src) < 2*pageBytes {
		return c.Codec.Encode(dst, src)
	}
	if c.far == nil {
		c.far, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false),
			zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithWindowSize(promptPageBytes))
		if err != nil {
			return nil, err
		}
	}
	return c.far.EncodeAll(src, dst[:0]), nil
}
