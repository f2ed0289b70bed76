//go:build peers

package peers

import (
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/coder/websocket"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

func TestPeerWebSocketPassesThroughRecord(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"realtime"}})
		for err == nil {
			var message []byte
			_, message, err = conn.Read(t.Context())
			if err == nil {
				err = conn.Write(t.Context(), websocket.MessageText, append([]byte("heard "), message...))
			}
		}
	}))
	defer upstream.Close()
	dir := t.TempDir()
	recorder := clitest.Start(t, "record", "--upstream", upstream.URL, "--listen", "127.0.0.1:0", "--out", dir)

	conn, _, err := websocket.Dial(t.Context(), recorder.URL, &websocket.DialOptions{Subprotocols: []string{"realtime"}}) //nolint:bodyclose // the connection owns it
	if err != nil {
		t.Fatal(err)
	}
	_ = conn.Write(t.Context(), websocket.MessageText, []byte("hello"))
	if _, reply, err := conn.Read(t.Context()); string(reply) != "heard hello" || conn.Subprotocol() != "realtime" {
		t.Errorf("%q, %v, subprotocol %q", reply, err, conn.Subprotocol())
	}
	if err := conn.Close(websocket.StatusNormalClosure, ""); err != nil {
		t.Error(err)
	}
	recorder.Stop(os.Interrupt)
	clitest.Contains(t, clitest.OK(t, "convert", dir, "--to", "jsonl"), `"status":101`, `"kind":"request_chunk"`, `"kind":"chunk"`, `"outcome":"complete"`)
}
