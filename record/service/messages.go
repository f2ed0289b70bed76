package service

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record"
)

func (s *service) tellOfOpenExchanges() {
	open := s.recorder.Stats().Open
	if open == 0 {
		return
	}
	text := fmt.Sprintf("Waiting up to %v for %s to end; Ctrl-C stops now.", s.config.Drain, printable.Count(open, "open exchange"))
	s.console.tell(text, "draining", "open", open)
}

func (s *proxying) tellOfGuessedBase(r *route) {
	path := strings.TrimSuffix(r.upstream.parsed.EscapedPath(), "/")
	text := fmt.Sprintf("Requests will go to %s/v1. If %[1]s is the whole base, also set OPENAI_BASE_URL to the upstream's URL.", path)
	s.console.tell(text, "base path", "path", path+"/v1")
}

func (s *service) tellOfUploads(stats record.Stats) {
	bucket := s.config.Recorder.Upload
	if bucket == "" {
		return
	}
	text := fmt.Sprintf("Uploaded %s to %s.", printable.Count(stats.UploadedFiles, "file"), printable.Argument(bucket))
	if stats.WaitingFiles > 0 {
		text += fmt.Sprintf(" Still in %s, for the next start to upload: %s.", printable.Argument(s.config.Out), printable.Count(stats.WaitingFiles, "file"))
	}
	s.console.tell(text, "uploads", "to", bucket, "uploaded_files", stats.UploadedFiles, "waiting_files", stats.WaitingFiles)
}

func statusLine(stats record.Stats) string {
	if stats.Exchanges+stats.LostExchanges == 0 {
		return "Waiting for the first request"
	}
	line := fmt.Sprintf("%s, %s open, %s", printable.Count(stats.Exchanges, "exchange"), printable.Number(stats.Open), humanize.Bytes(uint64(stats.Bytes)))
	if failed := stats.Outcomes[tape.UpstreamError]; failed > 0 {
		line += ", " + printable.Count(failed, "upstream error")
	}
	if stats.LostBytes > 0 {
		line += ", " + humanize.Bytes(uint64(stats.LostBytes)) + " LOST"
	}
	return line
}

// farewell says where the tape is and what to run next.
func farewell(stats record.Stats, config Config, whyNothing string) string {
	options := config.Recorder
	selective := len(options.Include)+len(options.Exclude) > 0 || options.SampleRate < 1
	folder := printable.Argument(config.Out)
	if options.DeleteUploaded && stats.UploadedFiles > 0 {
		folder = printable.Argument(options.Upload)
	}
	var text strings.Builder
	switch {
	case stats.Exchanges > 0:
		fmt.Fprintf(&text, "Recorded %s in %s.", printable.Count(stats.Exchanges, "exchange"), folder)
	case stats.LostExchanges == 0 && selective:
		return "Nothing was recorded. " + whyNothing + " Do --include, --exclude and --sample let the requests in?"
	case stats.LostExchanges == 0:
		return "Nothing was recorded. " + whyNothing
	default:
		text.WriteString("Nothing was recorded.")
	}
	if cut := stats.Outcomes[tape.Interrupted]; cut > 0 {
		fmt.Fprintf(&text, " The recording of %s stops short.", printable.Number(cut))
	}
	if stats.LostExchanges > 0 {
		fmt.Fprintf(&text, " %s passed unrecorded.", printable.Count(stats.LostExchanges, "exchange"))
	}
	if stats.LostBytes > 0 {
		fmt.Fprintf(&text, " The tape lacks %s of bodies.", humanize.Bytes(uint64(stats.LostBytes)))
	}
	if stats.Exchanges > 0 {
		fmt.Fprintf(&text, " Next:\n  tokentape analyze %[1]s\n  tokentape requests %[1]s", folder)
	}
	return text.String()
}
