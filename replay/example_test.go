package replay_test

import (
	"bufio"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay"
)

func ExampleOpen() {
	handler, err := replay.Open("../testdata/servers/llamacpp-chat-stream-one-token.jsonl", replay.Options{Match: replay.MatchPath})
	if err != nil {
		log.Fatal(err)
	}
	defer handler.Close()
	server := httptest.NewServer(handler)
	defer server.Close()

	// The client under test goes here, with server.URL as its base URL.
	response, err := http.Post(server.URL+"/v1/chat/completions", "application/json", strings.NewReader("{}"))
	if err != nil {
		fmt.Println(err)
		return
	}
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
			fmt.Printf("%.36s\n", data)
		}
	}
	// Output:
	// {"choices":[{"finish_reason":null,"i
	// {"choices":[{"finish_reason":null,"i
	// {"choices":[{"finish_reason":"length
	// {"choices":[],"created":1798189092,"
	// [DONE]
}

// A response can be written in the test itself, and given a fault.
func ExampleNew() {
	x := &tape.Exchange{End: tape.End{Outcome: tape.Complete}}
	for _, word := range []string{"Tides", " turn", " twice"} {
		event := fmt.Sprintf(`data: {"choices":[{"delta":{"content":%q}}]}`+"\n\n", word)
		x.Chunks = append(x.Chunks, tape.Chunk{Data: []byte(event)})
	}
	exchanges := func(yield func(*tape.Exchange, error) bool) { yield(x, nil) }
	handler, err := replay.New(exchanges, replay.Options{Faults: []string{"cumulative"}})
	if err != nil {
		log.Fatal(err)
	}
	defer handler.Close()

	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/v1/chat/completions", nil))
	fmt.Print(response.Body)
	// Output:
	// data: {"choices":[{"delta":{"content":"Tides"}}]}
	//
	// data: {"choices":[{"delta":{"content":"Tides turn"}}]}
	//
	// data: {"choices":[{"delta":{"content":"Tides turn twice"}}]}
}

// A request that nothing answers is compared with the nearest recording.
func ExampleOptions_onMiss() {
	x := &tape.Exchange{
		ID:       "e1",
		Request:  tape.Request{Method: http.MethodPost, Target: "/v1/completions", Data: []byte(`{"prompt":"Hi","seed":4}`)},
		Response: tape.Response{Status: http.StatusOK},
	}
	exchanges := func(yield func(*tape.Exchange, error) bool) { yield(x, nil) }
	handler, err := replay.New(exchanges, replay.Options{OnMiss: func(err error) { fmt.Println(err) }})
	if err != nil {
		log.Fatal(err)
	}
	defer handler.Close()

	request := httptest.NewRequest(http.MethodPost, "/v1/completions", strings.NewReader(`{"seed":5,"prompt":"Hi"}`))
	handler.ServeHTTP(httptest.NewRecorder(), request)
	// Output:
	// no recording matches POST /v1/completions. The nearest is exchange e1: seed is 5, recorded 4. Record this request, or match by path
}
