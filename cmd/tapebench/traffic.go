package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	chunkInterval    = 20 * time.Millisecond
	repliesPerStream = 2
)

// sentField holds the server's clock in every event. It takes the place of the usual "created".
const sentField = `"created":`

// A server streams one reply, stamping each event as it is written.
type server struct {
	url    string
	events int
	close  func() error
}

func startServer(events []string) (*server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	serving := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		ticker := time.NewTicker(chunkInterval)
		defer ticker.Stop()
		var event []byte
		for _, template := range events {
			<-ticker.C
			before, after, _ := strings.Cut(template, sentField)
			event = strconv.AppendInt(append(append(event[:0], before...), sentField...), time.Now().UnixNano(), 10)
			event = append(event, strings.TrimLeft(after, "0123456789")...)
			if _, err := w.Write(event); err != nil || http.NewResponseController(w).Flush() != nil {
				return
			}
		}
	})}
	go func() { _ = serving.Serve(listener) }()
	return &server{"http://" + listener.Addr().String(), len(events), serving.Close}, nil
}

// sentAt returns the time at which the event that starts a text was written.
func sentAt(text []byte) (time.Time, bool) {
	_, rest, found := bytes.Cut(text, []byte(sentField))
	digits, _, _ := bytes.Cut(rest, []byte(","))
	ns, err := strconv.ParseInt(string(digits), 10, 64)
	return time.Unix(0, ns), found && err == nil
}

// drive keeps that many streams open through url, for two replies each, and
// returns every event's delay from the server to the client.
func (s *server) drive(url string, streams int) ([]time.Duration, error) {
	transport := &http.Transport{MaxIdleConnsPerHost: streams, DisableCompression: true}
	defer transport.CloseIdleConnections()
	client := &http.Client{Transport: transport, Timeout: 2 * time.Minute}
	delays, failures := make([][]time.Duration, streams), make([]error, streams)
	var clients sync.WaitGroup
	for i := range streams {
		clients.Go(func() {
			// Spread the starts, and with them the chunks, evenly over time.
			time.Sleep(time.Duration(i) * (chunkInterval + chunkInterval/time.Duration(streams)) / 10)
			delays[i] = make([]time.Duration, 0, repliesPerStream*s.events)
			for range repliesPerStream {
				failures[i] = errors.Join(failures[i], receive(client, url, &delays[i]))
			}
			if failures[i] == nil && len(delays[i]) != repliesPerStream*s.events {
				failures[i] = fmt.Errorf("a client got %d of %d events", len(delays[i]), repliesPerStream*s.events)
			}
		})
	}
	clients.Wait()
	return slices.Concat(delays...), cmp.Or(failures...)
}

func receive(client *http.Client, url string, delays *[]time.Duration) error {
	response, err := client.Post(url+chatPath, "application/json", strings.NewReader(`{"stream":true,"messages":[{"role":"user","content":"Go on."}]}`))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		if sent, ok := sentAt(lines.Bytes()); ok {
			*delays = append(*delays, time.Since(sent))
		}
	}
	return lines.Err()
}
