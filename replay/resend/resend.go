// Package resend sends a tape's requests to another server and records the
// answers. It is shared between tokentape's folders and is not API.
package resend

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tokentape/tokentape/formats/journal"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record"
	"github.com/tokentape/tokentape/replay/play"
)

// Options say where and how to send.
type Options struct {
	Upstream string
	Proxy    record.ProxyOptions
	// Out is the folder for the new tape, whose exchanges get Labels.
	Out    string
	Labels map[string]string

	// Speed multiplies the recorded pace of arrivals; 0 means no waits.
	Speed float64
	// Concurrency is the most requests in flight. 0 means no limit, or 1 if there are no waits.
	Concurrency int
	// Timeout, if set, is the most that one request may take.
	Timeout time.Duration

	Model  string
	APIKey string
	Header http.Header

	// Planned, if set, hears how many requests there are and how long their arrivals will take.
	Planned func(requests int, span time.Duration)
}

func (o *Options) scaled(d time.Duration) time.Duration {
	if o.Speed == 0 {
		return 0
	}
	return time.Duration(float64(d) / o.Speed)
}

// Run sends the requests through a recording proxy. If ctx ends first, it
// cuts what is in flight and still seals the tape.
func Run(ctx context.Context, exchanges iter.Seq2[*tape.Exchange, error], o Options) (*Report, error) {
	if o.Speed < 0 || math.IsNaN(o.Speed) || o.Concurrency < 0 {
		return nil, errors.New("the speed and the concurrency cannot be negative")
	}
	if holdsTape(o.Out) {
		return nil, fmt.Errorf("%s already holds a tape, which this run would be mixed into; choose a new folder", o.Out)
	}
	report := &Report{Statuses: map[int]int{}}
	requests, err := play.FillShelf(exchanges, report.choose)
	if err != nil {
		return nil, err
	}
	defer requests.Close()
	if len(requests.Items) == 0 {
		return nil, errors.New("there is no request to send; a saved response or a benchmark's figures hold none")
	}
	if !requests.Timed() {
		report.Untimed = o.Speed > 0
		o.Speed = 0
	}
	if o.Speed == 0 {
		o.Concurrency = max(o.Concurrency, 1)
	}

	origin, stop, err := o.startProxy(report)
	if err != nil {
		return nil, err
	}
	s := sender{Options: o, origin: origin, report: report, http1: newTransport(false), http2: newTransport(true)}
	err = s.sendAll(ctx, requests)
	s.http1.CloseIdleConnections()
	s.http2.CloseIdleConnections()
	return report, errors.Join(err, stop())
}

func holdsTape(folder string) bool {
	files, _ := os.ReadDir(folder) // the recorder explains a folder that is unusable
	return slices.ContainsFunc(files, func(file os.DirEntry) bool {
		return slices.Contains([]string{journal.Extension, journal.SealedExtension, ".jsonl"}, filepath.Ext(file.Name()))
	})
}

func (o *Options) startProxy(report *Report) (origin string, stop func() error, err error) {
	options := record.Options{Labels: o.Labels}
	for name := range o.Header {
		if !strings.HasPrefix(name, "Content-") && !strings.HasPrefix(name, "Accept") {
			options.RedactHeaders = append(options.RedactHeaders, name)
		}
	}
	recorder, err := record.Open(o.Out, options)
	if err != nil {
		return "", nil, err
	}
	proxy, err := record.NewProxy(recorder, o.Upstream, o.Proxy)
	if err != nil {
		return "", nil, errors.Join(err, recorder.Close(context.Background()))
	}
	listener, err := net.Listen("tcp", play.FreePort)
	if err != nil {
		return "", nil, errors.Join(err, recorder.Close(context.Background()))
	}
	go func() { _ = proxy.Serve(listener) }()
	return "http://" + listener.Addr().String(), func() error {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		_ = proxy.Shutdown(ctx) // every request has ended, so a time-out cuts nothing
		err := recorder.Close(context.Background())
		stats := recorder.Stats()
		report.Broken = stats.Outcomes[tape.UpstreamError]
		report.Lost = stats.LostExchanges
		return err
	}, nil
}

func newTransport(http2 bool) *http.Transport {
	t := &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 1024, Protocols: new(http.Protocols)}
	t.Protocols.SetHTTP1(!http2)
	t.Protocols.SetUnencryptedHTTP2(http2)
	return t
}

type sender struct {
	Options
	origin       string
	http1, http2 *http.Transport
	report       *Report
}

func (s *sender) sendAll(ctx context.Context, requests *play.Shelf[struct{}]) error {
	items := requests.Items
	due := func(i int) time.Duration { return s.scaled(items[i].Start.Sub(items[0].Start)) }
	if s.Planned != nil {
		s.Planned(len(items), due(len(items)-1))
	}
	if s.Concurrency == 0 {
		s.Concurrency = len(items)
	}
	slots := make(chan struct{}, s.Concurrency)
	var inFlight sync.WaitGroup
	defer inFlight.Wait()
	start := time.Now()
	for i := range items {
		x, err := requests.Load(i)
		if err != nil {
			return err
		}
		if s.Model != "" {
			if err := swapModel(x, s.Model); err != nil {
				return fmt.Errorf("exchange %s: %w", x.ID, err)
			}
		}
		slots <- struct{}{}
		if play.Sleep(ctx, time.Until(start.Add(due(i)))) != nil {
			s.report.Unsent = len(items) - i
			return nil //nolint:nilerr // being stopped is in the report
		}
		inFlight.Go(func() {
			defer func() { <-slots }()
			late := time.Since(start) - due(i)
			s.report.add(s.send(ctx, x), late, s.Speed > 0)
		})
	}
	return nil
}

// send returns the response's status, or 0 if it did not arrive whole.
func (s *sender) send(ctx context.Context, x *tape.Exchange) int {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if s.Timeout > 0 {
		defer time.AfterFunc(s.Timeout, cancel).Stop()
	}
	request, err := s.request(ctx, s.origin, x)
	if err != nil {
		return 0
	}
	transport := s.http1
	if isGRPC(x) {
		transport = s.http2
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return 0
	}
	return response.StatusCode
}
