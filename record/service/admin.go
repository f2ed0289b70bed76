package service

import (
	"io"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record"
)

// serveAdmin runs until the process ends, so that the drain can be watched.
func (s *service) serveAdmin(listener net.Listener) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { collectStats(s.recorder.Stats(), out) }),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	if c, isCapturing := s.way.(*capturing); isCapturing {
		drops := prometheus.CounterOpts{Name: "tokentape_dropped_packets_total", Help: "Packets that the kernel had no room for in the capture's ring."}
		registry.MustRegister(prometheus.NewCounterFunc(drops, func() float64 { return float64(c.capture.DroppedPackets()) }))
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", s.serveHealth)
	mux.HandleFunc("GET /health", s.serveHealth)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	err := server.Serve(listener)
	s.console.logger.Error("the admin server stopped", "error", err)
}

// serveHealth ignores the disk: taking the proxy out of service would harm the traffic.
func (s *service) serveHealth(w http.ResponseWriter, _ *http.Request) {
	if s.draining.Load() {
		http.Error(w, "draining", http.StatusServiceUnavailable)
		return
	}
	io.WriteString(w, "ok\n")
}

func collectStats(stats record.Stats, out chan<- prometheus.Metric) {
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	emit := func(name string, kind prometheus.ValueType, value int64, help string, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("tokentape_"+name, help, nil, labels), kind, float64(value))
	}
	for _, outcome := range []tape.Outcome{tape.Complete, tape.ClientClosed, tape.UpstreamError, tape.Interrupted} {
		emit("exchanges_total", counter, stats.Outcomes[outcome], "Exchanges chosen for recording that have ended.", prometheus.Labels{"outcome": string(outcome)})
	}
	emit("open_exchanges", gauge, stats.Open, "Exchanges chosen for recording that have not ended.", nil)
	emit("body_bytes_total", counter, stats.Bytes+stats.LostBytes, "Body bytes of those exchanges, in both directions.", nil)
	emit("lost_exchanges_total", counter, stats.LostExchanges, "Exchanges that could not be recorded at all.", nil)
	emit("lost_bytes_total", counter, stats.LostBytes, "Body bytes that were not recorded, because of the disk or a limit.", nil)
	emit("buffered_bytes", gauge, stats.Buffered, "Journal bytes that are waiting for the disk.", nil)
	emit("sealed_files_total", counter, stats.SealedFiles, "Parquet files written.", nil)
	emit("disk_errors_total", counter, stats.DiskErrors, "Failures to write, sync or seal a journal.", nil)
	emit("uploaded_files_total", counter, stats.UploadedFiles, "Sealed files that the bucket has confirmed.", nil)
	emit("waiting_files", gauge, stats.WaitingFiles, "Sealed files that are still to be uploaded.", nil)
	emit("upload_errors_total", counter, stats.UploadErrors, "Uploads that failed, to be tried again.", nil)
}
