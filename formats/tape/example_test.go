package tape_test

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

func ExampleRead() {
	for x, err := range tape.Read("../../testdata/frozen/v1.parquet") {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(x.Target(), x.Response.Status, x.End.Outcome, "first chunk after", x.Chunks[0].Offset.Duration)
	}
	// Output:
	// /v1/completions 200 complete first chunk after 18.999997ms
	// /v1/embeddings 500 complete first chunk after 1.52023ms
	// /v1/completions?hang 200 interrupted first chunk after 15.543516ms
}

func ExampleNewTextWriter() {
	w := tape.NewTextWriter(os.Stdout)
	err := w.Write(&tape.Exchange{
		ID:       "e1",
		Request:  tape.Request{Offset: tape.At(0), Method: "POST", Target: "/v1/completions"},
		Response: tape.Response{Offset: tape.At(3 * time.Millisecond), Status: 200},
		Chunks:   []tape.Chunk{{Offset: tape.At(48 * time.Millisecond), Data: []byte("data: [DONE]\n\n")}},
		End:      tape.End{Outcome: tape.Complete},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// {"exchange":"e1","kind":"request","offset_ns":0,"method":"POST","target":"/v1/completions"}
	// {"exchange":"e1","kind":"response","offset_ns":3000000,"status":200}
	// {"exchange":"e1","kind":"chunk","offset_ns":48000000,"data":"data: [DONE]\n\n"}
	// {"exchange":"e1","kind":"end","outcome":"complete"}
}

// This copies the failed exchanges to a tape of their own, and reads that back.
func ExampleNewParquetWriter() {
	var file bytes.Buffer
	w := tape.NewParquetWriter(&file, "")
	for x, err := range tape.Read("../../testdata/frozen/v1.parquet") {
		if err == nil && x.Response.Status >= 400 {
			err = w.Write(x)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}

	failures, err := tape.OpenParquet(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		log.Fatal(err)
	}
	for x, err := range failures.Exchanges() {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(x.Target(), x.Response.Status)
	}
	// Output: /v1/embeddings 500
}
