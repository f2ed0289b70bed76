package replay_test

import (
	"bufio"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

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
