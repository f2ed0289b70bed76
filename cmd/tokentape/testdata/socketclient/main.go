// Socketclient prints three answers of Responses over a WebSocket, with the bug that its argument names.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"
)

func main() {
	log.SetFlags(0)
	bug := os.Args[1]
	conn, _, _, err := ws.Dial(context.Background(), "ws"+strings.TrimPrefix(os.Getenv("OPENAI_BASE_URL"), "http")+"/responses")
	check(err)
	for range 3 {
		check(wsutil.WriteClientText(conn, []byte(`{"type":"response.create"}`)))
		var event struct{ Type, Delta string }
		for event.Type != "response.completed" {
			var message []byte
			if bug == "frame-is-message" {
				frame, err := ws.ReadFrame(conn)
				check(err)
				message = frame.Payload
			} else {
				message, err = wsutil.ReadServerText(conn)
				check(err)
			}
			event.Delta = ""
			check(json.Unmarshal(message, &event))
			if bug == "ascii-only" && strings.Contains(event.Delta, "é") {
				log.Fatal("cannot encode the text")
			}
			fmt.Print(event.Delta)
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
