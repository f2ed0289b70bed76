package tape

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/rle"
)

// runsAndNoise returns numbers of a width that make the encoder use both of its forms.
func runsAndNoise(random *rand.Rand, width int) (numbers []int32) {
	for range 1 + random.IntN(20) {
		length := 1
		if random.IntN(3) == 0 {
			length = 1 + random.IntN(300)
		}
		numbers = append(numbers, slices.Repeat([]int32{int32(random.Int64N(1 << width))}, length)...)
	}
	return numbers
}

func TestRunsAreWhatParquetGoEncoded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for round := range 1000 {
		width := 1 + round%31
		numbers := runsAndNoise(random, width)
		encoded, err := (&rle.Encoding{BitWidth: width}).EncodeInt32(nil, numbers)
		if err != nil {
			t.Fatal(err)
		}
		count := int32(len(numbers))
		got, err := decodeRuns(nil, encoded, width, count)
		if want := runsOf(numbers); err != nil || !slices.Equal(got, want) {
			t.Fatalf("width %d: got %v, %v; want %v", width, got, err, want)
		}
		if _, err := decodeRuns(nil, encoded[:random.IntN(len(encoded))], width, count); !errors.Is(err, errBadRuns) {
			t.Fatalf("width %d, cut short: error = %v", width, err)
		}
	}
}

func TestPackedNumbersStartAtTheLowestBit(t *testing.T) {
	// 0 to 7 in three bits each, after a header for one packed group. The last is padding here.
	got, err := decodeRuns(nil, []byte{0x03, 0x88, 0xc6, 0xfa}, 3, 7)
	if want := runsOf([]int32{0, 1, 2, 3, 4, 5, 6}); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}
