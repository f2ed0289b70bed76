package repro

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
)

// TestMain makes the test binary a chat client with the bug that BUG names.
func TestMain(m *testing.M) {
	bug := os.Getenv("BUG")
	if bug == "" {
		os.Exit(m.Run())
	}
	if err := runClient(bug, os.Getenv("URL")); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type chatEvent struct {
	Error   json.RawMessage
	Choices []struct {
		Index        int
		FinishReason string `json:"finish_reason"`
		Delta        struct {
			Content, Reasoning string
			ToolCalls          []struct {
				Index    int
				Function struct{ Arguments string }
			} `json:"tool_calls"`
		}
	}
}

// A chatReply is what the client has gathered.
type chatReply struct {
	bug       string
	text      string
	arguments map[int]string
	finished  bool
}

func runClient(bug, url string) error {
	response, err := http.Post(url, "application/json", strings.NewReader("{}"))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return fmt.Errorf("status %d, %w", response.StatusCode, err)
	}
	reply := chatReply{bug: bug, arguments: map[int]string{}}
	for line := range strings.Lines(string(body)) {
		if data, ok := strings.CutPrefix(line, "data: "); ok && !strings.HasPrefix(data, "[DONE]") {
			if err := reply.add(data); err != nil {
				return err
			}
		}
	}
	return reply.check()
}

func (r *chatReply) add(data string) error {
	var event chatEvent
	if err := json.Unmarshal([]byte(data), &event); err != nil {
		return err
	}
	if event.Error != nil {
		return errors.New(string(event.Error))
	}
	for _, choice := range event.Choices {
		if r.bug == "one-choice" && choice.Index > 0 || r.bug == "no-reasoning" && choice.Delta.Reasoning != "" {
			return errors.New("unexpected delta")
		}
		r.text += choice.Delta.Content
		r.finished = r.finished || choice.FinishReason != ""
		for _, call := range choice.Delta.ToolCalls {
			if r.bug == "joins-arguments" {
				call.Index = 0
			}
			r.arguments[call.Index] += call.Function.Arguments
			if r.bug == "parses-each-piece" && call.Function.Arguments != "" && !json.Valid([]byte(call.Function.Arguments)) {
				return errors.New("bad piece")
			}
		}
	}
	return nil
}

func (r *chatReply) check() error {
	for _, arguments := range r.arguments {
		if r.bug == "no-tools" || !json.Valid([]byte(arguments)) {
			return fmt.Errorf("cannot use the arguments %q", arguments)
		}
	}
	switch {
	case !r.finished:
		return errors.New("not finished")
	case r.bug == "needs-text" && r.text == "":
		return errors.New("no text")
	case r.bug == "no-tabs" && strings.Contains(r.text, "\t"):
		return errors.New("a tab")
	default:
		return nil
	}
}
