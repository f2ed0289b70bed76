// Client prints the text of a chat stream, with the bug that its argument names.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
)

var bug = os.Args[1]

func main() {
	log.SetFlags(0)
	if bug == "lists-models" {
		if models, err := http.Get(os.Getenv("OPENAI_BASE_URL") + "/models"); err != nil || models.Header.Get("content-type") != "application/json" {
			log.Fatal("no list of models")
		}
		bug = "first-choice"
	}
	response, err := http.Post(os.Getenv("OPENAI_BASE_URL")+"/chat/completions", "application/json", strings.NewReader(`{"stream":true}`))
	if err != nil || response.StatusCode != http.StatusOK || bug == "misconfigured" {
		log.Fatal("the request failed")
	}
	events := bufio.NewScanner(response.Body)
	switch bug {
	case "read-is-event":
		events.Split(func(data []byte, _ bool) (int, []byte, error) {
			if len(data) == 0 {
				return 0, nil, nil
			}
			return len(data), data, nil
		})
	case "decodes-each-read":
		events = bufio.NewScanner(decodingEachRead(response.Body))
	}
	text := ""
	for events.Scan() {
		data, isData := strings.CutPrefix(events.Text(), "data:")
		data = strings.TrimSpace(data)
		if isData && data != "[DONE]" {
			text = add(text, data)
		}
	}
	if events.Err() != nil {
		log.Fatal(events.Err())
	}
	fmt.Println(text)
}

func add(text, data string) string {
	var event struct {
		Choices []struct{ Delta struct{ Content string } }
	}
	if err := json.Unmarshal([]byte(data), &event); err != nil {
		log.Fatal("bad event: ", err)
	}
	if len(event.Choices) == 0 && bug != "first-choice" {
		return text
	}
	piece := event.Choices[0].Delta.Content
	if bug == "keeps-last" && piece != "" {
		return piece
	}
	return text + piece // wrong only if the server sends snapshots
}

func decodingEachRead(body io.Reader) io.Reader {
	r, w := io.Pipe()
	go func() {
		buffer := make([]byte, 1<<16)
		for {
			n, err := body.Read(buffer)
			io.WriteString(w, strings.ToValidUTF8(string(buffer[:n]), "\ufffd"))
			if err != nil {
				w.CloseWithError(err)
				return
			}
		}
	}()
	return r
}
