package replay_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tokentape/tokentape/replay"
)

func TestSlowReaderStillSeesEveryBoundary(t *testing.T) {
	var chunks []string
	for i := range 20 {
		chunks = append(chunks, fmt.Sprintf("data: %d\n\n", i))
	}
	response, err := http.Post(serve(t, replay.Options{}, exchange("e", "/", "{}", chunks...)), "", strings.NewReader("{}"))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	buffer := make([]byte, 4096)
	for _, want := range chunks {
		if n, _ := response.Body.Read(buffer); string(buffer[:n]) != want {
			t.Fatalf("read %q, want %q", buffer[:n], want)
		}
		time.Sleep(5 * time.Millisecond) // the slowness under test
	}
}
